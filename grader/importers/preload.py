"""Chooses the library modules that the fork server imports once, instead of each submission."""

import ast
from collections.abc import Iterator, Sequence

from grader.importers.draft import Draft
from grader.importers.libraries import is_library_module
from grader.importers.notebook_scope import parse_statements
from grader.models.text import decode_text

# Slow to import, and safe to fork afterwards.
_LIBRARIES = (
    *("PIL", "altair", "astropy", "bokeh", "bs4", "cvxpy", "datascience", "folium", "geopandas", "imageio"),
    *("ipywidgets", "jax", "matplotlib", "networkx", "nltk", "pandas", "plotly", "requests", "scipy"),
    *("seaborn", "skimage", "sklearn", "sqlalchemy", "statsmodels", "sympy", "torch", "torchvision"),
    *("uncertainties", "xarray"),
)


def set_preload(draft: Draft, statements: Sequence[ast.stmt]) -> None:
    """Preload the installed modules that `statements`, or the modules among the data files, use."""
    helpers = (
        content for name, content in draft.files.items() if name.startswith("data/") and name[-3:] == ".py"
    )
    statements = [*statements, *(node for text in helpers for node in parse_statements(decode_text(text)))]
    modules = {name for name in set(_iter_dotted_names(statements)) if name.partition(".")[0] in _LIBRARIES}
    modules = set(filter(is_library_module, modules))
    if preload := sorted(name for name in modules if not any(m.startswith(f"{name}.") for m in modules)):
        draft.options["preload"] = preload


def _iter_dotted_names(statements: Sequence[ast.stmt]) -> Iterator[str]:
    """Yield each imported name, and each attribute of scipy, which imports its subpackages on first use."""
    nodes = [child for statement in statements for child in ast.walk(statement)]
    scipy_aliases = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
            scipy_aliases |= {alias.asname or alias.name for alias in node.names if alias.name == "scipy"}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name(name), attribute) if name in scipy_aliases:
                yield f"scipy.{attribute}"
