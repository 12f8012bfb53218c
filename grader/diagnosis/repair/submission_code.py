"""The parts of a submission that the search may edit for one question, and the edits of each."""

import ast
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from grader.diagnosis.repair.expression_edits import EditContext, generate_expression_edits
from grader.diagnosis.repair.function_text import PARSE_ERRORS, AppliedEdit, Edit, FunctionText
from grader.diagnosis.repair.patch import EditableCode
from grader.diagnosis.repair.reference_code import ReferenceCode, get_numbers
from grader.diagnosis.repair.reference_edits import (
    generate_insertions,
    generate_item_replacements,
    generate_replacements,
)
from grader.diagnosis.repair.reference_fragments import MappedFragment, ReferenceFunction, map_fragments
from grader.diagnosis.repair.statement_edits import generate_statement_edits
from grader.diagnosis.repair.top_level import (
    TopLevelStatement,
    drop_provided_statements,
    join_statements,
    select_statements,
)
from grader.execution.call_log import is_name_or_member
from grader.loader.statements import get_code_filename
from grader.models.result import Location, Source
from grader.rpc.candidates import TOP_LEVEL, FunctionInfo

# Off an edit's cost: one fault in shared code explains more than one in each caller.
_SHARED_CODE_DISCOUNT = 0.6
_REPEATED_EDIT_DISCOUNT = 2.0  # For an edit that repaired an earlier question. Students repeat a fault.
_PASSED_CODE_PENALTY = 1.5  # For a function that a passed question uses.


class SubmissionCode:
    def __init__(
        self,
        sources: Sequence[Source],
        statements: Sequence[TopLevelStatement],
        reference: ReferenceCode,
        question_names: Collection[str],
        graded_names: Collection[str],
        shared_names: Collection[str],
        *,
        passed_names: Collection[str],
        earlier_edits: Iterable[AppliedEdit],
        edits_only_shared: bool,
    ) -> None:
        """`question_names` are those that the question grades, of the assignment's `graded_names`.

        `shared_names` are the top-level names on which both it and a later failed question depend, and
        `passed_names` those on which a passed question does. `earlier_edits` repaired other questions.
        """
        self.sources, self.filenames = sources, [get_code_filename(source) for source in sources]
        self.functions: list[FunctionInfo] = []  # As the sandbox lists them.
        self.is_numerical = True
        self.reference_is_random = reference.is_random
        self._reference, self._question_names, self._graded_names = reference, question_names, graded_names
        self._shared_names, self._edits_only_shared = shared_names, edits_only_shared
        self._passed_names = passed_names
        self._earlier_keys = {item.function.get_edit_key(item.edit) for item in earlier_edits}
        self._global_names = tuple(
            sorted({name for statement in statements for name in statement.written_names})
        )
        self._top_names = {name.partition(".")[0] for name in question_names}
        self._other_names = {name for name in graded_names if "." not in name} - self._top_names
        function_names = [
            s.node.name for s in statements if isinstance(s.node, ast.FunctionDef | ast.ClassDef)
        ]
        self.helper_names = set(function_names).difference(graded_names)
        selected = select_statements(statements, self._top_names, self._other_names)
        retained = drop_provided_statements(selected, reference.provided_statements, function_names)
        self._top_level_statements = [item for item in retained for _ in item.lines]  # By line.
        self._code: dict[int, EditableCode | None] = {TOP_LEVEL: _build_top_level_code(retained)}
        self._edits: dict[tuple[FunctionText, int], list[Edit]] = {}
        self._edit_inputs: dict[FunctionText, tuple[EditContext, list[MappedFragment]]] = {}

    def get_code(self, index: int) -> EditableCode | None:
        """Return the function with `index`, or None if it cannot be parsed or is only a placeholder."""
        if index not in self._code and 0 <= index < len(self.functions):
            info, self._code[index] = self.functions[index], None
            if (
                info.filename in self.filenames
                and info.first_line > 0
                and info.qualified_name.replace(".", "").isidentifier()
            ):
                source_index = self.filenames.index(info.filename)
                function = FunctionText.extract(
                    self.sources[source_index], info.first_line, info.qualified_name
                )
                if function and not all(map(_is_placeholder, function.body)):
                    origins = [(source_index, info.first_line + n) for n in range(len(function.lines) - 2)]
                    self._code[index] = EditableCode(function, origins)
        return self._code.get(index)

    def get_function(self, index: int, text: str | None = None) -> FunctionText | None:
        """Return function `index` as submitted, or with the edited `text`."""
        code = self.get_code(index)
        if not code or text in (None, code.function.text):
            return code.function if code else None
        try:
            return FunctionText(text or "", is_top_level=index == TOP_LEVEL)
        except PARSE_ERRORS:
            return None

    def needs_statement(self, location: Location) -> bool:
        """Return whether `location` is in one of the top-level statements that the question needs."""
        code = self._code[TOP_LEVEL]
        origins = ((self.sources[index], line) for index, line in (code.origins if code else ()))
        return any((s.file, s.cell, n) == (location.file, location.cell, location.line) for s, n in origins)

    def get_shared_name(self, index: int, line: int) -> str:
        """Return the shared, ungraded helper or variable that `line` of function `index` belongs to."""
        if index == TOP_LEVEL:
            statements = self._top_level_statements
            names = sorted(statements[min(line - 2, len(statements) - 1)].written_names)
        else:
            # A student sees this name, so it is not taken from the sandbox, which has seen hidden inputs.
            function = self.get_function(index)
            class_name = self.functions[index].qualified_name.rpartition(".")[0]
            is_valid = function and (not class_name or class_name in self._shared_names)
            names = [f"{class_name}.{function.definition.name}".lstrip(".")] if function and is_valid else []
        if any(is_name_or_member(name, graded) for name in names for graded in self._graded_names):
            return ""
        return next((name for name in names if name.partition(".")[0] in self._shared_names), "")

    def get_expression_edits(self, index: int, function: FunctionText, line: int) -> list[Edit]:
        """Return the edits inside the statement on `line` of `function`, a version of function `index`."""

        def generate_edits(context: EditContext, fragments: list[MappedFragment]) -> Iterator[Edit]:
            yield from generate_expression_edits(function, line, context)
            yield from generate_replacements(function, line, fragments, self.helper_names)

        return self._get_edits(index, function, line, generate_edits)

    def get_statement_edits(self, index: int, function: FunctionText) -> list[Edit]:
        """Return the edits that move, delete or insert statements of `function`."""

        def generate_edits(context: EditContext, fragments: list[MappedFragment]) -> Iterator[Edit]:
            yield from generate_statement_edits(function, context)
            yield from generate_insertions(function, fragments)

        return self._get_edits(index, function, 0, generate_edits)

    def _get_edits(
        self,
        index: int,
        function: FunctionText,
        line: int,
        generate_edits: Callable[[EditContext, list[MappedFragment]], Iterator[Edit]],
    ) -> list[Edit]:
        if (function, line) in self._edits:
            return self._edits[function, line]
        edits = self._edits[function, line] = []
        is_shared = cache(
            lambda edit_line: bool(self._shared_names and self.get_shared_name(index, edit_line))
        )
        if self._edits_only_shared and index != TOP_LEVEL and not is_shared(0):
            return edits
        is_passed = index != TOP_LEVEL and self.functions[index].qualified_name in self._passed_names
        with suppress(Exception):  # Unusual code must not hold a mark.
            for edit in generate_edits(*self._get_edit_inputs(index, function)):
                penalty = _PASSED_CODE_PENALTY * is_passed
                if is_shared(edit.line if index == TOP_LEVEL else 0):
                    penalty -= _SHARED_CODE_DISCOUNT
                elif self._edits_only_shared:
                    continue
                if self._earlier_keys and function.get_edit_key(edit) in self._earlier_keys:
                    penalty -= _REPEATED_EDIT_DISCOUNT
                edits.append(edit._replace(cost=edit.cost + penalty) if penalty else edit)
        return edits

    def get_graded_counterpart(self, index: int) -> FunctionText | None:
        """Return the reference's version of function `index`, if the question grades that."""
        name = self.functions[index].qualified_name if index != TOP_LEVEL else ""
        is_graded = any(is_name_or_member(name, question_name) for question_name in self._question_names)
        counterparts = self._reference.get_functions(name, ()) if is_graded else []
        return counterparts[0].function if counterparts else None

    def get_item_replacements(self, index: int, function: FunctionText) -> list[Edit]:
        """Return the edits that replace an item of a graded function's returned tuple by the reference's."""
        if self._edits_only_shared or not self.get_graded_counterpart(index):
            return []
        fragments = self._get_edit_inputs(index, function)[1]
        return list(generate_item_replacements(function, fragments, self.helper_names))

    def _get_counterparts(self, index: int) -> list[ReferenceFunction]:
        """Return the parts of the reference that may do the job of function `index`."""
        if index == TOP_LEVEL:
            return self._reference.get_top_level(self._top_names, self._other_names)
        return self._reference.get_functions(self.functions[index].qualified_name, self._question_names)

    def _get_edit_inputs(
        self, index: int, function: FunctionText
    ) -> tuple[EditContext, list[MappedFragment]]:
        if function not in self._edit_inputs:
            counterparts, names = self._get_counterparts(index), self._global_names
            self._edit_inputs[function] = (
                EditContext(
                    self.is_numerical, names, self._reference.attribute_names, get_numbers(counterparts)
                ),
                [fragment for item in counterparts for fragment in map_fragments(function, item, names)],
            )
        return self._edit_inputs[function]


def _build_top_level_code(statements: Sequence[TopLevelStatement]) -> EditableCode | None:
    origins = [(s.source_index, s.node.lineno + n) for s in statements for n in range(len(s.lines))]
    try:
        return EditableCode(join_statements(statements), origins)
    except PARSE_ERRORS:
        return None


def _is_placeholder(statement: ast.stmt) -> bool:
    match statement:
        case (
            ast.Pass()
            | ast.Raise()
            | ast.Expr(value=ast.Constant())
            | ast.Return(value=None | ast.Constant())
        ):
            return True
    return False
