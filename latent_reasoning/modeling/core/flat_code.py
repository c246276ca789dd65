"""The source files of a checkpoint.

Transformers' loader cannot import sub-packages, so the files lie flat and import each other relatively. In a user's
file each import of this package becomes a `try` of the checkpoint's copy, with the import as written in its `except`.
An import that is marked `# travels if used` leaves None in its names, unless the model has a class of that file.
"""

import ast
import importlib
import importlib.util
import inspect
import linecache
import re
import symtable
import sys
import textwrap
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from latent_reasoning.modeling.core.own_code import IS_INSTALLED

PACKAGE = "latent_reasoning"
PIPELINE_MODULE = "latent_reasoning_pipeline"
_IMPORT = re.compile(rf"(?m)^( *from )({PACKAGE}(?:\.\w+)+|\.\w+)( import )")
_IF_USED = re.compile(r"(?m)^from (\S+) import (.+?)  # travels if used$")


class CannotTravel(Exception):
    """Its message is the reason."""


class FlatCode:
    """Collects, in `files`, the text of the files that some classes need and no others."""

    def __init__(self, used: Iterable[type] = ()) -> None:
        self.used_modules = {base.__module__ for cls in used for base in cls.__mro__}
        self.files: dict[str, str] = {}
        self.users_classes: set[str] = set()

    def add(self, value: type) -> str:
        """Adds a class's file and what that imports, and returns the class's place as `file.py:Name`."""
        module = sys.modules.get(value.__module__)
        if value.__module__ in ("__main__", "__mp_main__") or not getattr(module, "__file__", None):
            return self._add_users_class(value, value.__name__.lower(), _with_its_needs(value))
        file = Path(str(getattr(module, "__file__", None)))
        if value.__module__.startswith((f"{PACKAGE}.", "transformers_modules.")):
            self.add_file(file)
            return f"{file.name}:{value.__name__}"
        if getattr(module, value.__name__, object) is not value:
            raise CannotTravel("it is not defined at the top level of its file")
        try:
            source = getattr(module, "__source__", None) or file.read_bytes()
        except OSError:
            raise CannotTravel(f"its file, {file.name}, cannot be read") from None
        return self._add_users_class(value, file.stem, importlib.util.decode_source(source))

    def add_file(self, file: Path) -> None:
        """Adds a file of this package, or one that is flat already."""
        if file.name in self.files:
            return
        text = file.read_text(encoding="utf-8")
        if file.is_relative_to(Path(__file__).parents[2]) and IS_INSTALLED:
            text = _IF_USED.sub(
                lambda m: m[0] if m[1] in self.used_modules else m[2].replace(",", " =") + " = None", text
            )
            text, imports = _IMPORT.sub(lambda m: f"{m[1]}.{m[2].rpartition('.')[2]}{m[3]}", text), text
        else:
            imports = "\n".join(re.findall(r"(?m)^ *from \.\w+ import ", text))
        self.files[file.name] = text
        for _, module, _ in _IMPORT.findall(imports):
            root = file.parent if module.startswith(".") else Path(__file__).parents[3]
            self.add_file(root.joinpath(*module.split(".")).with_suffix(".py"))

    def _add_users_class(self, value: type, stem: str, text: str) -> str:
        tree, lines, needed = ast.parse(text), text.split("\n"), set()
        for node, original in reversed(_imports(tree)):
            if copies := _flat_imports(original, tree):
                start, indent = node.lineno - 1, " " * node.col_offset
                rest = lines[node.end_lineno - 1].encode()[node.end_col_offset :].strip()  # type: ignore[operator]
                if lines[start][: node.col_offset].strip() or rest[:1] not in (b"", b"#"):
                    raise CannotTravel(f"`{ast.unparse(original)}` shares its line with other code")
                needed |= {file for file, _ in copies if file}
                body = "".join(f"    {statement}\n" for _, statement in copies)
                both = f"try:\n{body}except ImportError:\n    {ast.unparse(original)}"
                lines[start : node.end_lineno] = [textwrap.indent(both, indent)]
        for file in sorted(needed):
            self.add_file(file)
        text, stem = "\n".join(lines), re.sub(r"(?a)\W|^(?=\d)", "_", stem)
        while self.files.get(f"{stem}.py", text) != text or any(Path(__file__).parents[1].rglob(f"{stem}.py")):
            stem += "_own"
        self.files[f"{stem}.py"] = text
        self.users_classes.add(place := f"{stem}.py:{value.__name__}")
        return place


def pipeline_file() -> Path:
    """In the package the pipeline has a folder of its own; in a checkpoint it lies beside this file."""
    here = Path(__file__).parent
    return (here.parents[1] / "pipelines" if IS_INSTALLED else here) / f"{PIPELINE_MODULE}.py"


def _with_its_needs(cls: type) -> str:
    """A file for a class of a notebook or the running script, with the imports, constants and code that it uses."""
    names, seen, statements = vars(sys.modules[cls.__module__]), set(), []

    def write(name: str, value: Any) -> None:
        seen.add(name)
        if not ((inspect.isclass(value) or inspect.isfunction(value)) and value.__module__ == cls.__module__):
            statements.append(_binding(name, value))
            return
        source = _definition(name, value)
        for used in sorted(_global_names(symtable.symtable(source, name, "exec")) & names.keys()):
            if used not in seen and not used.startswith("__"):
                write(used, names[used])
        statements.append(source)

    write(cls.__name__, cls)
    return "\n\n".join(statements) + "\n"


def _definition(name: str, value: Any) -> str:
    """`inspect` finds no class in a notebook, but a method knows its cell."""
    members = [value, *vars(value).values()]
    for code in (member.__code__ for member in map(inspect.unwrap, members) if inspect.isfunction(member)):
        lines = linecache.getlines(code.co_filename)
        for node in ast.parse("".join(lines)).body:
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == name:
                first = min(part.lineno for part in [node, *node.decorator_list])
                if first <= code.co_firstlineno <= (node.end_lineno or 0):
                    return "".join(lines[first - 1 : node.end_lineno]).rstrip()
    raise CannotTravel(f"the source of `{name}` is not at the top level of the running script or of a notebook's cell")


def _global_names(scope: symtable.SymbolTable) -> set[str]:
    own = {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global() and symbol.is_referenced()}
    return own.union(*map(_global_names, scope.get_children()))


def _binding(name: str, value: Any) -> str:
    if inspect.ismodule(value):
        return f"import {value.__name__} as {name}"
    module, own_name = str(getattr(value, "__module__", "")), getattr(value, "__name__", "")
    for home in (module.partition(".")[0], module):
        if getattr(sys.modules.get(home), own_name, object) is value:
            return f"from {home} import {own_name} as {name}"
    with suppress(ValueError, SyntaxError):
        if type(literal := ast.literal_eval(repr(value))) is type(value):
            return f"{name} = {literal!r}"
    raise CannotTravel(f"it uses `{name}`, a {type(value).__name__} that was made outside it")


def _imports(node: ast.AST) -> list[tuple[ast.stmt, ast.Import | ast.ImportFrom]]:
    """In order, each statement that imports and its import as the user wrote it, also in a file that was saved."""
    match node:
        case ast.Import() | ast.ImportFrom():
            return [(node, node)]
        case ast.Try(
            body=[ast.ImportFrom(level=1), *_],
            handlers=[ast.ExceptHandler(body=[ast.Import() | ast.ImportFrom() as original])],
        ):
            return [(node, original)]
    return [found for child in ast.iter_child_nodes(node) for found in _imports(child)]


def _flat_imports(node: ast.Import | ast.ImportFrom, tree: ast.Module) -> list[tuple[Path | None, str]]:
    """The statements that stand for an import of this package, with the files that they need. Others need none."""
    written = ast.unparse(node)
    modules = ["." * node.level + (node.module or "")] if isinstance(node, ast.ImportFrom) else []
    roots = {module.partition(".")[0] for module in modules or [alias.name for alias in node.names]}
    if not all(root in (PACKAGE, *sys.stdlib_module_names) or _is_library(root) for root in roots):
        raise CannotTravel(f"`{written}` needs another file, which is not an installed library's")
    if PACKAGE not in roots:
        return []
    if modules:
        return [_flat_import(modules[0], alias.name, alias.asname or alias.name) for alias in node.names]
    if [alias.name for alias in node.names] != [PACKAGE]:
        raise CannotTravel(f"`{written}` must be written as `from {PACKAGE} import Name`")
    bound = node.names[0].asname or PACKAGE
    uses = [use for use in ast.walk(tree) if isinstance(use, ast.Attribute) and ast.unparse(use.value) == bound]
    names = sorted({use.attr for use in uses})
    copies = [_flat_import(PACKAGE, name, f"_{name}") for name in names] or [
        _flat_import(__name__, "PACKAGE", "_PACKAGE")  # an unused import needs something to try
    ]
    members = ", ".join(f"{name}=_{name}" for name in names)
    return [*copies, (None, f'{bound} = __import__("types").SimpleNamespace({members})')]


def _flat_import(module: str, name: str, bound: str) -> tuple[Path, str]:
    """The package's top level only passes names on, so this looks for the file that holds one."""
    named = importlib.import_module(module)
    value = getattr(named, name, None)
    travelling = (f"{PACKAGE}.modeling.", f"{PACKAGE}.pipelines.")
    for key in (getattr(value, "__module__", ""), named.__name__, *list(sys.modules)):
        names = vars(sys.modules[key]) if key.startswith(travelling) else {}
        if name in names and names[name] is value and "__file__" in names and "__path__" not in names:
            file = Path(names["__file__"])
            return file, f"from .{file.stem} import {name}" + ("" if bound == name else f" as {bound}")
    raise CannotTravel(f"it uses `{module}.{name}`, which is not part of a checkpoint's code")


def _is_library(name: str) -> bool:
    """One that is not installed here is taken for an optional library."""
    spec = importlib.util.find_spec(name) if name else None
    places = [spec.origin or "", *(spec.submodule_search_locations or [])] if spec else []
    return bool(name) and (spec is None or any(re.search(r"(site|dist)-packages", place) for place in places))
