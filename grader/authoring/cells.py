"""Python files in percent format, and the notebooks made from them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

_CELL_MARKER_PATTERN = re.compile(r"^# ?%%(?: (.*))?$\n?", re.MULTILINE)


class Cell(NamedTuple):
    text: str
    markdown: bool = False
    title: str = ""


def has_cells(source: str) -> bool:
    return bool(_CELL_MARKER_PATTERN.search(source))


def split_cells(source: str) -> list[Cell]:
    """Return the cells. The first is what stands above any `# %%`, and may be empty."""
    first, *rest = _CELL_MARKER_PATTERN.split(source)
    cells = [Cell(first.strip("\n"))]
    for marker, text in zip(rest[::2], rest[1::2], strict=True):
        title, markdown = re.subn(r"\[(markdown|md)\]", "", marker or "")
        text = re.sub(r"(?m)^# ?", "", text) if markdown else text
        cells.append(Cell(text.strip("\n"), bool(markdown), title.strip()))
    return cells


def format_script(cells: Iterable[Cell]) -> str:
    parts = []
    for cell in cells:
        if cell.markdown:
            parts.append("\n".join(["# %% [markdown]", *(f"# {x}".rstrip() for x in cell.text.split("\n"))]))
        elif cell.text:
            parts.append(f"# %%\n{cell.text}")
    return "\n\n".join(parts) + "\n"


def format_notebook(cells: Iterable[Cell]) -> str:
    entries: list[dict[str, object]] = [
        {
            "cell_type": "markdown" if cell.markdown else "code",
            "id": f"cell-{number}",
            "metadata": {},
            **({} if cell.markdown else {"execution_count": None, "outputs": []}),
            "source": cell.text.splitlines(keepends=True),
        }
        for number, cell in enumerate((cell for cell in cells if cell.text), 1)
    ]
    metadata = {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
    }
    return format_notebook_json(entries, metadata)


def format_notebook_json(cells: Sequence[Mapping[str, object]], metadata: Mapping[str, object]) -> str:
    """Return the text of an nbformat 4.5 file. Each of `cells` is a JSON object with an `id`."""
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
