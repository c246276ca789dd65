"""Asks a teacher each question until it answers rightly, and keeps those replies as rows to train on."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from tqdm.auto import tqdm

from latent_reasoning.data.bad_rows import BadRows
from latent_reasoning.data.columns import Columns
from latent_reasoning.evaluation.math_run import MathRun
from latent_reasoning.evaluation.run_record import RunRecord
from latent_reasoning.modeling.core.options import Count, Natural, check_fields
from latent_reasoning.modeling.thoughts.answer_text import ANNOUNCEMENT, APPROVAL, BOX, last_boxed
from latent_reasoning.runtime.folders import locked, write_text
from latent_reasoning.tasks.grading.checkers import Checker
from latent_reasoning.tasks.math.math_problems import Problem
from latent_reasoning.teaching.teachers import Reply, Teacher

INSTRUCTION = 'Reason step by step. End with a line that starts "The answer is".'
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<![:\s\[])(?<!\n\$\$)\s*\n\s*")  # not where a formula is being led up to


@dataclass
class TraceWriting:
    """
    Args:
        data, split, limit: A file, a Hub id or a built-in task, and which of its questions to take.
        columns: The set's own names for `prompt` and `answer`, where it has no well-known layout.
        checker: `file.py:function`, as in `eval`. It judges the reply's conclusion, which becomes the row's answer.
        instruction: What follows each question for the teacher. The rows do not hold it.
        attempts: The most replies to a question. The first right one is kept.
        seed: That of the first attempt.
        batch_size: Questions at once.
    """

    data: str
    split: str = "train"
    limit: Count | None = None
    columns: Columns | None = None
    checker: str | None = None
    instruction: str = INSTRUCTION
    attempts: Count = 4
    seed: Natural = 0
    batch_size: Count = 16

    def __post_init__(self) -> None:
        check_fields(self)

    def prompt(self, question: str) -> str:
        return f"{question}\n\n{self.instruction or ''}".strip()


def write_traces(teacher: Teacher, run: TraceWriting, output: Path, bad_rows: BadRows) -> dict[str, int]:
    """Counts the questions by what became of them. A folder beside `output` records them, so a run can continue."""
    source = MathRun(run.data, run.split, run.columns, checker=run.checker, limit=run.limit)
    checker = source.load_checker()
    problems = source.problems(bad_rows, lambda question: teacher.check_prompt(run.prompt(question)))
    folder = output.with_name(f"{output.name}.record")
    if output.suffix != ".jsonl" or (output.exists() and not folder.exists()):
        raise ValueError(f"`--output` must name a new .jsonl file, got {output}.")
    settings = {**teacher.settings, "instruction": run.instruction, "attempts": run.attempts, "seed": run.seed}
    with locked(folder, "`write-traces`"):
        record = RunRecord.claim(folder, {**settings, "checker": checker.name, "num_samples": 1})
        done = _require_same_work(record, problems, output)
        try:
            with tqdm(total=len(problems), initial=done, unit="question", disable=None) as progress:
                for start in range(done, len(problems), run.batch_size):
                    batch = problems[start : start + run.batch_size]
                    record.samples.append(_attempt(teacher, run, checker, batch))
                    progress.update(len(batch))
        finally:
            write_text(output, _kept_rows(record))
        outcomes = [entry["outcome"] for [entry] in record.samples]
    return {outcome: outcomes.count(outcome) for outcome in ("kept", "wrong", "cut off", "without working")}


def split_reply(reply: Reply) -> tuple[str, str]:
    """The working, and the conclusion: what follows the thinking, or else starts at the sentence with the answer."""
    thinking, _, text = reply.text.rpartition("</think>")
    if thinking := f"{reply.thinking}{thinking}".strip().removeprefix("<think>").strip():
        return thinking, text.strip()
    text = text.strip()
    marks = [*_announcements(text), *BOX.finditer(text)]
    start = _sentence_start(text, max((mark.start() for mark in marks), default=len(text)))
    return text[:start].strip(), text[start:]


def stated_answer(conclusion: str) -> str:
    """The last box, or else what is announced, without its marks. Unlike the grader, it seeks no number in it."""
    if boxed := last_boxed(conclusion):
        return boxed
    stated = conclusion[max((mark.end() for mark in _announcements(conclusion)), default=0) :]
    if approval := APPROVAL.search(stated):
        stated = stated[: _sentence_start(stated, approval.start()) or None]
    stated = stated.partition("</answer>")[0].strip().removesuffix(".")
    return re.sub(r"^`([^`]+)`$", r"\1", stated.removeprefix("**").removesuffix("**").removesuffix("."))


def _announcements(text: str) -> list[re.Match[str]]:
    """Not those that only approve of an answer."""
    return list(ANNOUNCEMENT.finditer(APPROVAL.sub(lambda approval: "_" * len(approval[0]), text)))


def _sentence_start(text: str, place: int) -> int:
    return max((end.end() for end in SENTENCE_END.finditer(text, 0, place)), default=0)


def _attempt(teacher: Teacher, run: TraceWriting, checker: Checker, batch: list[Problem]) -> list[dict[str, str]]:
    entries: dict[Problem, dict[str, str]] = {problem: {} for problem in batch}
    for attempt in range(run.attempts):
        if open_problems := [problem for problem, entry in entries.items() if entry.get("outcome") != "kept"]:
            replies = teacher.reply([run.prompt(problem.prompt) for problem in open_problems], run.seed + attempt)
            for problem, reply in zip(open_problems, replies, strict=True):
                entries[problem] = _judge(problem, reply, checker)
    return [{**problem._asdict(), **entries[problem]} for problem in batch]


def _judge(problem: Problem, reply: Reply, checker: Checker) -> dict[str, str]:
    rationale, conclusion = split_reply(reply)
    if checker.name:  # there may be other right answers than the gold one, so the teacher's own is kept
        conclusion = stated_answer(conclusion)
    if reply.truncated:
        outcome = "cut off"
    elif checker.check([problem.prompt], [conclusion], [problem.gold]) == [False]:
        outcome = "wrong"
    else:
        outcome = "kept" if rationale else "without working"
    answer = problem.gold if outcome == "kept" and not checker.name else conclusion
    return {"outcome": outcome, "rationale": rationale, "answer": answer}


def _kept_rows(record: RunRecord) -> str:
    kept = (entry for [entry] in record.samples if entry["outcome"] == "kept")
    return "".join(json.dumps({name: row[name] for name in ("prompt", "rationale", "answer")}) + "\n" for row in kept)


def _require_same_work(record: RunRecord, problems: list[Problem], output: Path) -> int:
    """How many questions are done. More may have been added to the data since."""
    done = [Problem(entry["prompt"], entry["gold"]) for [entry] in record.samples]
    if any(earlier != now for earlier, now in zip(done, problems, strict=False)):
        raise ValueError(f"{output} was begun with other questions or answers. Choose another `--output`.")
    if output.exists() and not _kept_rows(record).startswith(output.read_text(encoding="utf-8")):
        raise ValueError(f"{output} was edited, and the changes would be lost. Move it away to continue.")
    return len(done)
