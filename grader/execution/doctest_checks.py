"""Doctests as checks of a notebook, as otter-grader runs them."""

import doctest
import re
import sys
from typing import Any

from grader.execution.cell_globals import CellGlobals

_NUMPY_SCALAR = re.compile(r"\bnp\.(?:(True|False)_|(?:float|u?int|str_)\d*\(([^()]*)\))")


class _OutputChecker(doctest.OutputChecker):
    def check_output(self, want: str, got: str, optionflags: int) -> bool:
        """Also accept `np.True_` for `True` and the like: numpy 2 changed how scalars are shown."""
        got = got.removeprefix("submission.")  # The module of an exception from the sandbox.
        plain_want, plain_got = (_NUMPY_SCALAR.sub(r"\1\2", text) for text in (want, got))
        return super().check_output(want, got, optionflags) or super().check_output(
            plain_want, plain_got, optionflags
        )


class _DoctestRunner(doctest.DocTestRunner):
    """Runs every example, as otter-grader does, and keeps the first failure."""

    error: BaseException | None = None

    def report_failure(self, out: Any, test: doctest.DocTest, example: doctest.Example, got: str) -> None:
        expected = f"`{example.want.strip()}`" if example.want else "nothing"
        actual = f"`{got.strip()}`" if got else "nothing"
        message = f"`{example.source.strip()}` should give {expected}, but gives {actual}."
        self.error = self.error or AssertionError(message)

    def report_unexpected_exception(self, out: Any, test: Any, example: Any, exc_info: Any) -> None:
        error = exc_info[1]
        if type(error) is AssertionError and not error.args and example.source.startswith("assert "):
            error = AssertionError(f"This is not true: `{example.source.removeprefix('assert ').strip()}`")
        self.error = self.error or error


def assert_doctest(text: str) -> None:
    """Run the doctest examples in `text` on the notebook's variables. Their assignments are not kept."""
    __tracebackhide__ = True
    namespace = sys._getframe(1).f_globals
    test = doctest.DocTestParser().get_doctest(text, {}, "check", None, None)
    test.globs = namespace if isinstance(namespace, CellGlobals) else dict(namespace)
    runner = _DoctestRunner(_OutputChecker(), verbose=False)
    runner.run(test, compileflags=0, out=lambda text: None, clear_globs=False)
    if runner.error:
        raise runner.error
