"""Constructors of the findings that the loader reports to students."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

from grader.loader.documents import Document
from grader.models.result import Finding, Location, Source

_MAX_TEXT_LENGTH = 300
_REMOVED_FROM_NUMPY = {
    "float": "float",
    "int": "int",
    "bool8": "np.bool_",
    "complex": "complex",
    "object": "object",
    "str": "str",
    "float_": "np.float64",
    "complex_": "np.complex128",
    "Inf": "np.inf",
    "Infinity": "np.inf",
    "infty": "np.inf",
    "PINF": "np.inf",
    "NINF": "-np.inf",
    "NaN": "np.nan",
    "NAN": "np.nan",
    "trapz": "np.trapezoid",
    "mat": "np.asmatrix",
    "round_": "np.round",
    "product": "np.prod",
    "cumproduct": "np.cumprod",
    "alltrue": "np.all",
    "sometrue": "np.any",
    "in1d": "np.isin",
    "row_stack": "np.vstack",
    "asfarray": "np.asarray(..., dtype=float)",
    "asscalar": "array.item()",
    "msort": "np.sort(..., axis=0)",
    "math": "the math module",
}
_MISSING_NUMPY_NAME = re.compile(r"module 'numpy' has no attribute '(\w+)'|`np\.(\w+)` was removed")
_SYNTAX_HINTS = {
    "call to 'print'": "This is Python 2. In Python 3, write `print(...)`.",
    "U+201": "Retype the curly quotes as plain ones: a word processor changes them.",
    "U+2212": "Retype the minus sign as a plain `-`.",
}


class NameUnavailableError(BaseException):
    """A name cannot be used. Derives from BaseException, so that `pytest.raises(Exception)` cannot
    catch it.
    """

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


class ForbiddenImportError(ImportError):
    """Student code sees a forbidden library as one that is not installed."""


@lru_cache(maxsize=4)
def _split_lines(text: str) -> list[str]:
    return text.split("\n")


def get_location(source: Source, line: int) -> Location:
    lines = _split_lines(source.text)
    text = lines[line - 1].strip()[:_MAX_TEXT_LENGTH] if 0 < line <= len(lines) else ""
    return Location(source.file, line, source.cell, text)


def format_location(location: Location) -> str:
    return f"line {location.line}" if location.cell is None else f"cell {location.cell}, line {location.line}"


def make_syntax_error(location: Location, message: str) -> Finding:
    hint = next((hint for substring, hint in _SYNTAX_HINTS.items() if substring in message), "")
    reason = message.partition(". Did you mean print")[0].rstrip(".")[:_MAX_TEXT_LENGTH]
    text = (
        f"Python cannot read {format_location(location)}: "
        f"{reason}{'' if reason.endswith('?') else '.'} {hint}"
    )
    return Finding("syntax", "syntax_error", text.strip(), location)


def make_missing_name(name: str, defined_names: Iterable[str]) -> Finding:
    """Return the finding that `name` is undefined, suggesting the closest of `defined_names`."""
    expected_name = name.rpartition(".")[2]
    by_normalized_name = {
        _normalize_name(other): other for other in defined_names if not other.startswith("__")
    }
    close_matches = get_close_matches(_normalize_name(expected_name), by_normalized_name, n=1, cutoff=0.72)
    if not close_matches:
        return Finding(
            "missing", "missing_name", f"`{name}` is not defined. Keep the name that the task gives."
        )
    message = (
        f"`{name}` is not defined: found `{by_normalized_name[close_matches[0]]}`; did you mean "
        f"`{expected_name}`?"
    )
    return Finding("missing", "misspelt_name", message)


def find_definition_in_text_cell(document: Document, name: str) -> Finding | None:
    """Return a finding if a markdown or raw cell of `document` has the code that would define `name`."""
    pattern = re.compile(rf"(?m)^(?:(?:def|class) +{re.escape(name)}\b.*:|{re.escape(name)} *= *[^=\s])")
    for cell in document.cells:
        # A fenced block is the task's own example.
        if cell.kind != "code" and "```" not in cell.text and pattern.search(cell.text):
            message = (
                f"`{name}` is not defined: it is in cell {cell.number}, which is a text cell and does not "
                "run. Change that cell's type to code."
            )
            return Finding("missing", "defined_in_text_cell", message)
    return None


def _normalize_name(name: str) -> str:
    return name.lower().replace("_", "")[:100]


def make_unanswered(name: str) -> Finding:
    return Finding("missing", "unanswered", f"`{name}` is still `...`. Replace the dots with your answer.")


def make_forbidden_library(subject: str, library: str, location: Location | None) -> Finding:
    message = f"{subject} uses `{library}`, which this assignment does not allow. Write this part yourself."
    if library == "loops":
        message = f"{subject} uses a loop or a comprehension, which this question does not allow."
    return Finding("forbidden", "forbidden_library", message, location)


def make_statement_stopped(location: Location) -> Finding:
    message = (
        f"The statement at {format_location(location)} ran too long or crashed, or used up the memory, "
        "so it was skipped."
    )
    return Finding("error", "statement_stopped", message, location)


def make_statement_failed(error: BaseException, location: Location) -> Finding:
    try:
        detail = str(error)[:_MAX_TEXT_LENGTH].encode(errors="replace").decode()
    except Exception:
        detail = ""
    message = (
        f"The statement at {format_location(location)} raised "
        f"{type(error).__name__}{': ' if detail else ''}{detail}"
    )
    advice = ""
    if isinstance(error, ModuleNotFoundError):
        advice = " If it is a file of your own, hand it in too; otherwise do without it."
    elif isinstance(error, FileNotFoundError):
        advice = " Only your submission and the assignment's data are there when it is graded."
    return Finding("error", "statement_failed", f"{message.rstrip('.')}.{advice}", location)


def make_assignment_failed(name: str, cause: Finding) -> Finding:
    return Finding(cause.kind, cause.code, f"`{name}` could not be set. {cause.message}", cause.location)


def make_star_import_failed(name: str, cause: Finding) -> Finding:
    message = f"`{name}` is not defined, and an `import *` that might define it failed. {cause.message}"
    return Finding(cause.kind, "star_import_failed", message, cause.location)


def make_note(cause: Finding, suffix: str) -> Finding:
    return Finding("note", cause.code, f"{cause.message} {suffix}", cause.location)


def make_definition_overwritten(name: str, location: Location, by_import: bool) -> Finding:
    description = "a library's function of the same name" if by_import else "something else"
    message = (
        f"At {format_location(location)}, `{name}` is replaced by {description}. "
        "Your own definition was graded."
    )
    return Finding("note", "definition_overwritten", message, location)


def explain_numpy_incompatibility(error: BaseException, location: Location | None) -> Finding | None:
    """Explain an error from code that older versions of numpy accepted."""
    text = error.args[0] if error.args and isinstance(error.args[0], str) else ""
    name = None
    if isinstance(error, AttributeError) and (match := _MISSING_NUMPY_NAME.match(text)):
        name = match[1] or match[2]
    elif isinstance(error, ImportError) and error.name == "numpy":
        name = text.partition("'")[2].partition("'")[0]
    if name in _REMOVED_FROM_NUMPY:
        message = f"`np.{name}` has been removed from numpy. Use `{_REMOVED_FROM_NUMPY[name]}`."
        return Finding("error", "removed_numpy_name", message, location)
    if isinstance(error, ValueError) and error.__cause__:
        error = error.__cause__  # Storing an array into one element.
    if isinstance(error, TypeError) and "only 0-dimensional arrays can be converted" in str(error):
        message = (
            "An array is used where a single number is needed, as in `float(a)` or `math.exp(a)`. numpy no "
            "longer allows this even for an array of one element: use `a.item()` for that, and numpy's own "
            "functions for whole arrays."
        )
        return Finding("error", "array_as_number", message, location)
    return None
