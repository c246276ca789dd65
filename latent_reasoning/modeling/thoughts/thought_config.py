"""What the configs of all thought models share, and the options of their thinking."""

import dataclasses
import re
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from latent_reasoning.modeling.core.options import Count, Natural, check_fields, number, whole
from latent_reasoning.modeling.thoughts.backbone_wrapper import WrapperConfig

MAX_THOUGHTS = 4096


@dataclass(frozen=True)
class ThoughtBudget:
    """The options of a model that always takes `max_thoughts` thoughts. Other models' options extend them."""

    min_thoughts: Natural
    max_thoughts: Annotated[int, whole(0, MAX_THOUGHTS)]

    def __post_init__(self) -> None:
        check_fields(self)
        if self.min_thoughts > self.max_thoughts:
            raise ValueError(f"`min_thoughts` ({self.min_thoughts}) is above `max_thoughts` ({self.max_thoughts}).")

    def checks_stop(self, count: int) -> bool:
        """Whether the model is asked, after `count` thoughts, if it stops."""
        return False


@dataclass(frozen=True)
class StopRule(ThoughtBudget):
    """The options of a model whose LM head ends the thinking."""

    stop_margin: Annotated[float, number()]
    stop_check_interval: Count

    def checks_stop(self, count: int) -> bool:
        return self.min_thoughts <= count < self.max_thoughts and count % self.stop_check_interval == 0


class ThoughtConfig(WrapperConfig):
    """The fields of `options_class` are options of `generate`. Their defaults are the fields of the same name here.

    Args:
        min_thoughts, max_thoughts: Bounds on thinking. With a most of 0, the model answers at once.
        prompt_pattern: For a model that takes only some questions, a regular expression that the whole question must
            match. The pipeline, the commands and the server refuse any other.
        prompt_hint: The sentence that then tells the user what the model takes.
    """

    options_class: ClassVar[type[ThoughtBudget]] = ThoughtBudget

    min_thoughts: int = 0
    max_thoughts: int = 32
    prompt_pattern: str | None = None
    prompt_hint: str | None = None

    # Filled in from the tokenizer.
    latent_token_id: int | None = None
    end_latent_token_id: int | None = None
    eos_token_id: int | None = None
    pad_token_id: int | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.thinking_options()
        try:
            re.compile(self.prompt_pattern or "")
        except (re.error, TypeError) as error:
            raise ValueError(f"`prompt_pattern` must be a regular expression: {error}.") from None

    def require_question(self, text: str) -> None:
        if not text:
            raise ValueError("The prompt is empty.")
        if self.prompt_pattern and not re.fullmatch(self.prompt_pattern, text):
            hint = self.prompt_hint or f"It must match `{self.prompt_pattern}`."
            raise ValueError(f"This model does not take that question. {hint}")

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        """`transformers serve` loads by `getattr(transformers, architectures[0])`. Saving restores the own name."""
        return super().from_dict({**config_dict, "architectures": ["AutoModelForCausalLM"]}, **kwargs)

    @classmethod
    def option_names(cls) -> list[str]:
        inherited = {field.name for field in dataclasses.fields(WrapperConfig)}
        own = [field.name for field in dataclasses.fields(cls) if field.name not in inherited]
        return [name for name in own if not name.endswith(("_id", "_ids"))]

    @classmethod
    def thinking_option_names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls.options_class)]

    def thinking_options(self, **given: Any) -> Any:
        """An `options_class`, from those of `given` that it has and that are not None."""
        values = {n: getattr(self, n) if given.get(n) is None else given[n] for n in self.thinking_option_names()}
        if given.get("min_thoughts") is None and isinstance(given.get("max_thoughts"), int):
            values["min_thoughts"] = min(self.min_thoughts, max(given["max_thoughts"], 0))
        return self.options_class(**values)
