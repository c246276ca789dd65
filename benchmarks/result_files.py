"""The committed results in `benchmarks/results/`, and the pages of `docs/` that are generated from them.

    python benchmarks/result_files.py                    writes the pages again
    COMMAND | python benchmarks/result_files.py NAME     first records the Markdown tables that COMMAND prints

A result is one YAML file. Its author gives `title`, `section`, `method` and `commands`. `report` gives `version`,
`hardware` and `tables`, and makes the benchmark's own command line the last of the `commands`. The author's `findings`,
`figures` and `verdicts` interpret one measurement, so recording another removes them.

`verdicts` maps keys of `benchmarks/claims.yaml` to a sentence that starts with "Held", "Failed" or "Cannot be told".
They fill the page's first table, where a claim without any is "Not run". Within a section, the results stand in the
order of their optional `rank` (0 by default), and then of their names.
"""

import argparse
import re
import shlex
import sys
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "benchmarks/results"
CLAIMS = ROOT / "benchmarks/claims.yaml"
PAGE = ROOT / "docs/results.md"
SECTIONS = ("Thought models", "Solvers", "Analyses", "Speed", "Grading")
INTRODUCTION = """# Results

Nothing here has run at a paper's size, so each verdict is about small models. A *twin* has the same backbone and data
as the model beside it, and reasons in text or not at all. pass@k is the chance that k samples hold a right answer.
Brackets hold a 95% Wilson interval over the examples, unless the text says otherwise. `make docs` writes this page from
`benchmarks/results/`.

## The papers' claims"""
HARDWARE_PAGE = ROOT / "docs/hardware.md"
HARDWARE_SECTION = "Memory and FLOPs"
HARDWARE_INTRODUCTION = """# Hardware

This page has what the paper-size recipes need, by the formula of a [dry run](checkpoints.md#will-it-fit), and how far
that formula is off. `make docs` writes it from `benchmarks/results/`."""

Table = Sequence[Sequence[object]]  # the header, then the rows


def add_record_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--record", type=_existing, metavar="NAME", help="also write benchmarks/results/NAME.yaml")


def report(tables: Sequence[Table], name: str | None = None) -> None:
    """Prints the tables and, given a name, puts them into that result file and the page."""
    print("\n\n".join(map(_markdown, tables)), flush=True)
    if name is None:
        return
    result = {key: value for key, value in _read(name).items() if key not in ("findings", "figures", "verdicts")}
    if __name__ != "__main__":
        result["commands"] = [*result.get("commands", [])[:-1], shlex.join(["python", *sys.orig_argv[1:]])]
    result["version"] = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    result["hardware"] = _hardware()
    result["tables"] = [[list(map(str, row)) for row in table] for table in tables]
    write(name, result)
    write_pages()


def write(name: str, result: dict) -> None:
    text = yaml.safe_dump(result, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)
    (FOLDER / f"{name}.yaml").write_text(text, encoding="utf-8")


def pages() -> dict[Path, str]:
    results = [result for file in sorted(FOLDER.glob("*.yaml")) if "tables" in (result := _read(file.stem))]
    results.sort(key=lambda result: result.get("rank", 0))
    if unknown := {result["section"] for result in results} - {*SECTIONS, HARDWARE_SECTION}:
        raise ValueError(f"Unknown section {min(unknown)!r}.")
    parts = {
        PAGE: [INTRODUCTION, _markdown(_verdicts(results)), *_sections(results, SECTIONS)],
        HARDWARE_PAGE: [HARDWARE_INTRODUCTION, *_sections(results, [HARDWARE_SECTION])],
    }
    return {path: "\n\n".join(filter(None, texts)) + "\n" for path, texts in parts.items()}


def write_pages() -> None:
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")


def tables_in(markdown: str) -> list[Table]:
    blocks = [block.splitlines() for block in re.findall(r"(?m)(?:^\|.*\n?)+", markdown)]
    return [[[cell.strip() for cell in re.split(r"(?<!\\)\|", row)[1:-1]] for row in b[:1] + b[2:]] for b in blocks]


def _verdicts(results: list[dict]) -> Table:
    claims = yaml.safe_load(CLAIMS.read_text(encoding="utf-8"))
    found: dict[str, list[str]] = {key: [] for key in claims}
    for result in results:
        anchor = re.sub(r"[^\w -]", "", result["title"].lower()).replace(" ", "-")
        for key, sentence in result.get("verdicts", {}).items():
            if key not in claims or not (verdict := re.match("Held|Failed|Cannot be told", sentence)):
                raise ValueError(f"{result['title']}: {key} is no claim, or its sentence starts with no verdict.")
            found[key].append(f"[**{verdict[0]}**](#{anchor}){sentence[verdict.end() :].rstrip()}")
    return [("Claim", "Our verdict"), *((text, " ".join(found[key]) or "**Not run**") for key, text in claims.items())]


def _sections(results: list[dict], names: Sequence[str]) -> Iterator[str]:
    for name in names:
        if parts := [part for result in results if result["section"] == name for part in _entry(result)]:
            yield from (f"## {name}", *parts)


def _entry(result: dict) -> list[str]:
    return [
        f"### {result['title']}",
        "\n".join(["```bash", *result["commands"], "```"]),
        result["method"].strip(),
        f"*Version {result['version']}, on {result['hardware']}.*",
        *map(_markdown, result["tables"]),
        *(f"![{caption}](figures/{file})" for file, caption in result.get("figures", {}).items()),
        result.get("findings", "").strip(),
    ]


def _markdown(table: Table) -> str:
    rows = [[re.sub(r"(?<!\\)\|", r"\\|", str(cell)) for cell in row] for row in table]
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def _hardware() -> str:
    import torch  # slow, and not needed for the page

    cpu = torch.cpu.get_capabilities()["cpu_name"]
    gpu = f" and {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    return f"{torch.get_num_threads()} thread(s) of {cpu}{gpu}, with torch {torch.__version__}"


def _read(name: str) -> dict:
    return yaml.safe_load((FOLDER / f"{name}.yaml").read_text(encoding="utf-8"))


def _existing(name: str) -> str:
    """Checked with the flags, so that a long measurement is not lost to a slip."""
    if not (FOLDER / f"{name}.yaml").exists() or not {"title", "section", "method"} <= _read(name).keys():
        raise argparse.ArgumentTypeError(f"first give benchmarks/results/{name}.yaml a title, a section and a method")
    return name


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", nargs="?", type=_existing)
    if (name := parser.parse_args().name) is None:
        write_pages()
    elif "commands" not in _read(name):
        parser.error(f"first give benchmarks/results/{name}.yaml the `commands` that print its tables")
    elif tables := tables_in(sys.stdin.read()):
        report(tables, name)
    else:
        parser.error("standard input holds no Markdown table")
