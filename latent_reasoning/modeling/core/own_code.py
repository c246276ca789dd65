"""A user's own head, process, backbone or puzzle: a class in one file of theirs.

Only a user's own request runs such a file. A string in a config never does, as it may be a stranger's.
"""

import hashlib
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from torch import nn
from transformers.dynamic_module_utils import get_class_from_dynamic_module
from transformers.utils import cached_file

IS_INSTALLED = __name__.startswith("latent_reasoning.")  # or else this is a checkpoint's copy


class Reference(str):
    """A name that has its class at hand, as `value`. In JSON it is the plain name."""

    value: Any

    @classmethod
    def to(cls, value: Any, name: str | None = None) -> Self:
        file = getattr(sys.modules.get(value.__module__), "__file__", None) or value.__module__
        reference = cls(name or f"{Path(file).name}:{value.__name__}")
        reference.value = value
        return reference


def lookup(name: str, registered: Mapping[str, Any]) -> Any:
    return name.value if hasattr(name, "value") else registered[name]


def load_reference(text: Any) -> Any:
    """Runs the file in `file.py:Name`, and returns a `Reference` to that class. Anything else comes back as it is."""
    found = re.fullmatch(r"(.+\.py):(.*)", text) if isinstance(text, str) and not hasattr(text, "value") else None
    if found is None:
        return text
    file = Path(found[1]).expanduser()
    if not file.is_file():
        raise ValueError(f"`{text}` names a file that does not exist: {file.absolute()}.")
    return Reference.to(_class_in(file, found[2]), f"{file.name}:{found[2]}")


def load_saved(saved: str, source: str, hub_options: dict[str, Any]) -> Any:
    """The class `file.py:Name` of a checkpoint. It is built on the installed classes if this module is one of them."""
    if (found := re.fullmatch(r"(\w+)\.py:(\w+)", saved)) is None:
        raise ValueError(f"`own_code` in {source}'s config.json must name a file beside it, got {saved!r}.")
    if IS_INSTALLED:
        return _class_in(Path(cached_file(source, f"{found[1]}.py", **hub_options)), found[2])
    place = os.path.join(source, hub_options.get("subfolder", "")) if os.path.isdir(source) else source
    return get_class_from_dynamic_module(f"{found[1]}.{found[2]}", place, **hub_options)


def run_file(file: Path) -> ModuleType:
    """The module keeps its text, so that a save hours later holds the code that was trained."""
    text = file.read_bytes()
    module_name = f"own_code_{hashlib.sha256(file.name.encode() + text).hexdigest()[:16]}"
    if module_name not in sys.modules:
        module = sys.modules[module_name] = ModuleType(module_name)
        vars(module).update(__file__=str(file.absolute()), __package__="", __source__=text)
        try:
            exec(compile(text, file, "exec"), vars(module))
        except Exception as error:
            del sys.modules[module_name]
            raise ValueError(f"{file} failed with {type(error).__name__}: {error}") from error
    return sys.modules[module_name]


def _class_in(file: Path, name: str) -> type:
    value = getattr(run_file(file), name, None)
    if not isinstance(value, type):
        raise ValueError(f"{file} has no class `{name}`.")
    return value


def with_saved_buffers(module: nn.Module, name: str) -> nn.Module:
    """Transformers builds a model without numbers when it loads one, and fills in only what was saved."""
    if unsaved := sorted(dict(module.named_buffers()).keys() - module.state_dict().keys()):
        raise ValueError(f"{name} would lose its buffer `{unsaved[0]}` on loading: leave out `persistent=False`.")
    return module
