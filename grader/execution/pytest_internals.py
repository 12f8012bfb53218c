"""Every use of pytest's private API. Each function has a test, so an incompatible release is noticed."""

import contextlib
import types
from typing import Any

import pytest
from _pytest.runner import runtestprotocol


class SyntheticModule(pytest.Module):
    """A collector whose path is not a Python file."""

    def _getobj(self) -> types.ModuleType:
        return types.ModuleType(self.path.stem)


def get_argument_names(item: pytest.Function) -> tuple[str, ...]:
    """Return the names of the fixtures and parameters that the test function takes."""
    return item._fixtureinfo.argnames


def get_fixture_modules(item: pytest.Function) -> set[str | None]:
    """Return the module that defines each fixture of `item`, with None for one that has no definition."""
    definitions = item._fixtureinfo.name2fixturedefs
    return {
        definitions[name][-1].func.__module__ if definitions.get(name) else None for name in item.fixturenames
    }


def disable_failure_reports(item: Any) -> None:
    """Skip the formatting of tracebacks, which takes longer than grading a whole submission."""
    item.repr_failure = item._repr_failure_py = lambda *args, **kwargs: ""


def run_item(item: Any) -> list[pytest.TestReport]:
    """Run `item`, possibly not for the first time. Its module's fixtures last until `teardown_session`."""
    if item.cls:  # Otherwise the previous run's instance of the test class is used again.
        vars(item).pop("_instance", None)
        item._obj = None
    item.session._setupstate.teardown_exact(item)
    return runtestprotocol(item, log=False, nextitem=item.parent)


def teardown_session(session: Any) -> None:
    """Tear down every fixture of `session`, including one whose setup a BaseException interrupted."""
    if not session._setupstate.stack:
        return
    with contextlib.suppress(BaseException):
        session._setupstate.teardown_exact(None)
    for item in session.items:
        for definitions in item._fixtureinfo.name2fixturedefs.values():
            for definition in definitions:
                definition.cached_result = None
                definition._finalizers.clear()
