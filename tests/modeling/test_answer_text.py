import pytest

from latent_reasoning.modeling.answer_text import extract_answer


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("36", "36"),
        (" $1,250.50 ", "1250.5"),
        ("18.0", "18"),
        ("100", "100"),
        ("-3/4", "-3/4"),
        ("\\frac{1}{2}", "\\frac{1}{2}"),
        ("2 \\pi r", "2 \\pi r"),
        ("3,8", "3,8"),
        ("New York", "New York"),
        ("First \\boxed{1}, no: \\boxed{\\frac{a}{\\{b\\}}}.", "\\frac{a}{\\{b\\}}"),
        ("Thus $\\boxed 7$.", "7"),
        ("Maybe \\boxed{4}. No, it is \\boxed{", ""),
        ("5 + 6 = 11\n#### 11", "11"),
        ("The answer is 27 cows, in 3 fields.", "27"),
        ("Final Answer: **81**", "81"),
        ("She had 12, lost 2 and keeps 10,000.", "10000"),
        ("so it is 9-4", "4"),
        ("The answer is $\\frac{1}{2}$ cup.", "\\frac{1}{2}"),
        ("The answer is $5, or $6 with tax.", "5"),
        ("3 * 12 = 36", "36"),
        ("y = 2x", "y = 2x"),
        ("So half is left, $\\frac{1}{2}$, to eat.", "\\frac{1}{2}"),
        ("That gives \\(2\\sqrt{3}\\) at last.", "2\\sqrt{3}"),
        ("It costs $4 and not $7.", "7"),
        ("", ""),
    ],
)
def test_extract_answer(text, answer):
    assert extract_answer(text) == answer
