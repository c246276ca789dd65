import random
import re

import pytest

from latent_reasoning import load_examples
from latent_reasoning.modeling.puzzles.countdown import HELD_OUT, Countdown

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
        (PUZZLE, "86+28=114,31-13=19,114-19=96", "31-13=19", "arithmetic"),
        ("4,7,8", "4+4=8", "4+4=8", "not at hand"),
        ("4,4,7,8", "4+4=8", "8", "leaves 7, 8"),
        ("4,4,9", "4+4=8", "8", "not 9 alone"),
        ("7,2,3", "7/2=3", "7/2=3", "arithmetic"),
        ("3,5,2", "3-5=2", "3-5=2", "arithmetic"),
        ("3,3,5,0", "3-3=0,5/0=0", "5/0=0", "arithmetic"),
        ("4,4,8", "4+4=08", "4+4=08", "arithmetic"),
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


def test_a_generated_sum_adds_and_then_takes_its_numbers_in_their_order():
    rng = random.Random(0)
    sums = [e for e in (Countdown().generate(5, rng) for _ in range(200)) if not set(e[1]) & set("*/")]
    assert len(sums) > 50
    for puzzle, answer in sums:
        steps, numbers = re.findall(r"([-+])(\d+)=", answer), puzzle.split(",")[:-1]
        added = [re.match(r"\d+", answer)[0], *(number for sign, number in steps if sign == "+")]
        taken = [number for sign, number in steps if sign == "-"]
        assert "-+" not in "".join(sign for sign, _ in steps)
        for part in (added, taken):
            rest = iter(numbers)
            assert all(number in rest for number in part)


def test_a_generator_with_several_sizes_gives_them_in_turn():
    mixed = load_examples("countdown3,5", split="test", limit=5)["input"][:]
    three, five = (load_examples(f"countdown{size}", split="test", limit=3)["input"][:] for size in (3, 5))
    assert mixed == [three[0], five[0], three[1], five[1], three[2]]
