import random
import re

import pytest
from datasets import Dataset

from latent_reasoning import LatentReasoningPipeline, SequenceSolvingConfig, SequenceSolvingTrainer, load_examples
from latent_reasoning.analysis.solver_steps import solver_steps
from latent_reasoning.modeling.puzzles.countdown import HELD_OUT, Countdown
from latent_reasoning.recipes.solver_recipe import SolverRecipe, _load_splits
from latent_reasoning.trainers.solvers.solver_batches import prepare_examples
from tests.support.tiny_models import quick_args
from tests.support.tiny_solvers import FLM, always_answering, tiny_solver

PUZZLE, ANSWER = "86,28,13,31,96", "86+28=114,31-13=18,114-18=96"


@pytest.mark.parametrize(
    "text",
    [" 86, 28, 13, 31, 96\n", "86 28 13 31 -> 96", "[86, 28, 13, 31] = 96", "Target: 96, numbers: 86 28 13 31"],
)
def test_every_form_is_the_same_puzzle(text):
    assert Countdown().parse(text) == PUZZLE


@pytest.mark.parametrize(("text", "cause"), [("4,5", "has 2 in all"), ("4,-5,6", "'-5'"), ("1.5,2,3", "'1.5'")])
def test_a_bad_puzzle_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        Countdown().parse(text)


@pytest.mark.parametrize("answer", [ANSWER, "28+86=114,114-31=83,13+83=96"])
def test_any_right_answer_is_accepted(answer):
    assert Countdown().is_solved(PUZZLE, answer) and not Countdown().wrong_cells(PUZZLE, answer)


@pytest.mark.parametrize(
    ("puzzle", "answer", "marked", "cause"),
    [
        (PUZZLE, "90+6=96", "90+6=96", "not at hand"),
        (PUZZLE, "86+28=114,31-13=19,114-19=95", "31-13=19", "31-13 is 18, not 19"),
        ("4,7,8", "4+4=8", "4+4=8", "not at hand"),
        ("4,4,7,8", "4+4=8", "8", "leaves 7, 8"),
        ("4,4,9", "4+4=8", "8", "not 9 alone"),
        ("7,2,3", "7/2=3", "7/2=3", "7/2 is not a whole number"),
        ("3,5,2", "3-5=2", "3-5=2", "3-5 is negative"),
        ("3,3,5,0", "3-3=0,5/0=0", "5/0=0", "5/0 is not a whole number"),
        ("4,4,3,5", "004+004=008,008-003=006", "008-003=006", "8-3 is 5, not 6"),
        ("4,4,8", "4+4=8,", "", "not a step"),
        ("4,4,8", "", "", "not a step"),
    ],
)
def test_the_checker_is_strict_and_names_the_step(puzzle, answer, marked, cause):
    wrong = Countdown().wrong_cells(puzzle, answer)
    assert not Countdown().is_solved(puzzle, answer)
    assert "".join(answer[i : i + 1] for i in wrong) == marked and all(cause in text for text in wrong.values())


@pytest.mark.parametrize(("size", "count"), [(3, 2000), (4, 300), (5, 300)])
def test_generated_puzzles_are_right_and_have_no_held_out_target(size, count):
    rng, targets = random.Random(0), set()
    for _ in range(count):
        puzzle, answer = Countdown().generate(size, rng)
        *left, target = puzzle.split(",")
        assert len(left) == size and all(1 <= int(number) <= 99 for number in left)
        for step in answer.split(","):
            expression, result = step.split("=")
            assert eval(expression) == int(result) >= 0
            for number in expression.translate(str.maketrans("+-*/", "    ")).split():
                left.remove(number)
            left.append(result)
        assert left == [target]
        targets.add(int(target))
    allowed = set(range(10, 101)) - HELD_OUT
    assert targets == allowed if size == 3 else targets <= allowed


def test_the_generated_splits_do_not_meet_and_do_not_depend_on_their_size():
    splits = [
        load_examples("countdown2", split=split, limit=100)["input"][:] for split in ("train", "validation", "test")
    ]
    assert len(set().union(*splits)) == 300
    assert load_examples("countdown2", split="test", limit=7)["input"][:] == splits[2][:7]


@pytest.mark.parametrize(
    ("puzzle", "answer"),
    [
        ("13,86,31,28,102", "86+31=117,117-28=89,89+13=102"),
        ("30,50,40,40", "50-40=10,10+30=40"),
        ("30,40,50,20", "50-40=10,30-10=20"),
        ("2,3,50,56", "3*2=6,6+50=56"),
        ("2,3,50,11", None),
    ],
)
def test_a_puzzle_has_one_label_in_which_a_sum_goes_from_its_largest_number_down(puzzle, answer):
    assert Countdown().solve(puzzle) == answer


@pytest.mark.parametrize("size", [3, 4])
def test_a_small_generated_puzzle_has_that_label(size):
    examples = [Countdown().generate(size, random.Random(seed)) for seed in range(50)]
    assert all(Countdown().solve(puzzle) == answer for puzzle, answer in examples)


def test_a_files_puzzle_does_not_validate_in_one_order_and_train_in_another(tmp_path):
    rows = [f'"{a},{b},{a + b}"' for a in range(1, 9) for b in range(1, 9)]
    (file := tmp_path / "puzzles.csv").write_text("\n".join(["input", *rows]))
    splits = _load_splits(SolverRecipe(method="flm", data=str(file), task="countdown"))
    train, validation = ({frozenset(text.split(",")) for text in split["input"]} for split in splits)
    assert len(validation) == 3 and not train & validation


def test_a_generator_with_several_sizes_gives_them_in_turn():
    mixed = load_examples("countdown3,5", split="test", limit=5)["input"][:]
    three, five = (load_examples(f"countdown{size}", split="test", limit=3)["input"][:] for size in (3, 5))
    assert mixed == [three[0], five[0], three[1], five[1], three[2]]


def test_the_network_has_numbers_of_one_width_and_the_user_does_not():
    model = always_answering(tiny_solver(FLM, task="countdown", answer_length=30), "0100-0100=0000,0000+0007=0007")
    prompt = model.encode_prompt("100 7 100 7", model.saved_tokenizer)
    assert model.to_text(prompt[:-1]) == "0100,0100,0007,0007" and model.read_prompt(prompt)[0] == "100,100,7,7"
    result = LatentReasoningPipeline(model, model.saved_tokenizer)("100 7 100 7", num_steps=1)
    assert (result["answer"], result["valid"]) == ("100-100=0,0+7=7", True)
    assert not Countdown().is_solved("4,4,8", "4+4=08")


def test_a_page_marks_a_wrong_step_where_the_network_wrote_it():
    model = always_answering(tiny_solver(FLM, task="countdown", answer_length=30), "0004+0004=0008,0008-0003=0006")
    assert list(solver_steps(model, "4,4,3,5", {"num_steps": 1})["data"]["frames"][-1]["wrong"]) == list(range(15, 29))


@pytest.mark.parametrize("options", [{}, {"endless": "countdown2"}, {"augment": True}])
def test_training_is_on_the_networks_spelling_and_the_card_shows_the_users(options, tmp_path, monkeypatch):
    monkeypatch.setattr(Countdown, "symmetry", lambda self, puzzle, answer, rng: (puzzle, answer))
    model, seen = tiny_solver(FLM, task="countdown"), []
    model.register_forward_pre_hook(lambda _, args, batch: seen.append(batch), with_kwargs=True)
    args = quick_args(SequenceSolvingConfig, tmp_path, max_steps=1, augment="augment" in options)
    rows = load_examples("countdown2", limit=8)
    trainer = SequenceSolvingTrainer(model, args, rows, endless=options.get("endless"))
    trainer.train()
    trainer.save_model()
    assert all(re.fullmatch(r"\d{4},\d{4},\d{4}", model.to_text(ids[:-1])) for ids in seen[0]["input_ids"].tolist())
    assert all(re.fullmatch(r"\d{4}.\d{4}=\d{4}", model.to_text(ids[:-1])) for ids in seen[0]["labels"].tolist())


def test_every_false_step_is_named():
    wrong = Countdown().wrong_cells("44,19,35,7,62", "44-35=9,19*7=2,9*2=62")
    assert list(dict.fromkeys(wrong.values())) == ["19*7 is 133, not 2", "9*2 is 18, not 62"]


@pytest.mark.parametrize(("text", "count"), [("100,75,50,25,6,3,952", 6), ("50,25,75", 2)])
def test_a_model_says_how_many_numbers_it_takes(text, count):
    model = tiny_solver(FLM, task="countdown")
    prepare_examples(Dataset.from_dict({"input": ["1,2,3,6", "1,2,3,4,10"]}), model, "")
    with pytest.raises(ValueError, match=f"with 3 numbers or 4 numbers, and this one has {count} numbers"):
        model.encode_prompt(text, model.saved_tokenizer)
