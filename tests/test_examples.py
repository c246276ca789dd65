"""The scripts that no other test runs, at a tiny size."""

import json
import random
import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from transformers import AutoModel

import latent_reasoning.checkpoints
from latent_reasoning import bundled, generate_sudokus, load_examples
from latent_reasoning.cli.loading import load_pipeline
from latent_reasoning.hub_cards.card import ModelDescription, build_card
from latent_reasoning.modeling.core.portable import weights_digest
from latent_reasoning.tasks.math.math_problems import load_problems
from latent_reasoning.tasks.puzzles.mazes import solve_maze

ROOT = Path(__file__).parents[1]


def run_script(name, *arguments, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    monkeypatch.syspath_prepend(ROOT / "examples")
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def test_every_example_script_is_named_by_a_test():
    tests = "".join(file.read_text(encoding="utf-8") for file in (ROOT / "tests").rglob("test_*.py"))
    assert [script.name for script in (ROOT / "examples").glob("*.py") if script.name not in tests] == []


def test_the_sorting_table_is_sorted_and_its_splits_are_apart(tmp_path, monkeypatch):
    run_script("make_sorting_table.py", tmp_path, monkeypatch=monkeypatch)
    test = load_examples(tmp_path / "test.csv")[:]
    assert len(test["input"]) == 1000 and test["output"] == ["".join(sorted(text)) for text in test["input"]]
    assert not set(test["input"]) & {line[:12] for line in (tmp_path / "train.csv").read_text().splitlines()}


def test_the_lookups_follow_their_row_and_no_test_row_is_trained_on(tmp_path, monkeypatch):
    run_script("make_lookup_table.py", tmp_path, monkeypatch=monkeypatch)
    for task, hops in [("two", [2]), ("four", [3, 4])]:
        trained = {
            json.loads(line)["prompt"][:10] for line in (tmp_path / task / "train.jsonl").read_text().splitlines()
        }
        for prompt, gold in load_problems(str(tmp_path / task / "test.jsonl")):
            row, path = prompt.split()
            for _ in range(4):
                path += row[int(path[-1])]
            assert gold == "".join(path[hop] for hop in hops) and row not in trained


def test_mixed_sudokus_are_solved_and_none_that_validates_is_trained_on(tmp_path, monkeypatch):
    rows = generate_sudokus(12, 50).to_list()
    lists = [tmp_path / f"{number}.txt" for number in range(3)]
    for number, file in enumerate(lists):
        file.write_text("".join(row["input"].replace("0", ".") + "\n" for row in rows[number::3]))
    run_script("mix_sudoku_lists.py", *lists, tmp_path / "out", monkeypatch=monkeypatch)
    written = [row for file in (tmp_path / "out").iterdir() for row in load_examples(file, "sudoku")]
    assert sorted(written, key=str) == sorted(rows, key=str) and len(load_examples(tmp_path / "out/train.csv")) == 6


def test_crops_come_from_the_training_mazes_alone(tmp_path, monkeypatch):
    rng = random.Random(0)
    walled = "23" + "1" * 898  # the first tenth validates
    mazes = [walled, *("".join(rng.sample("23" + "0" * 898, 900)) for _ in range(9))]
    (tmp_path / "mazes.csv").write_text("input,output\n" + "".join(f"{maze},{solve_maze(maze)}\n" for maze in mazes))
    run_script("crop_mazes.py", tmp_path / "mazes.csv", tmp_path, "--count", 50, monkeypatch=monkeypatch)
    train, validation, crops = (
        load_examples(tmp_path / f"{name}.csv", "maze_hard")["input"][:] for name in ("train", "validation", "crops")
    )
    assert (train, validation) == (mazes[1:], [walled]) and len(crops) == 50
    assert all(len(crop) == 100 and "1" not in crop for crop in crops)


def test_a_bundled_copy_has_the_weights_and_no_code(tmp_path, monkeypatch):
    source = bundled("arithmetic")
    monkeypatch.setattr(latent_reasoning.checkpoints, "FOLDER", tmp_path)
    run_script("bundle_checkpoint.py", source, "copy", "--num_flow_steps", "5", monkeypatch=monkeypatch)
    original, copy = (load_pipeline(str(folder)).model for folder in (source, tmp_path / "copy"))
    assert weights_digest(original.to(copy.dtype).backbone) == weights_digest(copy.backbone)
    assert not list(tmp_path.rglob("*.py")) and 'bundled("copy")' in copy.saved_card
    assert (original.config.num_flow_steps, copy.config.num_flow_steps) == (24, 5)


def test_a_bundled_card_shows_the_examples_given_and_keeps_them(tmp_path, monkeypatch):
    source = shutil.copytree(bundled("maze"), tmp_path / "trained")
    (source / "README.md").write_text(build_card("trained", None, ModelDescription("Summary."), []))
    monkeypatch.setattr(latent_reasoning.checkpoints, "FOLDER", tmp_path)
    for flags in (["--example", "0123"], []):
        run_script("bundle_checkpoint.py", source, "copy", *flags, monkeypatch=monkeypatch)
        card = ModelCard.load(tmp_path / "copy/README.md")
        assert card.data.widget == [{"text": "0123"}] and 'pipe("0123"' in card.text


def test_word_problems_are_mixed_without_test_questions_and_their_sums_stay_true(tmp_path, monkeypatch):
    rng = random.Random(0)

    def row(words, a, b):
        return {"question": f"{words} {a} less {b} is?", "steps": [f"{a}-{b}={a - b}"], "answer": str(a - b)}

    wordings = [" ".join("".join(rng.choices("abcdefgh", k=5)) for _ in range(12)) for _ in range(100)]
    files = {"train": [row(words, 40 + n, 17) for n, words in enumerate(wordings)], "test": [row(wordings[7], 9, 2)]}
    files["train"].append(row("A garbled paraphrase of", 5, 3) | {"steps": ["8-6=2"]})
    for name, rows in files.items():
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    flags = ["--train", tmp_path / "train.jsonl", 100, 0, "--test", tmp_path / "test.jsonl"]
    run_script("prepare_word_problems.py", tmp_path / "out", *flags, monkeypatch=monkeypatch)
    lines = [(tmp_path / f"out/{split}.jsonl").read_text().splitlines() for split in ("start", "validation")]
    rows = [json.loads(line) for split in lines for line in split]
    train, validation = ({json.loads(line)["prompt"][: len(wordings[0])] for line in split} for split in lines)
    assert train | validation == set(wordings) - {wordings[7]} and not train & validation
    for row in (row for row in rows if "seventeen" not in row["prompt"]):
        a, b = (float(number.replace(",", "")) for number in row["prompt"].split()[-4:-1:2])
        assert a - b == float(row["answer"])
    assert any("." in row["answer"] for row in rows) and any("," in row["prompt"] for row in rows)
    assert any("ty-" in row["prompt"] for row in rows)


def variants(function, prompt, *others, **cells):
    vary = runpy.run_path(str(ROOT / "examples/vary_word_problems.py"))[function]
    return [row for seed in range(60) if (row := vary({"prompt": prompt, **cells}, random.Random(seed), *others))]


def test_other_things_leave_the_counts_of_the_one_that_is_asked_for():
    found = variants("with_other_things", "Tom has 5 apples. He eats 2 apples. How many apples are left?")
    for row in found:
        thing = re.search("How many (.*) are", row["prompt"])[1]
        assert re.findall(rf"(\d+) {thing}", row["prompt"]) == ["5", "2"]
    assert {len(re.findall(r"\d+", row["prompt"])) for row in found} == {3, 4}
    assert not variants("with_other_things", "Tom has 5 apples. He eats 2. How many apples are left?")


@pytest.mark.parametrize("word", ["more", "less", "fewer"])
def test_a_comparison_without_a_noun_gets_no_second_thing(word):
    assert not variants("with_other_things", f"Tom has 9 pens. Ann has 4 {word} than Tom. How many pens has Ann?")
    found = variants("with_other_things", f"Tom has 9 pens. Ann has 4 pens {word} than Tom. How many pens has Ann?")
    assert found and all(re.search(rf"Ann has 4 (\w+ )?pens {word} than", row["prompt"]) for row in found)


@pytest.mark.parametrize("count", ["8 less pens", "8 is the count of pens", "8 plus some pens", "8 tennis pens"])
def test_a_word_that_merely_ends_in_s_is_not_counted(count):
    cells = {"rationale": "20-8=12", "answer": "12"}
    assert not variants("with_another_step", f"Of 20, Tom has {count}. How many are not his?", **cells)
    assert variants("with_another_step", "Of 20, Tom has 8 pens. How many are not his?", **cells)


def test_another_person_or_fact_is_not_what_the_question_asks_about():
    facts, someone = "Tom has 5 apples. He eats 2. ", r"(?!Tom)\w+ has \d+ apples\. "
    found = variants("with_other_person", f"{facts}How many apples does Tom have?")
    assert found and all(re.match(f"({someone}{facts}|{facts}{someone})How", row["prompt"]) for row in found)
    assert not variants("with_other_person", f"{facts}How many apples do Tom and the others have together?")
    others = [{"prompt": f"Ann bought 9 {thing}. How many?"} for thing in ("apples", "kites")] * 25
    found = {row["prompt"] for row in variants("with_other_fact", f"{facts}How many apples are left?", others)}
    assert found == {
        f"{story}How many apples are left?"
        for story in (f"{facts}Tom bought 9 kites. ", f"Tom bought 9 kites. {facts}")
    }


def test_another_question_has_the_answer_that_its_story_gives():
    kinds = set()
    for row in variants("with_other_question", "Tom sold 15 apples. He ate 2. How many apples are gone?"):
        story, question = row["prompt"].split(" How many ")
        by_thing = {thing: int(count) for count, thing in re.findall(r"(\d+) (\w+)", story)}
        by_person = {who: int(count) for who, count in re.findall(r"(\w+) sold (\d+)", story)}
        counts = by_person if len(by_person) == 2 else by_thing
        first, second = (counts[word] for word in re.findall(r"\w+", question) if word in counts)
        kind = question.split()[0]
        assert int(row["answer"]) == {"more": first - second, "fewer": second - first}.get(kind, first + second) > 0
        kinds.add((kind, counts is by_person))
    assert len(kinds) == 6
    assert not variants("with_other_question", "Tom sold 15 apples today and 3 apples later. How many did he sell?")


def test_a_title_does_not_end_a_sentence():
    found = variants("with_other_person", "Tom has 5 apples. He eats 2. How many can Mrs. Lee get from Tom now?")
    assert found and all(row["prompt"].endswith(". How many can Mrs. Lee get from Tom now?") for row in found)


def test_another_step_works_out_the_number_that_the_story_no_longer_gives():
    prompt, signs = "Tom has 24 apples. He eats 3. How many apples are left?", set()
    for row in variants("with_another_step", prompt, rationale="24-3=21", answer="21"):
        first, second, eaten = map(int, re.findall(r"\d+", row["prompt"]))
        is_lost = re.search("lost|away|sold|gone|missing", row["prompt"])
        sign = "-" if is_lost else "*" if re.search(r"(of|with) \d+ apples", row["prompt"]) else "+"
        assert {"-": first - second, "*": first * second, "+": first + second}[sign] - eaten == int(row["answer"])
        assert row["rationale"] == f"{first}{sign}{second}=24\n24-3=21"
        signs.add(sign)
    assert signs == set("+-*")
    twice = "Tom has 24 apples and Ann has 24 pears. He eats 3. How many apples are left?"
    assert not variants("with_another_step", twice, rationale="24-3=21", answer="21")


def test_a_last_step_goes_on_from_the_answer():
    prompt, signs = "Tom has 27 apples. He eats 3. How many apples are there left?", set()
    for row in variants("with_last_step", prompt, rationale="27-3=24", answer="24"):
        size = int(re.findall(r"\d+", row["prompt"])[2])
        sign = "*" if re.search("dollars|points|minutes", row["prompt"]) else "/"
        assert int(row["answer"]) == (24 * size if sign == "*" else 24 / size)
        assert row["rationale"] == f"27-3=24\n24{sign}{size}={row['answer']}"
        signs.add(sign)
    assert signs == set("*/")


def test_weights_that_are_bundled_in_half_precision_load_in_float32(tmp_path, monkeypatch):
    source = bundled("maze")
    monkeypatch.setattr(latent_reasoning.checkpoints, "FOLDER", tmp_path)
    run_script("bundle_checkpoint.py", source, "copy", "--dtype", "float16", monkeypatch=monkeypatch)
    original, copy = (AutoModel.from_pretrained(folder) for folder in (source, tmp_path / "copy"))
    assert weights_digest(original.half().float()) == weights_digest(copy)
    assert (tmp_path / "copy/model.safetensors").stat().st_size < 2.1 * copy.num_parameters()


def test_all_bundled_weights_together_take_at_most_30_megabytes():
    assert sum(file.stat().st_size for file in latent_reasoning.checkpoints.FOLDER.rglob("*.safetensors")) <= 30e6
