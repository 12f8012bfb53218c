"""Lists the tests of a pytest or unittest suite, with the values of their decorators, in a subprocess."""

import inspect
import os
import subprocess
import sys
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import MagicMock

import msgspec
import pytest
from msgspec import Struct

from grader.authoring.files import write_files
from grader.importers.draft import SourceError

GRADESCOPE_DECORATORS = (
    "weight",
    "number",
    "visibility",
    "hide_errors",
    "tags",
    "leaderboard",
    "partial_credit",
)
POINTS_MARKERS = ("points", "weight", "score")
_TIMEOUT_SECONDS = 300


class CollectedTest(Struct):
    """One test function, with all of its parametrised cases."""

    selector: str
    title: str
    line: int  # Of its first decorator or its `def`; 0 if another file defines it.
    case_count: int = 0
    is_skipped: bool = False
    points: float | None = None  # From a pytest marker.
    decorators: dict[str, list[Any]] = {}  # The arguments of gradescope-utils' decorators.

    @property
    def path(self) -> str:
        return self.selector.partition("::")[0]


def collect_tests(
    files: Mapping[str, bytes], test_paths: list[str], missing_modules: list[str]
) -> list[CollectedTest]:
    """Collect `test_paths` among `files`. Mocks are imported for `missing_modules`."""
    with TemporaryDirectory(prefix="numgrade-import-") as directory:
        suite, output = Path(directory, "suite"), Path(directory, "tests.json")
        write_files(suite, files)
        command = [sys.executable, "-B", "-m", __name__, str(output), " ".join(missing_modules), *test_paths]
        try:
            run = subprocess.run(
                command,
                cwd=suite,
                env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise SourceError(f"Importing the tests took more than {_TIMEOUT_SECONDS} s.") from None
        if run.returncode:
            report = f"{run.stdout}{run.stderr}".replace(f"{suite}{os.sep}", "").strip()[-3000:]
            raise SourceError(f"pytest cannot collect the tests.\n{report}")
        return msgspec.json.decode(output.read_bytes(), type=list[CollectedTest])


def _create_decorator(name: str) -> Callable[..., Any]:
    def record_arguments(*args: object, **kwargs: object) -> Callable[[Any], Any]:
        def decorate(function: Any) -> Any:
            vars(function).setdefault("gradescope_decorators", {})[name] = [*args, *kwargs.values()]
            return function

        return decorate

    return record_arguments


class _Recorder:
    def __init__(self, output: Path) -> None:
        self._output = output

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        tests: dict[str, CollectedTest] = {}
        for item in session.items:
            function, selector = getattr(item, "function", None), item.nodeid.partition("[")[0]
            code = getattr(function and inspect.unwrap(function), "__code__", None)
            markers = [marker for name in POINTS_MARKERS for marker in item.iter_markers(name) if marker.args]
            owners = (function, getattr(item, "cls", None))
            test = CollectedTest(
                selector,
                (inspect.getdoc(function) or "").partition("\n")[0],
                code.co_firstlineno if code and Path(code.co_filename) == item.path else 0,
                is_skipped=bool(item.get_closest_marker("skip"))
                or any(getattr(owner, "__unittest_skip__", False) for owner in owners),
                points=float(markers[0].args[0]) if markers else None,
                decorators=getattr(function, "gradescope_decorators", {}),
            )
            tests.setdefault(selector, test).case_count += 1
        self._output.write_bytes(msgspec.json.encode(list(tests.values()), enc_hook=float))


def main(output: str, missing_modules: str, *test_paths: str) -> int:
    decorators = types.ModuleType("decorators")
    vars(decorators).update({name: _create_decorator(name) for name in GRADESCOPE_DECORATORS})
    for name in ("", ".autograder_utils", ".autograder_utils.files", ".autograder_utils.json_test_runner"):
        sys.modules[f"gradescope_utils{name}"] = MagicMock()
    sys.modules["gradescope_utils.autograder_utils.decorators"] = decorators
    sys.modules.update({name: MagicMock(__all__=[]) for name in missing_modules.split()})
    options = ["-c", os.devnull, "--rootdir=.", "--collect-only", "-qq", "--tb=short", "--disable-warnings"]
    return pytest.main([*options, "-pno:cacheprovider", *test_paths], [_Recorder(Path(output))])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
