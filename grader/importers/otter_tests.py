"""otter-grader's test cases, from a master notebook's cells or from test files, and their checks."""

import ast
import doctest
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from grader.importers.check_files import CheckFiles
from grader.importers.draft import DraftQuestion, SourceError
from grader.importers.notebook_files import Cell
from grader.importers.notebook_scope import NotebookScope, SourceCell, find_bound_names, find_read_names
from grader.models.text import decode_text

_CONFIG = re.compile(
    r"""\A(?:.\s*=\s*)?"+\s*#\s*BEGIN\s*TEST\s*CONFIG.*\n((?s:.*?))^"+;?\s*#\s*END\s*TEST\s*CONFIG.*\n?""",
    re.IGNORECASE | re.MULTILINE,
)
_CASE_KEYS = ("name", "points", "hidden", "success_message", "failure_message")


@dataclass
class OtterCase:
    code: str  # The body of the check.
    analyzed_code: str  # Python that reads the same names from the notebook.
    name: str | None = None
    points: float | None = None
    hidden: bool = False
    success_message: str | None = None
    failure_message: str | None = None


@dataclass
class OtterQuestion:
    name: str
    points: Any = None  # A number, one for each case, or `{each: number}`.
    all_or_nothing: bool = False
    manual: bool = False
    cases: list[OtterCase] = field(default_factory=list)
    position: SourceCell = field(default_factory=lambda: SourceCell("", "", is_test=True))

    def resolve_points(self) -> list[float]:
        """Return the points of each case. Cases without points share what the question has left."""
        total: Any = self.points
        case_points = [case.points for case in self.cases]
        if isinstance(total, dict):
            total = total.get("each", 1) * len(case_points)
        elif isinstance(total, list):
            if len(total) != len(case_points):
                raise SourceError(
                    f"'{self.name}' lists {len(total)} points for {len(case_points)} test cases."
                )
            case_points, total = total, None
        if not all(value is None or isinstance(value, int | float) for value in (total, *case_points)):
            raise SourceError(f"The points of '{self.name}' are not numbers.")
        assigned = sum(value or 0 for value in case_points)
        if total is not None and assigned > total + 1e-9:
            raise SourceError(f"The test cases of '{self.name}' have {assigned} points, of {total} allowed.")
        remaining = (0 if assigned else 1) if total is None else max(total - assigned, 0)
        return [remaining / case_points.count(None) if value is None else value for value in case_points]


def parse_yaml_mapping(text: str, location: str) -> dict[str, Any]:
    try:
        mapping = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise SourceError(f"{location}: the configuration is not valid YAML: {error}") from None
    if not isinstance(mapping, dict):
        raise SourceError(f"{location}: the configuration must be lines of `key: value`.")
    return mapping


def read_test_cell(cell: Cell, location: str, *, is_doctest: bool) -> OtterCase:
    """Convert a cell between BEGIN TESTS and END TESTS. A doctest expects the cell's saved output."""
    source = cell["source"]
    settings: dict[str, Any] = {"hidden": bool(re.match(r"[ \t]*#.*\bhidden\b", source, re.IGNORECASE))}
    if config := _CONFIG.match(source):
        settings |= parse_yaml_mapping(config[1], location)
        source = source[config.end() :]
    settings = {key: settings[key] for key in _CASE_KEYS[1:] if key in settings}
    statements = _parse_python(source, location)
    if not is_doctest:
        if not statements or not isinstance(statements[0], ast.FunctionDef) or len(statements) > 2:
            raise SourceError(f"{location}: an exception-based test is one function and at most one call.")
        return _create_function_case(statements[0], [], settings)
    examples = [">>> " + ast.unparse(node).replace("\n", "\n... ") for node in statements]
    output = "".join(
        "".join(entry.get("text", "")) + "".join(entry.get("data", {}).get("text/plain", ""))
        for entry in cell.get("outputs", ())
    )
    # otter ends the expected output at its first blank line, so its own solution fails such a test.
    output = re.sub(r"(?m)^[ \t]*\n", "<BLANKLINE>\n", output)
    return _create_doctest_case("\n".join([*examples, output]), settings, location)


def read_test_file(name: str, content: bytes) -> OtterQuestion:
    """Convert a file of an autograder zip's tests/, in OK format or exception-based."""
    statements = _parse_python(decode_text(content), name)
    values = {
        target.id: node.value
        for node in statements
        if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name)
    }
    if "test" in values and "name" not in values:
        return read_ok_test(_evaluate_literal(values["test"], name), name)
    keys = [key for key in ("name", "points", "all_or_nothing") if key in values]
    if "name" not in keys:
        raise SourceError(f"{name} defines neither `test` nor `name`, so it is not an otter test file.")
    question = OtterQuestion(**{key: _evaluate_literal(values[key], name) for key in keys})
    helpers: list[ast.stmt] = []
    functions: dict[str, tuple[ast.FunctionDef, dict[str, Any]]] = {}
    for node in statements:
        match node:
            case ast.FunctionDef(decorator_list=[ast.Call() as call, *others]) if "test_case" in ast.unparse(
                call.func
            ):
                arguments = dict(zip(_CASE_KEYS, call.args, strict=False))
                arguments |= {str(keyword.arg): keyword.value for keyword in call.keywords}
                node.decorator_list = others
                functions[node.name] = node, {k: _evaluate_literal(v, name) for k, v in arguments.items()}
            case _ if "test_case" in find_read_names([node]):
                raise SourceError(f"{name}:{node.lineno}: use `test_case` only as a function's decorator.")
            case _ if not re.match(r"(?:from|import) otter\b", ast.unparse(node)):
                helpers.append(node)
    question.cases = [_create_function_case(node, helpers, settings) for node, settings in functions.values()]
    return question


def read_ok_test(test: Any, location: str) -> OtterQuestion:
    try:
        question = OtterQuestion(test["name"], test.get("points"), test.get("all_or_nothing", False))
        (suite,) = test["suites"]
        if suite.get("type", "doctest") != "doctest" or suite.get("setup") or suite.get("teardown"):
            raise ValueError("it has a setup, a teardown or another type")
        for case in suite["cases"]:
            settings = {"hidden": True} | {key: case[key] for key in _CASE_KEYS if key in case}
            question.cases.append(_create_doctest_case(textwrap.dedent(case["code"]), settings, location))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise SourceError(
            f"{location}: otter's OK format needs a name and one doctest suite: {error}"
        ) from None
    return question


def _parse_python(source: str, location: str) -> list[ast.stmt]:
    try:
        return ast.parse(source).body
    except SyntaxError as error:
        raise SourceError(f"{location}, line {error.lineno}: {error.msg}") from None


def _evaluate_literal(node: ast.expr, location: str) -> Any:
    try:
        return ast.literal_eval(node)
    except ValueError, TypeError:
        raise SourceError(f"{location}:{node.lineno}: write this value as a literal.") from None


def _create_doctest_case(text: str, settings: dict[str, Any], location: str) -> OtterCase:
    text = text.strip("\n")
    try:
        examples = doctest.DocTestParser().get_examples(text)
    except ValueError as error:
        raise SourceError(f"{location}: {error}") from None
    indented = textwrap.indent(text, "    ")
    quotes = next((quotes for quotes in ('"""', "'''") if quotes not in text), None)
    literal = f"r{quotes}\n{indented}\n    {quotes}" if quotes and "\t" not in text else repr(text)
    return OtterCase(
        f"assert_doctest({literal})", "".join(example.source for example in examples), **settings
    )


def _create_function_case(
    function: ast.FunctionDef, helpers: Sequence[ast.stmt], settings: dict[str, Any]
) -> OtterCase:
    """Return a case that calls `function` with the notebook's variables of its parameters' names."""
    statements: list[ast.stmt] = [function]
    for helper in reversed(helpers):
        bound = set(find_bound_names([helper]))
        if not bound or "*" in bound or bound & find_read_names(statements):
            statements.insert(0, helper)
    parameters = [argument.arg for argument in (*function.args.args, *function.args.kwonlyargs)]
    code = "\n".join([*map(ast.unparse, statements), f"call_with_variables({function.name})"])
    return OtterCase(code, f"[{', '.join(parameters)}]", **settings)


def convert_question(source: OtterQuestion, scope: NotebookScope, check_files: CheckFiles) -> DraftQuestion:
    points = source.resolve_points()
    question = DraftQuestion(source.name, round(sum(points), 6))
    if source.all_or_nothing:
        question.options["credit"] = "all_or_nothing"
    is_uniform = source.all_or_nothing or len(set(points)) == 1
    functions: set[str] = set()
    for number, (case, weight) in enumerate(zip(source.cases, points, strict=True), 1):
        test_scope = scope.analyze_test(source.position, case.analyzed_code)
        functions.update(test_scope.functions)
        options = {
            "shadowed_builtins": test_scope.shadowed_builtins,
            "success_message": case.success_message and str(case.success_message),
            "failure_message": case.failure_message and str(case.failure_message),
        }
        question.checks.append(
            check_files.add_check(
                f"{source.name}_{number}",
                source.name,
                case.name or f"{source.name} - {number}",
                [*test_scope.preamble, case.code],
                options,
                public=not case.hidden,
                weight=1.0 if is_uniform else weight,
            )
        )
    if functions:
        question.options["names"] = sorted(functions)
    return question
