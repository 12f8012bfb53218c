"""The edit generators accept any Python, and no description of an edit quotes its replacement."""

import inspect
import statistics
import textwrap

import pytest

from grader.diagnosis.repair.expression_edits import EditContext, generate_expression_edits
from grader.diagnosis.repair.function_text import FunctionText
from grader.diagnosis.repair.reference_edits import generate_insertions, generate_replacements
from grader.diagnosis.repair.reference_fragments import ReferenceFunction, map_fragments
from grader.diagnosis.repair.statement_edits import generate_statement_edits

FUNCTIONS = [statistics.median, statistics.mode, statistics.covariance, textwrap.indent, inspect.getblock]


@pytest.mark.parametrize("is_numerical", [False, True])
@pytest.mark.parametrize("original", FUNCTIONS)
def test_descriptions_quote_only_the_function_itself(original, is_numerical):
    function = FunctionText("\n" + inspect.getsource(original))
    reference = FunctionText(
        "\ndef f(a, b):\n    if not a:\n        return ()\n    return secret(a) + 0.731 * b\n"
    )
    context = EditContext(is_numerical, ("helper",), ["secret_attribute"], [0.731])
    fragments = map_fragments(function, ReferenceFunction(reference, {}), ["helper"])
    edits = [*generate_statement_edits(function, context), *generate_insertions(function, fragments)]
    for line in function.statements_by_line:
        edits += generate_expression_edits(function, line, context)
        edits += generate_replacements(function, line, fragments, ["helper"])
    assert any("secret" in edit.replacement for edit in edits)
    assert not any("secret" in edit.description or "0.731" in edit.description for edit in edits)
    assert all(2 <= edit.line < len(function.lines) for edit in edits)


def test_a_description_that_quotes_an_earlier_edit_is_redacted():
    function = FunctionText("\ndef f(a, b):\n    return a  +  b < 1\n")
    assert function.redact_description("`a + b` is wrong") == "`a + b` is wrong"
    assert "secret" not in function.redact_description("the comparison of `secret(a)` with `1` is wrong")


def test_no_edit_blames_a_variable_for_its_condition_or_an_entry_for_its_index():
    function = FunctionText("\ndef f(items, k):\n    while items:\n        k = items[7]\n")
    context = EditContext(False, ())
    conditions = [e for e in generate_expression_edits(function, 3, context) if e.replacement == "k"]
    assert [edit.description for edit in conditions] == [
        "the condition `items` is not the one that is needed"
    ]
    assert "7" not in [edit.replacement for edit in generate_expression_edits(function, 4, context)]
