"""Drafts an assignment from its solution."""

import ast
import importlib.util
import keyword
import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from grader.authoring.cells import has_cells
from grader.authoring.input_inference import InferredInputs, infer_inputs
from grader.authoring.new_course import format_yaml_scalar
from grader.authoring.schema import MODELINE, write_schema
from grader.authoring.source import FunctionNode, Solution, iter_assigned_names, list_required_parameters
from grader.authoring.starter import write_starter
from grader.config import Course
from grader.models.errors import GraderError

_EXAMPLE_SOLUTION = '''\
"""Replace this example with your model solution."""

import numpy as np


def column_means(X: np.ndarray) -> np.ndarray:
    """Return the mean of each column of X, which has shape (n, d)."""
    return X.mean(axis=0)
'''
_VALUE_CHECK_TEMPLATE = '''\
def test_{name}(student, reference, assert_close):
    """`{name}` is right."""
    assert_close(student.{name}{call}, reference.{name}{call})
'''
_FIGURE_CHECK_TEMPLATE = '''\
from grader.checks import figure_data


def get_plotted_data(figure):
    """Return what must agree, which leaves colours, sizes and wording to the student."""
    axes = figure_data(figure)["axes"]
    return {{
        "points": tuple(part["points"] for ax in axes for part in ax["lines"] + ax["scatters"]),
        "bars": tuple(bar["height"] for ax in axes for bar in ax["bars"]),
    }}


def test_{name}(student, reference, assert_close):
    """`{name}` shows the right data."""
    assert_close(get_plotted_data(student.{name}), get_plotted_data(reference.{name}))
'''
_UNFINISHED_CHECK_TEMPLATE = '''\
def use(solution, X):
    """{advice}, and return the numbers to compare."""
    raise NotImplementedError("write `use` in checks/test_{name}.py; start from solution.{name}()")


def test_{name}(student, reference, rng, assert_close):
    """`{name}` behaves like the model solution."""
    X = rng.normal(size=(20, 3))
    assert_close(use(student, X), use(reference, X))
'''


class Draft(NamedTuple):
    files: list[Path]
    incomplete_questions: list[str]  # Questions that cannot run until the instructor gives them inputs.


def new_assignment(course: Course, id: str, source: Path | None = None) -> Draft:
    """Write the reference, rubric, task, checks and starter for `id`, overwriting none, and regenerate the
    schema.
    """
    validate_id(id)
    directory, reference = course.root / "assignments" / id, course.root / "reference" / f"{id}.py"
    if directory.exists():
        raise GraderError(f"assignments/{id} already exists. To renew its starter: grader new {id} --starter")
    if source and source.suffix.lower() == ".ipynb":
        raise GraderError("A solution is a .py file. Save the notebook with `jupytext --to py:percent`.")
    has_reference = reference.exists()
    if source and has_reference and not source.samefile(reference):
        raise GraderError(
            f"reference/{id}.py already exists. Leave out --from to use it, or choose another id."
        )
    if existing_templates := list((course.root / "student_template").glob(f"{id}.*")):
        raise GraderError(
            f"student_template/{existing_templates[0].name} already exists. Move it, or choose another id."
        )
    with tempfile.TemporaryDirectory() as temporary_directory:
        solution_copy = Path(temporary_directory, reference.name)
        solution_copy.write_text(_EXAMPLE_SOLUTION, encoding="utf-8")
        solution = Solution(source or (reference if has_reference else solution_copy))
        solution_copy.write_text(solution.text, encoding="utf-8")
        texts, incomplete_questions = _draft_files(id, solution, solution_copy)
    files = {} if has_reference else {reference: solution.text}
    files |= {directory / name: text for name, text in texts.items()}
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    write_schema(course.root)
    return Draft([*files, write_starter(course.assignment(id))], incomplete_questions)


def validate_id(id: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", id) or keyword.iskeyword(id):
        raise GraderError(f"'{id}' cannot name a Python module. Use letters, digits and _, as in hw_1.")
    if id in sys.stdlib_module_names or id in ("numpy", "scipy", "pandas", "sklearn", "grader", "check"):
        raise GraderError(f"A file named {id}.py would hide another module. Choose an id such as my_{id}.")


def _draft_files(id: str, solution: Solution, path: Path) -> tuple[dict[str, str], list[str]]:
    """Return the assignment's files by name, and the questions that do not run yet."""
    definitions = _find_gradable_definitions(solution)
    written_ids = re.findall(r"(?m)^# \*\*Answer \(([^)]+)\):\*\*", solution.text)
    if not definitions:
        raise GraderError(f"{solution.label} has no public function, class or marked variable to grade.")
    functions = [name for name, node in definitions.items() if isinstance(node, FunctionNode)]
    inferred_inputs = infer_inputs(
        path, [name for name in functions if not _takes_a_function(name, solution)]
    )
    title = (ast.get_docstring(solution.tree) or id).split("\n")[0].rstrip(".")
    rubric = [f"{MODELINE}title: {format_yaml_scalar(title)}"]
    rubric += [f"submission: {id}.ipynb"] if has_cells(solution.text) else []
    rubric += [f"preload: [{', '.join(modules)}]"] if (modules := _find_slow_imports(solution)) else []
    rubric += ["tolerance: {rtol: 1e-4, atol: 1e-6}", "questions:"]
    files, incomplete_questions, task = {}, [], [f"# {title}"]
    base_points, remainder = divmod(100, len(definitions) + len(written_ids))
    for index, name in enumerate([*definitions, *written_ids]):
        rubric += [f"  {format_yaml_scalar(name)}:", f"    points: {base_points + (index < remainder) or 1}"]
        node, inferred = definitions.get(name), inferred_inputs.get(name)
        if node is None:
            rubric.append("    written: true")
            continue
        is_incomplete = isinstance(node, FunctionNode | ast.ClassDef) and not inferred
        if inferred and inferred.arguments:
            rubric += _format_inputs(inferred)
        else:
            check = (
                _UNFINISHED_CHECK_TEMPLATE
                if is_incomplete
                else _FIGURE_CHECK_TEMPLATE
                if _is_figure(node)
                else _VALUE_CHECK_TEMPLATE
            )
            advice = "Pass it a lambda" if name in functions else "Make the object, call its methods"
            files[f"checks/test_{name}.py"] = check.format(
                name=name, call="()" * bool(inferred), advice=advice
            )
            rubric += [f"    checks: test_{name}.py", *[f"    figure: {name}"] * _is_figure(node)]
        if is_incomplete or (inferred and not inferred.is_runnable):
            incomplete_questions.append(name)
        summary = ast.get_docstring(node) if isinstance(node, FunctionNode | ast.ClassDef) else None
        task += [f"## `{name}`", summary or "Say what is asked for, and every convention that a check uses."]
    return {
        "rubric.yaml": "\n".join(rubric) + "\n",
        "README.md": "\n\n".join(task) + "\n",
        **files,
    }, incomplete_questions


def _format_inputs(inferred: InferredInputs) -> list[str]:
    comment = (
        "A guess: give it the inputs that you mean."
        if inferred.is_runnable
        else "The solution fails on these."
    )
    arguments = [f"        {name}: {text}" for name, text in inferred.arguments.items()]
    return ["    inputs:", f"      arguments:  # {comment}", *arguments]


def _find_gradable_definitions(solution: Solution) -> dict[str, ast.stmt]:
    """Return the public functions and classes that students write, and the variables that are marked."""
    definitions: dict[str, ast.stmt] = {}
    for node in solution.tree.body:
        if solution.contains_solution_line(node):
            if isinstance(node, FunctionNode | ast.ClassDef):
                definitions[node.name] = node
            elif solution.blocks and isinstance(node, ast.Assign | ast.AnnAssign):
                # Of `fig, ax = plt.subplots()`, the figure is the answer.
                definitions |= dict.fromkeys(
                    list(iter_assigned_names([node]))[: 1 if _is_figure(node) else None], node
                )
    return {name: node for name, node in definitions.items() if not name.startswith("_") and name != "main"}


def _is_figure(node: ast.stmt) -> bool:
    value = getattr(node, "value", None)
    return isinstance(value, ast.Call) and ast.unparse(value.func).endswith((".subplots", ".figure"))


def _takes_a_function(name: str, solution: Solution) -> bool:
    """`inputs` cannot describe a parameter that is called, here or by another function under that name."""

    def get_required_parameters(function: FunctionNode) -> set[str]:
        return {parameter.arg for parameter in list_required_parameters(function)}

    called_parameters = {
        node.func.id
        for function in solution.functions.values()
        for node in ast.walk(function)
        if isinstance(node, ast.Call)
        and isinstance(node.func, ast.Name)
        and node.func.id in get_required_parameters(function)
    }
    return bool(get_required_parameters(solution.functions[name]) & called_parameters)


def _find_slow_imports(solution: Solution) -> list[str]:
    modules = []
    for node in solution.tree.body:
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.append(node.module)
    return [
        module
        for module in dict.fromkeys(modules)
        if (top_level_name := module.partition(".")[0]) not in (*sys.stdlib_module_names, "numpy")
        and importlib.util.find_spec(top_level_name)
    ]
