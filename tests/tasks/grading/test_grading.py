from concurrent.futures import ThreadPoolExecutor

import pytest

from latent_reasoning.evaluation import grade
from latent_reasoning.modeling.thoughts.answer_text import extract_answer
from latent_reasoning.tasks.grading import grader, grading_pool
from latent_reasoning.tasks.grading.checkers import Checker

EQUAL = [
    (r"\tfrac{5}{8}", "0.625"),
    (r"$\sqrt{12}$.", r"2\sqrt3"),
    (r"\left[ 1, \frac{7}{2} \right)", "[1, 3.5)"),
    ("1,260,000", r"1\,260\,000"),
    (1260000.0, "1{,}260{,}000"),
    (r"\$7,\!250", "7 250"),
    ("2,9", r"9 \text{ and } 2"),
    ("11 or 13", "13, 11"),
    (r"45\%", "45 percent"),
    (r"45\%", "0.45"),
    ("27", r"27\,\mathrm{km}^2"),
    (r"6 \text{ square feet}", "6 sq ft"),
    (r"75^\circ", "75 degrees"),
    (7, "007"),
    (r"\frac{1}{3}", "0.3333333"),
    ("0.00000025", r"2.5 \times 10^{-7}"),
    (r"\frac{1}{2^{90}}", r"4^{-45}"),
    (r"-1 \le y < 4", "[-1, 4)"),
    ("(x+1)^2", "x^2+2x+1"),
    ("k = 3", "3"),
    (r"12\pi", r"12\pi \text{ cm}^2"),
    ("27", r"\text{27 km}"),
    ("27", "27 km/h"),
    ("27", r"27\quad\mathrm{m/s^{2}}"),
    ("27", r"27\text{ km}/\text{h}"),
    ("27", "27cm²"),
    ("27", r"27^\circ C"),
    ("27", "27,"),
    ("300,500", "500, 300"),
    ("12500", "n = 12,500"),
    ("0", r"\sqrt{2}\sqrt{8} - 4"),
    ("1 + 2i", "2i + 1"),
    (r"\left( \dfrac{a}{2} \clubsuit b \right)", r"(\frac{a}{2}\clubsuit b)"),
    (r"\text{North}", "north"),
    (r"\text{(B)}", "B"),
    ("4.25", "4 1/4"),
    ("-4.25", "-4 1/4"),
    ("4 1/4", "4¼"),
    (r"3\sqrt{14}", "3√14"),
    (r"\frac{\sqrt{14}}{2}", "sqrt(14)/2"),
    (r"\sqrt{1+\sqrt{2}}", "√(1 + √(2))"),
    ("3", "∛27"),
    (r"\frac{3\pi}{2}", "3π/2"),
    ("1024", "2¹⁰"),
    ("-12", "–12"),
    ("-12", "-€12"),
    ("41", r"\text{Sum: }41"),
    ("41", r"\textbf{Final answer}: 41 \text{ pens}"),
    ("41", r"\text{She has 41 pens.}"),
    (r"\text{Sum: } 41", "41"),
    (r"\pi e", r"\pi\mathrm{e}"),
    ("1-2i", r"1-2{\rm i}"),
    ("3a-b=2", "2b+4=6a"),
    ("y=2x+1", "4x-2y+2=0"),
    ("x/2+y=1", "0.1x+0.2y=0.2"),
    ("7", "a+b=7"),
    ("1.250E+03", "1250"),
    (2.5e-05, "0.000025"),
    ("４１", "41"),
]
DIFFERENT = [
    (r"9 + \sqrt{2}", "9"),
    ("11 and 13", "13"),
    ("13", "11, 13"),
    ("2,9", "29"),
    ("(2, 9)", "(9, 2)"),
    ("[1, 2]", "(1, 2)"),
    ("3s", "3"),
    ("3", "3h"),
    ("3", r"3 \text{ million}"),
    ("2", r"2\mathrm{i}"),
    ("0.00000012", "0.00000013"),
    ("(1, 0.00000012)", "(1, 0.00000013)"),
    (r"\frac{1}{5^{40}}", r"\frac{1}{5^{41}}"),
    (r"2^{-80}", "0"),
    (r"\unparsable{gold}", "1"),
    (r"\text{north}", "thorn"),
    ("11/2", "1 1/2"),
    ("0.00000012", "0"),
    ("0", "0.00000012"),
    ("0.00000012", "-0.00000012"),
    (r"5^{-40}", r"-5^{-40}"),
    ("3", r"3\text{x}"),
    ("3", r"3 \text{ or more}"),
    ("y<1 or y>6", "y<1 and y>6"),
    ("New York", "New Jersey"),
    ("5", ""),
    ("1", "4 1/4"),
    ("-3.75", "-4 1/4"),
    ("41/4", "4 1/4"),
    ("12", "3 4"),
    ("7", "3 4"),
    ("1,2", r"1,2,\ldots"),
    ("2", r"\frac1{" * 200 + "3" + "}" * 200),
    (r"4\sqrt{1}", "√14"),
    (r"\sqrt{2}+1", "√(2+1)"),
    (r"\sqrt{27}", "∛27"),
    ("210", "2¹⁰"),
    ("12", "–12"),
    ("41", r"\text{Not: } 41"),
    ("41", r"\text{At least: } 41"),
    ("41", r"\text{The sum is not 41}"),
    ("41", r"\text{Ann: } 41, \text{Bo: } 3"),
    ("3", r"\text{Ann: } 41, \text{Bo: } 3"),
    ("41", r"41 \text{ to 43}"),
    ("41", r"41 \text{ and a half}"),
    (r"\text{June 20}", r"\text{July 20}"),
    ("Ann is a wug.", "Bo is a wug."),
    ("e^2", r"\mathrm{e}^3"),
    ("3a-b=2", "6a-2b=2"),
    ("x+y=4", "x^2+xy=4x"),
    ("x+y=4", "0=0"),
    ("x+y=4", "x+y<4"),
    ("x=2", "3x+1=7"),
    ("7", "3x+1=7"),
    ("0", "x^2+y^2-9=0"),
]


@pytest.mark.parametrize(("gold", "answer"), EQUAL)
def test_equal_answers_are_accepted(gold, answer):
    assert grade(gold, rf"So we find $\boxed{{{answer}}}$.") is True


@pytest.mark.parametrize(("gold", "answer"), DIFFERENT)
def test_different_answers_are_refused(gold, answer):
    assert grade(gold, rf"So we find $\boxed{{{answer}}}$.") is False


@pytest.mark.parametrize(
    ("output", "right", "wrong"),
    [
        (r"Try \boxed{3}. Better: \boxed{5}", "5", "3"),
        (r"The final answer is 3. Wait: \boxed{5}", "5", "3"),
        ("After 3 days he has $2,500 saved.", "2500", "500"),
        ("2 + 1 = 3\n\n**Answer:** **5**", "5", "3"),
        (r"The share left is $\frac{3}{5}$ in the end.", "0.6", "5"),
        ("It takes 2 3/8 hours.", "2.375", "3/8"),
        ("The answer is 2½ hours.", "2.5", "2"),
        (r"Each is 2 \dfrac{3}{8} m long.", "2.375", "3/8"),
        ("The edge is sqrt(7) cm.", r"\sqrt7", "7"),
        ("The edge is 2 √7 cm.", r"\sqrt{28}", r"\sqrt7"),
        ("The edge is the square root of 7.", r"\sqrt7", "7"),
        ("The edge is (1 + √7)/2 cm.", r"\frac{1+\sqrt7}{2}", "2"),
        ("The area is 9 pi square feet.", r"9\pi", "9"),
        ("The length is 2πr in all.", r"2\pi r", r"2\pi"),
        ("The time is ln(3) hours.", r"\ln 3", "3"),
        ("The count is n + 4 in all.", "n+4", "4"),
        ("The count is n^2 - 4 in all.", "n^2-4", "4"),
        ("The answer is 3 n + 4 coins.", "3n+4", "3"),
        ("The count is 2**5 in all.", "32", "5"),
        ("It holds for x > 4 only.", "x>4", "4"),
        ("The roots are ±4 here.", "4, -4", "4"),
        ("The area is 31 cm² in all.", "31", "2"),
        (r"So we get 3 \times 4 = 12 pens.", "12", "4"),
        ("He knows 4 + 6 = 10 digits of pi.", "10", r"\pi"),
        ("She goes 8 / 2 = 4 times a year.", "4", "2"),
        (r"The roots are $\boxed{2}$ and $\boxed{6}$.", "6, 2", "6"),
        (r"Try \boxed{2}: no, it gives \frac{1}{2}, \boxed{6} fits.", "6", "2, 6"),
        ("#### 48\nLet me check the answer: 48/6 = 8", "48", "8"),
        ("Answer: 48\n\nThis answer is based on 6 rows of 8.", "48", "6"),
        ("The answer is (C) since 4 > 3.", "C", "3"),
        ("The sum is |x| + 4 here.", "4+|x|", "4"),
        ("The edge is root 7 cm.", r"\sqrt7", "7"),
        ("It has the root 7 only.", "7", r"\sqrt7"),
        ("The balance is -₩6 now.", "-6", "6"),
        ("It falls to −6 by noon.", "-6", "6"),
        ("It falls to —6 by noon.", "-6", "6"),
        ("It falls to negative 6 by noon.", "-6", "6"),
        ("The rest—6 pens—are red.", "6", "-6"),
        ("The balance is –€6 now.", "-6", "6"),
        ("The balance is -US$6 now.", "-6", "6"),
        (r"First \boxed{2}, then \fbox{$6$} after 3 tries.", "6", "2"),
        (r"First \fbox{2}, then \boxed{6}.", "6", "2"),
        ("#### 48\nThis answer is sensible, since 48/6 = 8.", "48", "8"),
        ("The answer is 48. The answer is consistent with 48/6 = 8.", "48", "8"),
        ("She has 48 pens. The answer is correct: 48/6 = 8.", "48", "8"),
        ("#### 48\nNo, the answer is really 8.", "8", "48"),
        (r"<think>So \boxed{4}. No.</think> There are 6 left.", "6", "4"),
        ("#### 4, I guess.</think><answer>6</answer>", "6", "4"),
    ],
)
def test_only_the_final_answer_counts(output, right, wrong):
    assert grade(right, output)
    assert not grade(wrong, output)


@pytest.mark.parametrize(
    "output",
    [
        r"It may be \boxed{3}, or rather \boxed{3",
        r"It may be \boxed{3}, or rather \fbox{3",
        r"<think>It may be \boxed{3}",
        "<think>The answer is 3.</think>",
        "The answer is not 3.",
        "The answer is 3. No, that answer is wrong.",
        "The answer is unclear, as 9/3 = 3.",
        "The answer is 3 squared.",
        "The answer is 3 times 4.",
        "The answer is 3 fifths.",
        "The answer is 3} + 1",
        "It is √(((3))) long.",
    ],
)
def test_an_answer_that_is_cut_off_withdrawn_or_only_a_part_is_wrong(output):
    assert not grade("3", output)


def test_an_empty_gold_answer_is_an_error():
    with pytest.raises(ValueError, match="empty"):
        grade(" ", "1")


def test_threads_get_their_own_verdicts():
    with ThreadPoolExecutor(4) as threads:
        verdicts = threads.map(lambda n: grade(rf"\frac{{{n}}}{{2}}", rf"\boxed{{{n // 2}}}"), range(2, 14))
        assert list(verdicts) == [True, False] * 6


def test_an_endless_answer_costs_the_time_limit_once_and_grading_goes_on(monkeypatch):
    tower, stopped, stop = "9^{9^{9^{9^9}}} - 1", [], grading_pool._stop
    answers = [tower, "1/2", r"\frac{2}{4}", r"\sqrt{2}", tower, "0.5"]
    outputs = [rf"\boxed{{{answer}}}" for answer in answers]
    monkeypatch.setattr(grader, "TIME_LIMIT", 3.0)
    monkeypatch.setattr(grader, "NUM_WORKERS", 1)
    monkeypatch.setattr(grading_pool, "_stop", lambda worker: stopped.append(stop(worker)))
    assert grader.grade_all([r"\frac{1}{2}"] * 6, outputs) == [False, True, True, False, False, True]
    assert not grade(r"\frac{1}{2}", outputs[0])
    assert Checker().majority(answers) == 1
    assert len(stopped) == 1


@pytest.mark.parametrize(
    "unit", [" ", "~", r"\frac{1}{", "\\(", "$1 ", "√(", "1 ", "x+", "answer is a ", r"\text{", "a"]
)
def test_a_huge_answer_is_refused_without_math_verify(unit, monkeypatch):
    monkeypatch.setattr(grader.WORKERS, "compare", lambda gold, answer, limit: len(answer) > 2000 and pytest.fail())
    for output in ("So 1" + unit * 100_000 + "1", r"\boxed{1" + unit * 100_000 + "1}"):
        assert not grade("2", output)
        assert Checker().majority([extract_answer(output), "2", "2"]) == 1
