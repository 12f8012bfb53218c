"""Looks up modules of installed libraries without importing them."""

from importlib.util import find_spec
from pathlib import Path


def is_library_module(name: str) -> bool:
    """Return whether the dotted `name` is an installed package, or a module in one."""
    library, *parts = name.split(".")
    try:
        spec = find_spec(library)
    except ValueError:  # It is loaded and has no spec, as `__main__`.
        return False
    if not (spec and spec.origin and spec.submodule_search_locations):
        return False
    path = Path(spec.origin).parent.joinpath(*parts)
    # On a case-insensitive disk, `exists` would take the class `sympy.Symbol` for a module.
    entries = {entry.name for entry in path.parent.iterdir()} if path.parent.is_dir() else set()
    return f"{path.name}.py" in entries or (path.name in entries and (path / "__init__.py").is_file())
