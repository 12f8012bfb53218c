"""Writes the pytest functions that run a notebook's tests."""

import json
import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from grader.importers.draft import (
    DEFAULT_CPU_SECONDS,
    Draft,
    DraftCheck,
    SourceError,
    make_identifier,
    select_subdirectory,
)
from grader.importers.notebook_scope import SourceCell
from grader.importers.preload import set_preload
from grader.loader.logical_lines import find_continuation_lines

_HELPERS = ("assert_doctest", "at_cell", "award_points", "call_with_variables", "require_import")


class CheckFiles:
    """The public and the hidden check file of one notebook."""

    def __init__(self, draft: Draft, notebook_name: str) -> None:
        self._draft, self._notebook_name = draft, notebook_name
        stems = {match[1] for name in draft.files if (match := re.match(r"checks/test_(.*)_\w+\.py", name))}
        self._stem = make_identifier(PurePosixPath(notebook_name).stem, stems)
        self._functions: dict[bool, dict[str, str]] = {True: {}, False: {}}

    def add_check(
        self,
        name: str,
        cell: str,
        title: str,
        body: Sequence[str],
        options: Mapping[str, object],
        *,
        public: bool,
        weight: float,
    ) -> DraftCheck:
        """Add a check that runs the code in `body` at `cell`. `options` are arguments of `at_cell`."""
        functions = self._functions[public]
        function_name = make_identifier(f"test_{name.removeprefix('test_')}", functions)
        arguments = ["NOTEBOOK", _format_literal(cell)]
        arguments += [f"{key}={_format_literal(value)}" for key, value in options.items() if value]
        code = _replace_star_imports("\n".join(part.strip("\n") for part in body if part.strip()))
        docstring = _format_literal(" ".join(title.split()))[1:-1]
        functions[function_name] = source = (
            f"@at_cell({', '.join(arguments)})\ndef {function_name}():\n"
            f'    """{docstring}"""\n{_indent_code(code)}'.rstrip()
        )
        try:
            with warnings.catch_warnings(action="ignore"):
                compile(source, "check", "exec")
        except SyntaxError as error:
            raise SourceError(
                f"{self._notebook_name}: the test '{cell}' cannot be compiled: {error.msg}."
            ) from None
        file_name = f"test_{self._stem}_{'public' if public else 'hidden'}.py"
        text = "\n\n\n".join(functions.values())
        helpers = ", ".join(helper for helper in _HELPERS if f"{helper}(" in text)
        notebook = _format_literal(self._notebook_name)
        self._draft.files[f"checks/{file_name}"] = (
            f"from grader.checks import {helpers}\n\nNOTEBOOK = {notebook}\n\n\n{text}\n"
        ).encode(errors="replace")
        return DraftCheck(f"{file_name}::{function_name}", public, weight)


def _format_literal(value: object) -> str:
    return "True" if value is True else json.dumps(value, ensure_ascii=False)


def _indent_code(code: str) -> str:
    """Indent `code`, except lines inside brackets or strings, where spaces may be part of a value."""
    lines = code.split("\n")
    continued = find_continuation_lines(code) if re.search(r"'''|\"\"\"|\\\n", code) else ()
    return "\n".join(
        f"    {line}" if line and index not in continued else line for index, line in enumerate(lines)
    )


def _replace_star_imports(code: str) -> str:
    """Python does not compile `import *` inside a function."""
    return re.sub(r"(?m)^(\s*)(from [\w.]+ import \*)[ \t]*(#.*)?$", r'\1exec("\2")', code)


def configure_notebook_assignment(
    draft: Draft, cells: Sequence[SourceCell], seconds: float | None = None
) -> None:
    """Set the task and the rubric keys of a notebook assignment, and preload what `cells` import."""
    notebook_list = ", ".join(f"`{name}`" for name in select_subdirectory(draft.files, "notebooks"))
    draft.files["README.md"] = f"# {draft.title}\n\nThe task is in {notebook_list}.\n".encode()
    seconds = seconds or DEFAULT_CPU_SECONDS
    draft.options |= {"run": "cells", "limits": {"cpu_seconds": seconds, "load_seconds": seconds}}
    set_preload(draft, [node for cell in cells for node in cell.statements])
