"""The data sets that a thought model's recipe names."""

from datasets import Dataset

from latent_reasoning.modeling.core.options import require_number
from latent_reasoning.recipes.stage import Options
from latent_reasoning.tasks.grading.checkers import default_checker
from latent_reasoning.tasks.math.trace_sources import (
    Reader,
    hold_out,
    join,
    read_sources,
    read_traces,
    without_questions,
)

DATA_OPTIONS = (
    "dataset_name",
    "eval_dataset_name",
    "columns",
    "answer_style",
    "max_rows",
    "redraw_up_to",
    "exclude",
    "hold_out",
    "checker",
)


def checker_name(options: Options) -> str | None:
    """The recipe's `checker`, or else the one that its validation sets or, without any, its training sets bring."""
    sources = source_names(options, "eval_dataset_name") or source_names(options)
    return options.get("checker") or default_checker(sources)


def source_names(options: Options, name: str = "dataset_name") -> list[str]:
    sources = _as_list(options.get(name))
    return [str(source.get("path") if isinstance(source, dict) else source) for source in sources]


def load_recipe_data(options: Options, read: Reader = read_traces) -> dict[str, Dataset]:
    """The trainers' data set arguments. Without an `eval_dataset_name`, the share `hold_out` of the rows validates."""
    sources, eval_sources = (_as_list(options.get(name)) for name in ("dataset_name", "eval_dataset_name"))
    if not sources:
        raise ValueError("The recipe needs a `dataset_name`: a Hub id, a file or `arithmetic`, or a list of them.")
    shared = {name: options.get(name) for name in ("columns", "answer_style")}
    training = {name: options.get(name) for name in ("max_rows", "redraw_up_to", "exclude")}
    require_number("hold_out", share := options.get("hold_out") or 0, 0, 0.5)
    parts, held = read_sources(sources, training | shared, read), []
    if eval_sources:
        held = read_sources(eval_sources, {"split": "validation", **shared}, read)
    elif share:
        parts, held = hold_out(parts, share)
    data = {"train_dataset": join(parts)} | ({"eval_dataset": join(held)} if held else {})
    if held and not eval_sources:  # redrawn numbers may have made a held-out question
        data["train_dataset"] = without_questions(data["train_dataset"], data["eval_dataset"]["prompt"])
    return data


def _as_list(value: object) -> list:
    return value if isinstance(value, list) else [] if value is None else [value]
