"""Writes docs/tutorial.ipynb from docs/tutorial.md: `make docs`."""

import json
import re
from pathlib import Path

TUTORIAL = Path(__file__).with_name("tutorial.md")
NOTEBOOK = TUTORIAL.with_suffix(".ipynb")
CODE_BLOCK = re.compile(r"(?s)```(python|bash|yaml)\n(.*?)```")
LINK = re.compile(r"\[([^]]*)\]\((\w+\.md[^)]*)\)")


def notebook() -> str:
    introduction, *rest = CODE_BLOCK.split(TUTORIAL.read_text(encoding="utf-8"))
    cells = [text_cell(introduction)]
    for language, code, text in zip(rest[0::3], rest[1::3], rest[2::3], strict=True):
        cells += [code_cell(language, code), *([text_cell(text)] if text.strip() else [])]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    content = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def text_cell(text: str) -> dict:
    """A link names its page instead, since an uploaded notebook has no pages beside it."""
    return {"cell_type": "markdown", "metadata": {}, "source": lines(LINK.sub(r"\1 (`docs/\2`)", text))}


def code_cell(language: str, code: str) -> dict:
    if language == "bash":
        code = re.sub(r"(?m)^(?=.)", "!", code)
    elif language == "yaml":
        code = "%%writefile " + code.removeprefix("# ")
    return {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": [], "source": lines(code)}


def lines(text: str) -> list[str]:
    return text.strip().splitlines(keepends=True)


if __name__ == "__main__":
    NOTEBOOK.write_text(notebook(), encoding="utf-8")
