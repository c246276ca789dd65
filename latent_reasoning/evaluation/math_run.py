"""Runs a model on math problems, grades its answers, and keeps a record."""

import hashlib
import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from tqdm.auto import tqdm

from latent_reasoning.data.bad_rows import BadRows
from latent_reasoning.data.columns import Columns
from latent_reasoning.evaluation.math_metrics import summarize
from latent_reasoning.evaluation.reasoners import LatentReasoner, TextReasoner, build_reasoner, in_effect
from latent_reasoning.evaluation.run_record import MATH, RunRecord, results_folder
from latent_reasoning.modeling.core.options import MAX_SAMPLES, Count, Flag, Natural, check_fields, whole
from latent_reasoning.modeling.core.portable import weights_digest
from latent_reasoning.runtime.processes import is_main_process, on_main, shared_out
from latent_reasoning.tasks.grading.checkers import Checker, default_checker, load_checker
from latent_reasoning.tasks.math.math_problems import Problem, load_problems

GRADED_AT_ONCE = 1024


@dataclass
class MathRun:
    """
    Args:
        data, split, limit: A benchmark's name, a file or a Hub id, and which of its problems to take.
        columns: The set's own names for `prompt` and `answer`, where it has no well-known layout.
        single_answer: Keeps those of OlympiadBench's rows that have one answer.
        checker: `file.py:function`, which takes the question, the model's text and, if it has a third parameter, the
            gold answer, and returns True or False. By default, a built-in task's own checker, or else the math grader.
        num_samples, seed: The samples for each problem, and the seed of their noise.
        batch_size: Problems at once; each takes `num_samples` rows, and a batch at most 4,096.
        generation: Options for `generate`, with `control`, `thinking_budget`, `soft_thinking` or
            `chat_template_kwargs`. The text is greedy unless they hold `do_sample` or an option of sampling.
    """

    data: str
    split: str = "test"
    columns: Columns | None = None
    single_answer: Flag = False
    checker: str | None = None
    limit: Count | None = None
    num_samples: Annotated[int, whole(1, MAX_SAMPLES)] = 1
    seed: Natural = 0
    batch_size: Count = 16
    generation: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_fields(self)
        for name in self.generation.keys() & {"num_return_sequences", "return_dict_in_generate", "thoughts"}:
            raise ValueError(f"An evaluation sets `{name}` itself; see `num_samples` and `control`.")

    def load_checker(self) -> Checker:
        return load_checker(self.checker or default_checker([self.data]))

    def problems(self, bad_rows: BadRows, check: Callable[[str], object] = str) -> list[Problem]:
        """Those that can be used. `check` refuses a question by a `ValueError`."""
        checker = self.load_checker()
        source = self.data, self.split, self.columns, self.single_answer
        problems = load_problems(*source, checker.needs_gold, checker.name is None, self.limit, bad_rows, check)
        if not problems:
            raise ValueError(f"{self.data} has no problems that can be used.")
        return problems

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> "MathRun":
        """Whatever is not a field here is an option of `generate`."""
        own = {
            name: value for name, value in options.items() if name in cls.__dataclass_fields__.keys() - {"generation"}
        }
        return cls(**own, generation={name: value for name, value in options.items() if name not in own})


def evaluate_math(model: Any, tokenizer: Any, run: MathRun, folder: Path) -> dict[str, Any]:
    """Continues the record in `folder` to its end, and returns the run's figures. Only the main process writes.

    A row that cannot be used is reported at once, and the figures list it under `skipped`.
    """
    reasoner, bad_rows = build_reasoner(model, tokenizer, **run.generation), BadRows(keep_going=True)
    checker, problems = run.load_checker(), run.problems(bad_rows, reasoner.prompt_ids)
    prompts = [reasoner.prompt_ids(problem.prompt) for problem in problems]

    def answer(batch: list[int]) -> list[dict[str, Any]]:
        places = itertools.product(batch, range(run.num_samples))
        results = zip(places, reasoner.answer(prompts, batch, run.num_samples, run.seed), strict=True)
        return _graded([{"problem": p, "sample": s, **problems[p]._asdict(), **r} for (p, s), r in results], checker)

    with results_folder(folder, MATH):
        record = on_main(lambda: RunRecord.claim(folder, _settings(reasoner, run, problems, checker)))
        on_main(lambda: _grade_again(record, checker))  # the grader may have been mended since
        done = on_main(lambda: {samples[0]["problem"] for samples in record.samples})
        # Prompts of one length need no padding, and with the longest first a lack of memory shows at once.
        left = sorted((p for p in range(len(problems)) if p not in done), key=lambda p: -len(prompts[p]))
        size = min(run.batch_size, MAX_SAMPLES // run.num_samples)
        batches = [left[start : start + size] for start in range(0, len(left), size)]
        with tqdm(total=len(problems), initial=len(done), unit="problem", disable=not is_main_process() or None) as bar:
            for batch, samples in shared_out(answer, batches):
                if is_main_process():
                    record.samples.append(samples)
                bar.update(len(batch))
        on_main(lambda: record.samples.sort("problem"))
        return on_main(lambda: _conclude(record, checker, bad_rows.messages))


def regrade(folder: Path, checker_name: str | None = None) -> dict[str, Any]:
    """Grades a finished record's saved texts again, without the model."""
    record = RunRecord(folder)
    if (done := record.samples.count()) < (total := record.settings["num_problems"]):
        raise ValueError(f"{folder} holds {done} of {total} problems: run its command again to finish it.")
    recorded = record.settings.get("checker")
    if checker_name is None and ":" in (recorded or ""):  # a record may be a stranger's, so it runs no file
        raise ValueError(f"{folder} was graded by {recorded}: give that file and function as `--checker`.")
    checker = load_checker(checker_name or recorded)
    if checker.name != recorded:
        raise ValueError(f"{folder} was graded by {recorded or 'the math grader'}, whose verdicts would be lost.")
    with results_folder(folder, MATH):
        _grade_again(record, checker)
        return _conclude(record, checker, record.read_results().get("skipped", []))


def _grade_again(record: RunRecord, checker: Checker) -> None:
    samples = itertools.chain.from_iterable(record.samples)
    batches = iter(lambda: list(itertools.islice(samples, GRADED_AT_ONCE)), [])
    record.samples.replace(sample for batch in batches for sample in _graded(batch, checker))


def _conclude(record: RunRecord, checker: Checker, skipped: list[str]) -> dict[str, Any]:
    results = summarize(record.samples, checker) | ({"skipped": skipped} if skipped else {})
    record.write_results(results)
    return results


def _graded(samples: list[dict[str, Any]], checker: Checker) -> list[dict[str, Any]]:
    verdicts = checker.check(*([sample[name] for sample in samples] for name in ("prompt", "text", "gold")))
    return [
        {**sample, "answer": checker.final_answer(sample["text"]), "correct": verdict}
        for sample, verdict in zip(samples, verdicts, strict=True)
    ]


def _settings(
    reasoner: LatentReasoner | TextReasoner, run: MathRun, problems: list[Problem], checker: Checker
) -> dict[str, Any]:
    """All that decides the samples. The model and the data count by their content, wherever they are stored."""
    saved = reasoner.model.generation_config.to_diff_dict()
    saved.pop("transformers_version", None)
    return {
        "weights": weights_digest(reasoner.model),
        "prompt_format": reasoner.tokenizer.chat_template,
        "problems": hashlib.sha256(json.dumps(problems).encode()).hexdigest(),
        "num_problems": len(problems),
        "checker": checker.name,
        "num_samples": run.num_samples,
        "seed": run.seed,
        **in_effect(saved | reasoner.settings),
    }
