"""Checks on options, with messages that name the option.

A dataclass's field states its check in its annotation, such as `Count` or `Annotated[float, number(0, 10)]`, and
`check_fields` runs them all. The `require_` functions are for arguments, and for bounds that depend on other values.
"""

import difflib
import inspect
import math
from collections.abc import Callable, Collection, Iterable
from functools import partial
from numbers import Integral, Real
from typing import Annotated, Any, get_args

MAX_SAMPLES = 4096
MAX_ROWS = 2**17


class PromptSeeds(tuple[int, ...]):
    """In place of a `seed`, one for each prompt: it lets a server batch requests that have different seeds."""

    is_per_prompt = True  # `isinstance` would be false in the copy of this file that a checkpoint carries


def require_int(name: str, value: Any, low: int, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"`{name}` must be a whole number {_span(low, high)}, got {value!r}.")


def require_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"`{name}` must be a number {_span(low, high)}, got {value!r}.")


def require_flag(name: str, value: Any) -> None:
    """Text such as "no" would count as true."""
    if getattr(value, "ndim", 0) or value not in (True, False):
        raise ValueError(f"`{name}` must be True or False, got {value!r}.")


def require_seed(seed: Any) -> None:
    if seed is not None and not hasattr(seed, "__index__") and not hasattr(seed, "is_per_prompt"):
        raise ValueError(f"`seed` must be a whole number, got {seed!r}.")


def require_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        raise ValueError(f"`{name}` must be one of {', '.join(map(str, choices))}, got {value!r}.")


def require_known(names: Iterable[str], known: Collection[str]) -> None:
    """Refuses the first of `names` that is not `known`, and suggests the nearest that is."""
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(str(name), known, n=1)
            raise ValueError(f"Unknown option `{name}`." + (f" Did you mean `{nearest[0]}`?" if nearest else ""))


def require_rows(num_prompts: int, num_samples: int, limit: int = MAX_ROWS) -> None:
    if num_prompts * num_samples > limit:
        raise ValueError(
            f"A batch of {num_prompts} with {num_samples} samples each is past the limit of {limit} rows at once. "
            "Lower `batch_size` or the number of samples."
        )


def whole(low: int, high: float = math.inf) -> Callable[[str, Any], None]:
    return partial(require_int, low=low, high=high)


def number(low: float = -math.inf, high: float = math.inf) -> Callable[[str, Any], None]:
    return partial(require_number, low=low, high=high)


def one_of(*choices: Any) -> Callable[[str, Any], None]:
    return partial(require_choice, choices=choices)


Count = Annotated[int, whole(1)]
Natural = Annotated[int, whole(0)]
Weight = Annotated[float, number(0)]
Share = Annotated[float, number(0, 1)]
Flag = Annotated[bool, require_flag]


def check_fields(options: Any) -> None:
    """Reads the annotations as written, since `HfArgumentParser` strips the checks from `dataclasses.fields`."""
    bases = reversed(type(options).__mro__)
    for name, hint in {name: hint for base in bases for name, hint in inspect.get_annotations(base).items()}.items():
        if type(None) in get_args(hint) and getattr(options, name, None) is not None:
            hint = get_args(hint)[0]
        for check in filter(callable, getattr(hint, "__metadata__", ())):
            check(name, getattr(options, name))


def _span(low: float, high: float) -> str:
    return f"of at least {low}" if high == math.inf and low > -math.inf else f"from {low} to {high}"
