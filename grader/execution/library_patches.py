"""Finds the attributes of libraries that a check has patched, so that the sandbox can patch them too."""

import ast
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any
from unittest import mock

import pytest

from grader.rpc.library_names import get_importable_name
from grader.rpc.proxies import get_remote, is_proxy
from grader.worker.environment import replace_attribute

_ABSENT = object()
_STREAMS = (("sys:", "stdout"), ("sys:", "stderr"))  # The solution's output is printed to these again.
# By the owner's "module:name" and the attribute: the owner, and the attribute's value without a patch.
_watched_attributes: dict[tuple[str, str], tuple[object, object]] = {}


def _watch_attribute(owner: object, name: object) -> None:
    owner_name = None if is_proxy(owner) else get_importable_name(owner)
    if owner_name is None or owner_name.startswith(("_pytest", "pytest")):  # pytest patches itself.
        return
    if type(name) is str and (owner_name, name) not in _STREAMS:
        _watched_attributes.setdefault((owner_name, name), (owner, vars(owner).get(name, _ABSENT)))


def find_patches() -> tuple[tuple[str, str, tuple[object, ...]], ...]:
    """Return the patches that are in force, as `Environment.patches` holds them."""
    return tuple(
        (owner_name, name, () if value is _ABSENT else (value,))
        for (owner_name, name), (owner, original) in _watched_attributes.items()
        if (value := vars(owner).get(name, _ABSENT)) is not original
    )


def suspend_patches(patches: Iterable[tuple[str, str, object]]) -> ExitStack:
    """Return a context manager that has undone `patches`, for the judge's own use of files and clocks."""
    stack = ExitStack()
    for owner_name, name, _ in patches:
        owner, original = _watched_attributes[owner_name, name]
        stack.enter_context(replace_attribute(owner, name, () if original is _ABSENT else (original,)))
    return stack


def _watch_mock_target(patcher: Any) -> None:
    _watch_attribute(patcher.getter(), patcher.attribute)


def _watch_monkeypatch_target(
    monkeypatch: object, target: Any, name: object = None, *_: Any, **__: Any
) -> None:
    if type(target) is str:
        owner_name, _dot, name = target.rpartition(".")
        target = pkgutil.resolve_name(owner_name)
    _watch_attribute(target, name)


def _observe(method: Callable[..., Any], watch: Callable[..., None]) -> Callable[..., Any]:
    @wraps(method)
    def observed_method(*args: Any, **kwargs: Any) -> Any:
        with suppress(Exception):  # The method reports a wrong target itself.
            watch(*args, **kwargs)
        return method(*args, **kwargs)

    return observed_method


def _forward_source_lines(get_source_lines: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def get_remote_source_lines(value: object) -> Any:
        remote = get_remote(value)
        return remote.perform("source") if remote else get_source_lines(value)

    return get_remote_source_lines


def find_assigned_attributes(tree: ast.AST) -> Iterator[tuple[str, str]]:
    """Yield the owner's dotted name and the attribute of each `module.attribute = value` in `tree`."""
    imports: dict[str, str] = {}
    nodes = list(ast.walk(tree))
    for node in nodes:
        if isinstance(node, ast.Import):
            imports |= {alias.asname: alias.name for alias in node.names if alias.asname}
        elif isinstance(node, ast.ImportFrom):
            imports |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
    for node in nodes:
        match node:
            case (
                ast.Attribute(value=owner, attr=name, ctx=ast.Store() | ast.Del())
                | ast.Call(func=ast.Name(id="setattr"), args=[owner, ast.Constant(value=str(name)), _])
            ):
                root, dot, rest = ast.unparse(owner).partition(".")
                yield imports.get(root, root) + dot + rest, name


@contextmanager
def observe_patches(checks_directory: Path) -> Iterator[None]:
    """Watch what the checks in `checks_directory` patch: by assignment, `mock.patch` or `monkeypatch`."""
    for path in checks_directory.rglob("*.py"):
        with suppress(SyntaxError, ValueError):
            for owner_name, name in find_assigned_attributes(ast.parse(path.read_bytes())):
                if (root := owner_name.partition(".")[0]) in sys.modules or root in sys.stdlib_module_names:
                    with suppress(Exception):
                        _watch_attribute(pkgutil.resolve_name(owner_name), name)
    patcher_class = type(mock.patch.object(sys, "argv"))
    replacements = (
        (patcher_class, "__enter__", _observe(patcher_class.__enter__, _watch_mock_target)),
        (pytest.MonkeyPatch, "setattr", _observe(pytest.MonkeyPatch.setattr, _watch_monkeypatch_target)),
        (pytest.MonkeyPatch, "delattr", _observe(pytest.MonkeyPatch.delattr, _watch_monkeypatch_target)),
        (inspect, "getsourcelines", _forward_source_lines(inspect.getsourcelines)),
    )
    with ExitStack() as stack:
        stack.callback(_watched_attributes.clear)
        for owner, name, value in replacements:
            stack.enter_context(replace_attribute(owner, name, (value,)))
        yield
