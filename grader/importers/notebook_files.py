"""Source notebooks as JSON objects, whose metadata and attachments the importer preserves."""

import json
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from grader.authoring.cells import format_notebook_json
from grader.importers.draft import SourceError
from grader.models.text import decode_text

Cell = dict[str, Any]
Notebook = dict[str, Any]


def list_notebooks(files: Iterable[str]) -> list[str]:
    """Return those of the paths `files` that are top-level notebooks."""
    return [name for name in files if name.endswith(".ipynb") and "/" not in name]


def parse_notebook(name: str, content: bytes) -> Notebook:
    """Return the notebook in `content`, with each cell's `source` as one string."""
    try:
        notebook: Notebook = json.loads(decode_text(content), strict=False)
        for cell in notebook["cells"]:
            cell["source"] = "".join(cell["source"]).replace("\r\n", "\n")
            cell["metadata"] = dict(cell.get("metadata") or {})
            cell["cell_type"] = str(cell["cell_type"])
        language = notebook.setdefault("metadata", {}).get("kernelspec", {}).get("language", "python")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise SourceError(
            f"{name} is not a notebook in nbformat 4: {type(error).__name__}: {error}"
        ) from None
    if not str(language).lower().startswith("python"):
        raise SourceError(f"{name} is a notebook in {language}. Only Python can be graded.")
    return notebook


def create_cell(cell_type: str, source: str) -> Cell:
    return {"cell_type": cell_type, "metadata": {}, "source": source}


def serialize_notebook(notebook: Notebook, cells: Iterable[Cell]) -> bytes:
    """Return a notebook of `cells`, without outputs, and with only the kernel of `notebook`'s metadata."""
    entries: list[Cell] = [
        _remove_unused_attachments(cell)
        | {"id": f"cell-{number}", "source": cell["source"].splitlines(keepends=True)}
        | ({"outputs": [], "execution_count": None} if cell["cell_type"] == "code" else {})
        for number, cell in enumerate(cells, 1)
    ]
    metadata = {key: notebook["metadata"][key] for key in ("kernelspec",) if key in notebook["metadata"]}
    return format_notebook_json(entries, metadata).encode(errors="replace")


def _remove_unused_attachments(cell: Cell) -> Cell:
    """Return `cell` without the images that its source does not show, such as those of a removed solution."""
    if not isinstance(attachments := cell.get("attachments"), dict):
        return cell
    text = f"{cell['source']}\n{unquote(cell['source'])}"
    return cell | {
        "attachments": {name: data for name, data in attachments.items() if f"attachment:{name}" in text}
    }


def replace_regions(source: str, begin: str, end: str, stub: str, location: str) -> str:
    """Replace each run of lines from one that contains `begin` to one that contains `end` by `stub`."""
    lines, is_inside = [], False
    for line in source.split("\n"):
        if begin in line:
            if is_inside:
                raise SourceError(f"{location}: '{begin}' appears twice without '{end}' in between.")
            is_inside = True
            lines += [line[: len(line) - len(line.lstrip())] + part for part in stub.splitlines()]
        elif end in line:
            is_inside = False
        elif not is_inside:
            lines.append(line)
    if is_inside:
        raise SourceError(f"{location}: '{begin}' has no '{end}'.")
    return "\n".join(lines)
