"""One training of a recipe, planned and checked but not yet started."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from datasets import Dataset
from transformers import (
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    Trainer,
    TrainerState,
    TrainingArguments,
)
from transformers.trainer import TRAINER_STATE_NAME
from trl import TrlParser

from latent_reasoning.modeling.core.checkpoint_files import read_json
from latent_reasoning.modeling.core.options import require_known
from latent_reasoning.trainers.common.portable_trainer import final_validation

Options = dict[str, Any]
Data = dict[str, Dataset]  # `train_dataset`, and any `eval_dataset`


class Outline(NamedTuple):
    """What is known of a model without its weights. A solver has a token for each character, and no tokenizer."""

    config: PreTrainedConfig
    tokenizer: PreTrainedTokenizerBase | None = None


@dataclass
class Stage:
    """A method's `plan` checks a recipe's options and returns its stages. It neither reads data nor writes.

    Args:
        options: All that decides the result, as the recipe gives it. The stage's folder records them.
        sources: The names of the training sets.
        starts_from: The trained models that this one builds on, by the option that names each.
        build_model: It returns the model, or a path for the trainer to load.
        build_trainer: It may write into `folder`, and need the earlier stages' models.
        check: Refuses to start where the earlier stages have failed. A dry run, which hardly trains them, skips it.
    """

    name: str
    options: Options
    args: TrainingArguments
    sources: list[str]
    starts_from: dict[str, str | None]
    load_data: Callable[[], Data]
    outline: Callable[[Data], Outline]
    build_model: Callable[[Data], PreTrainedModel | str]
    build_trainer: Callable[[Any, Data], Trainer]
    check: Callable[[Data], None] = lambda data: None

    @property
    def folder(self) -> Path:
        return Path(self.args.output_dir)

    @cached_property
    def data(self) -> Data:
        return self.load_data()

    def validation_metrics(self) -> dict[str, float]:
        """Those of the finished model; none without validation data."""
        if not (file := self.folder / TRAINER_STATE_NAME).exists():
            return {}
        return final_validation(TrainerState(**read_json(file)), self.args.load_best_model_at_end)


class RecipeParser(TrlParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def field_names(*dataclass_types: type) -> list[str]:
    return [field.name for cls in dataclass_types for field in dataclasses.fields(cls) if field.init]


def parse_options(options: Options, *dataclass_types: type) -> tuple[Any, ...]:
    """One instance of each dataclass, filled from `options`. A name that none of them has is refused."""
    require_known(options, field_names(*dataclass_types))
    scalars = {name: value for name, value in options.items() if isinstance(value, str | int | float)}
    parser = RecipeParser(dataclass_types)
    parser.set_defaults_with_config(**{name: options[name] for name in options.keys() - scalars.keys()})
    return parser.parse_args_and_config([f"--{name}={value}" for name, value in scalars.items()])
