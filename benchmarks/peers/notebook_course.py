"""One notebook assignment, as an nbgrader source notebook and as an otter master notebook."""

import json
import random
from collections.abc import Mapping
from textwrap import indent
from typing import Any, NamedTuple

from grader.authoring import cells

NOTEBOOK_NAME = "regression.ipynb"
type Cell = dict[str, Any]


class Exercise(NamedTuple):
    name: str
    parameters: str
    body: str
    mistake: tuple[str, str]  # A replacement in `body`.
    public_test: str
    hidden_test: str
    usage: str  # A cell that students run after their answer.

    def format_function(self, body: str) -> str:
        return f"def {self.name}({self.parameters}):\n{indent(body, '    ')}"


_SETUP = """\
import numpy as np

generator = np.random.default_rng(0)
X = generator.normal(3, 2, size=(200, 3))
y = X @ np.array([1.0, -2.0, 0.5]) + generator.normal(size=200)"""
EXERCISES = (
    Exercise(
        "standardise",
        "X",
        "return (X - X.mean(axis=0)) / X.std(axis=0)",
        ("X.std", "X.var"),
        "standardise(X).shape == X.shape",
        "np.allclose(standardise(X).std(axis=0), 1)",
        "Z = standardise(X)\nprint(Z[:3])",
    ),
    Exercise(
        "mean_squared_error",
        "w, X, y",
        "return np.mean((X @ w - y) ** 2)",
        ("np.mean", "np.sum"),
        "mean_squared_error(np.ones(2), np.eye(2), np.zeros(2)) == 1",
        "np.isclose(mean_squared_error(np.zeros(3), X, y), y @ y / 200)",
        "mean_squared_error(np.zeros(3), X, y)",
    ),
    Exercise(
        "gradient",
        "w, X, y",
        "return 2 * X.T @ (X @ w - y) / len(y)",
        ("2 * ", ""),
        "gradient(np.zeros(3), X, y).shape == (3,)",
        "np.allclose(gradient(np.zeros(3), X, y), -X.T @ y / 100)",
        "gradient(np.zeros(3), X, y)",
    ),
    Exercise(
        "descend",
        "X, y, rate, step_count",
        "w = np.zeros(X.shape[1])\nfor _ in range(step_count):\n    w -= rate * gradient(w, X, y)\nreturn w",
        ("-=", "+="),
        "np.allclose(descend(X, y, 0.01, 0), 0)",
        "np.allclose(weights, np.linalg.lstsq(X, y)[0], atol=1e-3)",
        "weights = descend(X, y, 0.01, 300)\nprint(weights)",
    ),
    Exercise(
        "solve_ridge",
        "X, y, penalty",
        "return np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T @ y)",
        ("+ penalty", "- penalty"),
        "np.allclose(solve_ridge(np.eye(2), np.ones(2), 0), 1)",
        "np.allclose(solve_ridge(np.eye(2), np.ones(2), 3), 0.25)",
        "path = [solve_ridge(X, y, penalty) for penalty in range(20)]",
    ),
    Exercise(
        "r_squared",
        "y, predicted",
        "return 1 - np.sum((y - predicted) ** 2) / np.sum((y - y.mean()) ** 2)",
        ("1 - ", ""),
        "r_squared(y, y) == 1",
        "np.isclose(r_squared(y, np.full(200, y.mean())), 0)",
        "r_squared(y, X @ weights)",
    ),
)


def _create_cell(source: str, kind: str = "code", **metadata: object) -> Cell:
    outputs: Cell = {"execution_count": None, "outputs": []} if kind == "code" else {}
    return {"cell_type": kind, "metadata": metadata, "source": source, **outputs}


def _format_notebook(notebook_cells: list[Cell]) -> str:
    numbered = [cell | {"id": f"cell-{number}"} for number, cell in enumerate(notebook_cells)]
    return json.dumps(json.loads(cells.format_notebook([])) | {"cells": numbered})


def _format_solution(exercise: Exercise, marker: str) -> str:
    return exercise.format_function(f"{marker} BEGIN SOLUTION\n{exercise.body}\n{marker} END SOLUTION")


def format_nbgrader_source() -> str:
    notebook = [_create_cell(_SETUP)]
    flags = {"grade": False, "locked": False, "solution": False, "schema_version": 3}
    for exercise in EXERCISES:
        hidden = f"### BEGIN HIDDEN TESTS\nassert {exercise.hidden_test}\n### END HIDDEN TESTS"
        notebook += [
            _create_cell(
                _format_solution(exercise, "###"),
                nbgrader=flags | {"grade_id": exercise.name, "solution": True},
            ),
            _create_cell(exercise.usage),
            _create_cell(
                f"assert {exercise.public_test}\n{hidden}",
                nbgrader=flags | {"grade_id": f"test_{exercise.name}", "grade": True, "points": 2},
            ),
        ]
    return _format_notebook(notebook)


def format_otter_master() -> str:
    notebook = [_create_cell("# ASSIGNMENT CONFIG\nexport_cell: false\ngenerate: true", "raw")]
    notebook.append(_create_cell(_SETUP))
    for exercise in EXERCISES:
        notebook += [
            _create_cell(f"# BEGIN QUESTION\nname: {exercise.name}\npoints: 2", "raw"),
            _create_cell(_format_solution(exercise, "#")),
            _create_cell(exercise.usage),
            _create_cell("# BEGIN TESTS", "raw"),
            _create_cell(f"assert {exercise.public_test}"),
            _create_cell(f"# HIDDEN\nassert {exercise.hidden_test}"),
            _create_cell("# END TESTS", "raw"),
            _create_cell("# END QUESTION", "raw"),
        ]
    return _format_notebook(notebook)


def generate_submissions(released: str, count: int, seed: int) -> Mapping[str, str]:
    """Return `count` distinct completions of the notebook `released`. Every second one has a mistake."""
    generator, submissions = random.Random(seed), {}
    for index in range(count):
        notebook, faulty = json.loads(released), generator.choice(EXERCISES) if index % 2 else None
        for exercise in EXERCISES:
            body = exercise.body.replace(*exercise.mistake) if exercise is faulty else exercise.body
            (cell,) = (c for c in notebook["cells"] if f"def {exercise.name}(" in "".join(c["source"]))
            cell["source"] = exercise.format_function(f'"""Sample {index}."""\n{body}')
        submissions[f"sample{index:04}"] = json.dumps(notebook)
    return submissions
