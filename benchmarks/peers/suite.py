"""Our own checks of `logreg`, rewritten as one plain module that any grader can import.

So the peers make the same calls, on the same inputs and with the same tolerances, by construction.
"""

import ast
import compileall
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmarks.measure import BenchmarkError
from benchmarks.peers.peer import Suite
from grader import Grader
from grader.config import Assignment
from grader.execution.check_selection import Check
from grader.execution.fixtures import CheckRun

if TYPE_CHECKING:
    from grader.grading.context import GradingContext

# The trainer stays numpy's: scikit-learn has no plain gradient descent, and would only be slower in it.
_SKLEARN_ORACLE = """\
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from numpy_oracle import compute_gradient, gradient_descent_logistic, sigmoid, sigmoid_derivative


def predict_proba(X, w):
    model = LogisticRegression()
    model.coef_, model.intercept_, model.classes_ = np.array([w]), np.zeros(1), np.array([0, 1])
    return model.predict_proba(X)[:, 1]


def predict(X, w, threshold=0.5):
    return (predict_proba(X, w) > threshold).astype(int)


def compute_loss(X, y, w):
    return log_loss(y, predict_proba(X, w), labels=[0, 1])
"""


def write_suite(assignment: Assignment, directory: Path) -> Suite:
    """Write the modules `checks` (with CHECKS, by id), `numpy_oracle` and `sklearn_oracle`."""
    with Grader(assignment, jobs=1, trusted=True) as grader:
        seeded_checks = grader.run(_list_seeded_checks)
    paths = sorted(assignment.checks_directory.glob("*.py"), key=lambda path: path.name.startswith("test_"))
    excluded_modules = {"pytest", "grader.checks", *(path.stem for path in paths)}
    lines = [Path(__file__).with_name("support.py").read_text()]
    cases: dict[str, Iterator[dict[str, object]]] = {}
    for path in paths:
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test_"):
                node.name = f"{path.stem}__{node.name}"
                cases[node.name], node.decorator_list = iter(_list_cases(node)), []
            if _get_imported_module(node) not in excluded_modules:
                lines.append(ast.unparse(node))
    lines.append("CHECKS = {}")
    for check, seed in seeded_checks:
        function = check.id.partition("[")[0].replace(".py::", "__")
        fields = (
            f"{function}, {next(cases[function])}, {seed}, {check.tolerances.rtol}, {check.tolerances.atol}"
        )
        lines.append(f"CHECKS[{check.id!r}] = Check({fields})")
    (directory / "checks.py").write_text("\n".join(lines) + "\n")
    (directory / "sklearn_oracle.py").write_text(_SKLEARN_ORACLE)
    shutil.copy(assignment.reference, directory / "numpy_oracle.py")
    compileall.compile_dir(directory, quiet=1)
    return Suite(directory, [check for check, _ in seeded_checks])


def _get_imported_module(node: ast.stmt) -> str | None:
    if isinstance(node, ast.Import):
        return node.names[0].name
    return node.module if isinstance(node, ast.ImportFrom) else None


def _list_cases(function: ast.FunctionDef) -> list[dict[str, object]]:
    match function.decorator_list:
        case []:
            return [{}]
        case [ast.Call(func=ast.Attribute(attr="parametrize"), args=[ast.Tuple() as names, values])]:
            return [dict(zip(ast.literal_eval(names), row, strict=True)) for row in ast.literal_eval(values)]
    raise BenchmarkError(f"{function.name} may have only one `parametrize`, with a tuple of names.")


def _list_seeded_checks(context: GradingContext) -> list[tuple[Check, int]]:
    checks = [check for checks in context.suite.questions.values() for check in checks]
    no_student: Any = None
    return [
        (c, CheckRun(c, no_student, None, context.assignment.seed, Path()).derive_seed("inputs"))
        for c in checks
    ]
