"""Applies edited functions to a submission's files, and describes the change for staff."""

import codecs
import difflib
import hashlib
import json
import keyword
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from grader.diagnosis.repair.function_text import AppliedEdit, FunctionText
from grader.loader.statements import get_code_filename
from grader.models.errors import GraderError
from grader.models.result import Source
from grader.models.text import decode_text

_TOKEN = re.compile(r"[\w.]+|[<>=!+*/-]+|\S")
_LINE = re.compile(r"[^\r\n]*(?:\r{1,2}\n|\r|\n)|[^\r\n]+")


class EditableCode(NamedTuple):
    function: FunctionText
    origins: list[tuple[int, int]]  # The source index and line number of each line after the header.


def patch_sources(
    sources: Sequence[Source], changes: Iterable[tuple[EditableCode, str]]
) -> dict[Source, str]:
    """Return the new text of each source that is changed by giving each `EditableCode` its new text."""
    lines = [[[line] for line in source.text.split("\n")] for source in sources]
    for code, text in changes:
        old, new = code.function.lines[1:-1], text.split("\n")[1:-1]
        for tag, start, end, new_start, new_end in difflib.SequenceMatcher(
            None, old, new, False
        ).get_opcodes():
            if tag == "equal":
                continue
            for source_index, line in code.origins[start:end]:
                lines[source_index][line - 1].clear()
            source_index, line = code.origins[start - (tag == "insert")]
            lines[source_index][line - 1] += new[new_start:new_end]
    texts = ("\n".join(line for group in groups for line in group) for groups in lines)
    return {source: text for source, text in zip(sources, texts, strict=True) if text != source.text}


def patch_files(files: Mapping[str, bytes], new_texts: Mapping[Source, str]) -> dict[str, bytes]:
    """Return `files` with the new text of each source. Raises GraderError if one is not found."""
    patched = dict(files)
    for source, text in new_texts.items():
        if source.file not in files:
            raise GraderError(f"{source.file} is not a submitted file, so it cannot be patched.")
        if source.cell is None or source.file.endswith(".py"):  # With `run: cells`, a script is cell 1.
            patched[source.file] = f"\ufeff{text}".encode()
        else:
            notebook = json.loads(decode_text(patched[source.file]), strict=False)
            if len(notebook.get("cells") or ()) < source.cell:
                raise GraderError(f"Cell {source.cell} of {source.file} cannot be patched.")
            notebook["cells"][source.cell - 1]["source"] = text
            patched[source.file] = json.dumps(notebook).encode()
    return patched


def format_diff(files: Mapping[str, bytes], new_texts: Mapping[Source, str]) -> str:
    """Return a unified diff against each submitted file, or against each cell of a notebook."""
    parts = []
    for source, text in new_texts.items():
        name = get_code_filename(source)
        old, new = _LINE.findall(source.text), _LINE.findall(text)
        if source.cell is None:
            old, new = _restore_line_endings(files[source.file], old, new)
        for line in difflib.unified_diff(old, new, f"a/{name}", f"b/{name}"):
            parts.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(parts)


def _restore_line_endings(content: bytes, old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """Return the normalised lines `old` and `new` as `content` spells them, with its endings and its BOM."""
    submitted = _LINE.findall("\ufeff" * content.startswith(codecs.BOM_UTF8) + decode_text(content))
    if len(submitted) != len(old):
        return old, new
    newline = "\r\n" if b"\r\n" in content else "\n"
    patched: list[str] = []
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        changed_lines = [line.replace("\n", newline) for line in new[new_start:new_end]]
        patched += submitted[start:end] if tag == "equal" else changed_lines
    return submitted, patched


def get_patch_group(edits: Iterable[AppliedEdit]) -> str:
    """Return an id that is equal for patches that make the same change, whatever the variables are called."""
    changes = []
    for _, edit, function, _ in edits:
        start = function.text.rfind("\n", 0, edit.start) + 1
        keyword_match = re.match(r"\s*(?:el)?(if|for|while|return|def)\b", function.text[start:])
        old, new = (
            [
                "_" if token in function.variables or _is_unknown(token, function) else token
                for token in _TOKEN.findall(text)
            ]
            for text in (function.text[edit.start : edit.end], edit.replacement)
        )
        opcodes = difflib.SequenceMatcher(None, old, new, False).get_opcodes()
        tokens = [(old[i:j], new[k:m]) for tag, i, j, k, m in opcodes if tag != "equal"]
        changes.append(
            repr((re.sub("`.*?`", "", edit.description), keyword_match and keyword_match[1], tokens))
        )
    return hashlib.sha256("\n".join(sorted(changes)).encode()).hexdigest()[:8]


def _is_unknown(token: str, function: FunctionText) -> bool:
    """Return whether `token` is a name that `function` does not call, such as a misspelt variable."""
    return token.isidentifier() and not keyword.iskeyword(token) and f"{token}(" not in function.text
