import os
import sys
import threading

import pytest
from datasets import Dataset

from latent_reasoning.data import row_maps
from latent_reasoning.data.tokenizer import far_too_long


@pytest.mark.skipif(sys.platform != "linux", reason="only there are processes forked")
@pytest.mark.parametrize("on_disk", [False, True])
def test_a_large_map_runs_on_all_cores_in_order_and_pickles_nothing(on_disk, tmp_path, monkeypatch):
    monkeypatch.setattr(row_maps, "BYTES_PER_PROCESS", 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    table, unpicklable = Dataset.from_dict({"n": range(100)}), (n for n in [threading.Lock()])
    if on_disk:
        table.save_to_disk(tmp_path)
        table = Dataset.load_from_disk(tmp_path)

    def double(batch):
        return {"twice": [2 * n for n in batch["n"] if unpicklable], "pid": [os.getpid()] * len(batch["n"])}

    mapped = row_maps.map_uncached(table.select(range(99, 0, -1)), double, "Doubling")
    assert mapped["twice"][:] == list(range(198, 0, -2)) and os.getpid() not in mapped["pid"][:]
    assert bool(mapped.cache_files) == on_disk


def test_only_a_long_texts_beginning_is_tokenized_to_leave_it_out():
    counted = []

    def count_words(texts):
        counted.extend(map(len, texts))
        return [len(text.split()) for text in texts]

    texts = ["a " * 100, "a " * 10**6, "a" * 10**6]
    assert far_too_long(texts, count_words, 100) == [False, True, False] and sum(counted) < 2000
