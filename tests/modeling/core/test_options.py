from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pytest
from transformers import HfArgumentParser

from latent_reasoning.modeling.core.options import Count, Flag, Share, check_fields, one_of, whole


@dataclass
class Base:
    size: Count = 1
    share: Share = 0.5

    def __post_init__(self):
        check_fields(self)


@dataclass
class Options(Base):
    size: Annotated[int, whole(2, 4)] = 2
    limit: Count | None = None
    fast: Flag = False
    rule: Annotated[str, one_of("a", "b")] = "a"


@pytest.mark.parametrize(
    ("name", "value", "wanted"),
    [
        ("size", 1, "a whole number from 2 to 4"),
        ("size", None, "a whole number from 2 to 4"),
        ("limit", 0, "a whole number of at least 1"),
        ("limit", True, "a whole number of at least 1"),
        ("limit", 2.0, "a whole number of at least 1"),
        ("share", float("nan"), "a number from 0 to 1"),
        ("share", "0.5", "a number from 0 to 1"),
        ("fast", "no", "True or False"),
        ("rule", "c", "one of a, b"),
    ],
)
def test_a_bad_field_gets_one_line_with_its_name(name, value, wanted):
    HfArgumentParser(Options)  # it rewrites the fields' types
    with pytest.raises(ValueError) as refusal:
        Options(**{name: value})
    assert str(refusal.value) == f"`{name}` must be {wanted}, got {value!r}."


def test_good_fields_pass_as_they_are_given_or_parsed():
    assert Options(size=np.int64(3), share=1).size == 3
    [parsed] = HfArgumentParser(Options).parse_args_into_dataclasses(["--limit=7", "--fast", "--share=1"])
    assert parsed == Options(limit=7, fast=True, share=1.0)
