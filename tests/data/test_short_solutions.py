import pytest

from latent_reasoning.data.short_solutions import short_solution
from latent_reasoning.modeling.thoughts.answer_text import extract_answer


@pytest.mark.parametrize(
    ("rationale", "result", "solution"),
    [
        ("In 2 days she packs 3 boxes x 12 pens/box = 36 pens.\nHalf is 36 / 2 = $18.00.", "18", "3*12=36\n36/2=18"),
        ("The t-shirts cost $1,200 − $250 = $950", "950", "1200-250=950"),
        ("A tip of 15% * 40 = 6 is due, so (40 + 6) ÷ 2 = 23 each.", "23", "0.15*40=6\n(40+6)/2=23"),
        ("So $3 \\times 4 = 12$, and \\(\\frac{12}{4} = 3\\).", "3", "3*4=12\n(12/4)=3"),
        ("3 * 4 = **12**, and 12 - 15 = -3", "-3", "3*4=12\n12-15=-3"),
        ("1/2 + 1/4 = 3/4", "3/4", "1/2+1/4=3/4"),
        ("4821*7306=35222236", "35222226", "The answer is \\boxed{35222226}."),
        ("4+5=9\n4+5=9\n9*2=18", "18", "4+5=9\n9*2=18"),
        ("7 + 5 = 12 makes a dozen.", "1", "7+5=12\nThe answer is \\boxed{1}."),
        ("Surely 7 + 5 = 13, and 4 / 0 = 2.", "13", "The answer is \\boxed{13}."),
        ("Let 2p + 6 = 10, so p = 2.", "2", "The answer is \\boxed{2}."),
        ("Paris has been the seat of government since 987.", "Paris", "The answer is \\boxed{Paris}."),
    ],
)
def test_a_solution_keeps_the_true_equations_and_ends_in_the_result(rationale, result, solution):
    assert short_solution(rationale, result) == solution
    assert extract_answer(solution) == result


def test_an_equation_keeps_its_negative_operands():
    assert short_solution("-5 + 8 = 3, and 3 * (-4) = -12", "-12") == "-5+8=3\n3*(-4)=-12"
