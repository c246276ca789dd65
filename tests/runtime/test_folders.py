import shutil
from contextlib import contextmanager
from unittest import mock

import pytest
import torch
from safetensors.torch import save_file

from latent_reasoning import bundled
from latent_reasoning.evaluation.math_card import add_results
from latent_reasoning.runtime.failures import exhaustion, writing
from latent_reasoning.runtime.folders import write_text
from latent_reasoning.runtime.journal import Journal
from tests.support.tiny_models import tiny_atf, tiny_tokenizer

resource = pytest.importorskip("resource")


@contextmanager
def room_for(size):
    """The system refuses to let any file grow past `size` bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with mock.patch("sys.dont_write_bytecode", True):  # a late import would leave half a .pyc file
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_failed_write_leaves_the_card_as_it_was(tmp_path):
    card = tmp_path / "README.md"
    shutil.copy(f"{bundled('arithmetic')}/README.md", card)
    before = card.read_bytes()
    for write in (lambda: add_results(card, "sums", {"accuracy": 0.5}, {}), lambda: write_text(card, "x" * 999)):
        with pytest.raises(OSError, match=r"Could not write .*README.md: File too large"), room_for(500):
            write()
        assert card.read_bytes() == before and list(tmp_path.iterdir()) == [card]


@pytest.mark.parametrize("library", ["torch", "safetensors", "tokenizers"])
def test_each_librarys_failed_write_is_an_os_error_with_the_place(library, tmp_path):
    weights, tokenizer, file = {"w": torch.zeros(10_000)}, tiny_tokenizer().backend_tokenizer, tmp_path / "file"
    save = {"torch": torch.save, "safetensors": save_file, "tokenizers": lambda _, path: tokenizer.save(str(path))}
    with pytest.raises(OSError, match=r"Could not write there: .*Is the disk full"), room_for(500), writing("there"):
        save[library](weights, file)


@pytest.mark.parametrize("room", [100, 100_000], ids=["config", "weights"])
def test_a_model_that_does_not_fit_names_the_place_and_the_cause(room, tmp_path):
    model = tiny_atf()[0]
    with pytest.raises(OSError) as failure, room_for(room):
        model.save_pretrained(tmp_path / "model")
    message = exhaustion(failure.value) or str(failure.value)  # as the command line prints it
    assert str(tmp_path / "model") in message and "File too large" in message
    with pytest.raises(OSError, match=r"Could not write there: .*File too large"), room_for(room), writing("there"):
        model.save_pretrained(tmp_path / "model")


def test_a_journal_drops_the_entry_that_was_cut_off_and_names_a_damaged_one(tmp_path):
    (file := tmp_path / "journal").write_text("1\n2\n3\n4")
    journal = Journal(file, size=2).open()
    journal.append([5, 6])
    assert list(journal) == [[1, 2], [5, 6]]
    file.write_text("1\n2\n3\n{\n")
    with pytest.raises(ValueError, match="journal is damaged near line 4"):
        list(journal)


def test_a_journal_is_sorted_by_whole_entries(tmp_path):
    entries = [[{"place": place}, "é\n" * place] for place in (10, 0, 2)]
    journal = Journal(tmp_path / "journal", size=2).open()
    journal.append(line for entry in entries for line in entry)
    journal.sort("place")
    assert list(journal) == [entries[1], entries[2], entries[0]]
