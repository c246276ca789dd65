"""What decides whether a model's text answers a question: the math grader, a task's own function, or a user's."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import fmean

from latent_reasoning.data.trace_layouts import as_text
from latent_reasoning.modeling.core.own_code import run_file
from latent_reasoning.modeling.thoughts.answer_text import extract_answer, last_boxed
from latent_reasoning.tasks.grading.grader import MAX_ANSWER_CHARACTERS, grade_all, tidy, vote_together
from latent_reasoning.tasks.math.generated import CHECKERS


class Checker:
    """The math grader. The vote never sees a verdict: it only asks which answers are the same."""

    name: str | None = None
    needs_gold = True

    def check(self, questions: Iterable[str], texts: Iterable[str], golds: Iterable[str]) -> list[bool]:
        return grade_all(golds, texts)

    def final_answer(self, text: str) -> str:
        return extract_answer(text)

    def gold_in(self, solution: str) -> str:
        """The gold answer of a training row, whose `answer` may be a written solution."""
        return extract_answer(solution)

    def majority(self, answers: list[str]) -> int:
        """The index of the vote's winner. Equivalent answers vote together, and a tie goes to the earliest."""
        groups: list[list[int]] = []
        group_of: dict[str, list[int]] = {}
        for index, answer in enumerate(answers):
            if not tidy(answer[:MAX_ANSWER_CHARACTERS]):
                continue
            if answer not in group_of:
                group_of[answer] = next((group for group in groups if vote_together(answers[group[0]], answer)), [])
                if not group_of[answer]:
                    groups.append(group_of[answer])
            group_of[answer].append(index)
        return max(groups, key=len)[0] if groups else 0

    def constant_guess(self, questions: Sequence[str], golds: Sequence[str]) -> float:
        """The accuracy of always giving the commonest gold answer."""
        return Counter(golds).most_common(1)[0][1] / len(golds)

    def reward(
        self, prompts: Iterable[object], completions: Iterable[object], answer: Iterable[object], **columns: object
    ) -> list[float]:
        """A reward function for TRL: 1 for a right answer, and else 0."""
        verdicts = self.check(map(as_text, prompts), map(as_text, completions), map(as_text, answer))
        return list(map(float, verdicts))


class FunctionChecker(Checker):
    """`function(question, text)` or `function(question, text, gold)` returns True or False.

    The data needs gold answers only if `gold` has no default. Samples vote together if their last boxes or, without
    one, their texts are equal apart from spacing. A function `final_answer(text)` in the same file replaces that rule.
    """

    def __init__(self, function: Callable[..., bool], name: str) -> None:
        self.function, self.name = function, name
        parameters = list(inspect.signature(function).parameters.values())
        if len(parameters) not in (2, 3):
            raise ValueError(f"The checker {name} must take `(question, text)` or `(question, text, gold)`.")
        self.takes_gold = len(parameters) == 3
        self.needs_gold = self.takes_gold and parameters[2].default is inspect.Parameter.empty
        self.own_final_answer = getattr(inspect.getmodule(function), "final_answer", None)

    def check(self, questions: Iterable[str], texts: Iterable[str], golds: Iterable[str]) -> list[bool]:
        return [self._verdict(*row) for row in zip(questions, texts, golds, strict=True)]

    def final_answer(self, text: str) -> str:
        if self.own_final_answer is None:
            return " ".join((last_boxed(text) or text).split())
        return as_text(self._call(self.own_final_answer, text, text))

    def gold_in(self, solution: str) -> str:
        return last_boxed(solution) or solution

    def majority(self, answers: list[str]) -> int:
        votes = Counter(filter(None, answers))
        return max(range(len(answers)), key=lambda index: votes[answers[index]])

    def constant_guess(self, questions: Sequence[str], golds: Sequence[str]) -> float:
        [(commonest, _)] = Counter(golds).most_common(1)
        return fmean(self.check(questions, [commonest] * len(golds), golds)) if commonest else 0.0

    def _verdict(self, question: str, text: str, gold: str) -> bool:
        verdict = self._call(self.function, text, question, text, *([gold] if self.takes_gold and gold else []))
        if verdict not in (True, False):
            raise ValueError(f"The checker {self.name} must return True or False, and gave {verdict!r}.")
        return bool(verdict)

    def _call(self, function: Callable, text: str, *arguments: str) -> object:
        try:
            return function(*arguments)
        except Exception as error:
            raise ValueError(f"The checker {self.name} failed on the text {text[-80:]!r}: {error!r}") from error


def load_checker(name: str | None) -> Checker:
    """`name` is `file.py:function`, a built-in task that has a checker, or `math` or None for the grader."""
    if name in (None, "math"):
        return Checker()
    file, _, function_name = str(name).rpartition(":")
    if not file and function_name in CHECKERS:
        return FunctionChecker(CHECKERS[name], name)
    if not file.endswith(".py"):
        raise ValueError(f"`checker` must be written `file.py:function`, got {name!r}.")
    path = Path(file).expanduser()
    if not inspect.isfunction(function := getattr(run_file(path), function_name, None)):
        raise ValueError(f"{file} has no function `{function_name}`.")
    return FunctionChecker(function, f"{path.name}:{function_name}")


def default_checker(sources: Iterable[str]) -> str | None:
    """The name of the checker that these data sets bring, if they are a built-in task that has one."""
    functions = {CHECKERS.get(source): source for source in sources}
    if len(functions) > 1:
        raise ValueError(f"{' and '.join(functions.values())} are checked differently: give one `checker` for all.")
    return next((source for function, source in functions.items() if function), None)
