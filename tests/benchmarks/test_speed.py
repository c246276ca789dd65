import pytest
import result_files

from benchmarks.speed import __main__ as speed
from benchmarks.speed.timing import Race
from latent_reasoning.modeling.core.prompts import fix_prompt_format
from tests.support.tiny_baselines import text_model


def test_a_race_leaves_out_the_warm_up_and_takes_turns():
    order = []

    def entrant(name, *times):
        times = iter(times)
        return lambda: order.append(name) or next(times)

    race = Race("work", entrant("ours", 99, 1, 2, 4), {"peer": entrant("peer", 99, 3, 4, 4)}, least_seconds=0.5)
    assert list(race.rows(3)) == [("work", "2,000", "peer", "4,000", "2.00 (1.00 to 3.00)", "25.0%")]
    assert order == ["ours", "peer", "peer", "ours"] * 2


@pytest.mark.slow
def test_every_part_gives_a_row(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(speed.answering, "CLIENTS", 2)
    model, tokenizer = text_model()
    fix_prompt_format(tokenizer)
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path)
    speed.main(["--rounds", "1", "--sizes", "small", "--twin", str(tmp_path), "--train_data", "multiplication"])
    [[_, *rows]] = result_files.tables_in(capsys.readouterr().out)
    assert {row[0] for row in rows} == set(speed.PARTS)
