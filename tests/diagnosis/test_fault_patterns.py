"""A function that two edits cannot repair still gets one named fault, and only a true one."""

import textwrap

import pytest

from grader.grading.scoring import redact_hidden_results
from tests.result_helpers import get_finding_codes, get_question

RUBRIC = """
    title: Patterns
    limits: {cpu_seconds: 0.2}
    questions:
      deduplicate: {points: 1, checks: test_deduplicate}
      train: {points: 1, checks: test_train}
"""
CHECKS = """
    import pytest

    @pytest.mark.parametrize("items", [[7, 7, 7, 7, 2, 9], [5, 1, 5, 1, 8, 3], [], [3, 4, 6, 1, 3]])
    def test_deduplicate(student, reference, items):
        assert student.deduplicate(list(items)) == reference.deduplicate(list(items))

    @pytest.mark.parametrize("row_count", [6, 9])
    def test_train(student, reference, rng, assert_close, row_count):
        arguments = rng.normal(size=(row_count, 3)), rng.normal(size=row_count), rng.normal(size=3), 3, 0.1
        assert_close(student.train(*arguments), reference.train(*arguments))
"""
REFERENCE = """\
import numpy as np
def train(X, y, w, step_count, rate):
    for _ in range(step_count):
        w = w - rate * X.T @ (X @ w - y) / len(y)
    return w, np.mean((X @ w - y) ** 2)
def deduplicate(items):
    unique_items = []
    for item in items:
        if item not in unique_items:
            unique_items.append(item)
    return unique_items
"""
# It keeps any two edits from repairing the function.
OTHER_FAULTS = "\nfor _ in range(2):\n  items = items + [0]\nitems = items + [1]\nitems = items + [2]\n"


@pytest.fixture(scope="module")
def grade(homework):
    return homework(RUBRIC, CHECKS, REFERENCE)


def grade_deduplicate(grade, body, *, has_other_faults=True):
    """Grade a file whose line 2 is the first line of `body`."""
    body = textwrap.indent(body + OTHER_FAULTS * has_other_faults + "\nreturn items", "  ")
    source = f"def deduplicate(items):\n{body}\n{REFERENCE.partition('def deduplicate')[0]}"
    return get_question(grade(source), "deduplicate")


def list_located_faults(question):
    return [(f.code, f.location.line) for f in question.findings if f.kind == "mistake" and f.location]


@pytest.mark.parametrize(
    ("body", "code", "line"),
    [
        ("backwards = items.reverse()\nfor item in backwards:\n  pass", "in_place_result_used", 2),
        ("backwards = items.copy\nbackwards.clear()", "method_not_called", 2),
        ("for index in len(items):\n  pass", "loop_over_number", 2),
        ("seen = []\nfor item in items:\n  seen += item", "extended_by_item", 4),
        ("first, second = sorted(items)", "wrong_unpacking", 2),
        ("for item in items:\n  last = items[item]", "item_used_as_index", 3),
        ("for i in range(len(items)):\n  last = items[i + 1]", "index_past_end", 3),
        ("for i in range(len(items)):\n  if items[i]:\n    items.pop(i)", "stale_length", 4),
        ("first = items[0]", "empty_sequence", 2),
        ("weights = train(items)", "wrong_arguments", 2),
        ("for item in items:\n  if item:\n    break\n  else:\n    break", "loop_exits_early", 2),
        ("for item in items:\n  items.remove(item)", "changed_during_loop", 3),
    ],
)
def test_a_fault_is_named_without_a_patch(grade, body, code, line):
    question = grade_deduplicate(grade, body)
    assert (list_located_faults(question), question.patch) == ([(code, line)], "")


@pytest.mark.parametrize(
    "body",
    [
        "for item in items:\n  if item == 1:\n    items.remove(item)\n    break",  # Nothing is skipped.
        "for item in items:\n  if item > 4:\n    continue\n  break",  # It has a second iteration.
        "rows = dict.fromkeys(items, [])\nfor key in rows:\n  first = rows[key][0]",  # `key` is no index.
        "for i in range(len(items)):\n  last = items[i]\n  del items[i]\n  items = items[1:] + [last]",
        "weights = train(items, items, items, '3', 0.1)",  # The TypeError comes from inside `train`.
        "tree = None\ntree = tree.insert(0, 1)",  # The None is not the method's result.
    ],
)
def test_similar_code_without_the_fault_is_not_accused(grade, body):
    assert list_located_faults(grade_deduplicate(grade, body)) == []


def test_right_items_in_another_order(grade):
    question = grade_deduplicate(grade, "items = sorted(set(items))", has_other_faults=False)
    assert question.findings[0].code == "wrong_order"


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("return w, np.mean((X @ w - y) ** 2)", "return w", "wrong_value_count"),
        ("w, step_count, rate):", "step_count, rate, verbose, w=0):", "parameter_order"),
    ],
)
def test_another_interface_is_named(grade, old, new, code):
    assert code in get_finding_codes(grade(REFERENCE.replace(old, new)), "train")


def test_a_fault_in_each_returned_item_is_found_among_idle_statements(grade):
    source = """\
import numpy as np
def train(X, y, w, step_count, rate):
    history = [np.linalg.norm(w) * rate + 1]
    for step in range(step_count):
        errors = X.dot(w) - y
        progress = (step + 1) / step_count * 100
        history.append(errors.dot(errors) / 2 + progress)
        gradient = X.T.dot(errors)
        w = w - rate * gradient
    residuals = y - X.dot(w)
    return w, np.sum(residuals**2)
"""
    assert list_located_faults(get_question(grade(source), "train")) == [("faulty_lines", n) for n in (8, 11)]


def test_a_wrong_branch_is_reported_instead_of_its_condition(grade):
    source = REFERENCE.replace("return w, ", "return w, len(w) if step_count > 0 else ")
    message = get_question(grade(source), "train").findings[-1].message
    assert message == "Line 5: `len(w)` is not the value that is needed here."


def test_a_step_that_displaces_the_students_code_is_not_called_missing(grade):
    body = (
        "seen, kept = (), []\nfor item in items:\n  if item not in seen:\n    sen += (item,)\n"
        "    keep.append(item)\nreturn kept"
    )
    question = grade_deduplicate(grade, body, has_other_faults=False)
    assert list_located_faults(question)[-2:] == [("faulty_lines", 5), ("faulty_lines", 6)]
    assert not any("step is missing" in finding.message for finding in question.findings)


@pytest.mark.parametrize(("row_count", "is_named"), [("2", True), ("len(y)", False)])
def test_random_numbers_are_named_only_if_the_answer_depends_on_them(grade, row_count, is_named):
    source = f"""\
import numpy as np
def train(X, y, w, step_count, rate):
    rows = np.random.permutation(len(y))[:{row_count}]
    X, y = X[rows] ** 3, np.tanh(y[rows])
    for _ in range(step_count):
        w = w - rate * np.tanh(X.T @ (X @ w - y))
    return w, np.abs(X @ w - y).max()
"""
    assert list_located_faults(get_question(grade(source), "train")) == [("random_answer", 3)] * is_named


def test_rounding_errors_of_a_shuffle_are_not_called_random(grade):
    source = """\
import numpy as np
def train(X, y, w, step_count, rate):
    rows = np.random.permutation(len(y))
    X, y = X[rows], y[rows]
    for _ in range(step_count):
        w = w - rate * X.T @ (X @ w - y) / len(y)
    X = X**3
    y = np.tanh(y)
    return w, y @ X @ w
"""
    assert "random_answer" not in get_finding_codes(grade(source), "train")


def test_an_edit_that_corrects_one_returned_value_is_named_and_withheld(homework):
    rubric = "title: Partial\nquestions: {train: {points: 1, public: test_visible, checks: test_train}}"
    check = """
        def test_{}(student, reference, rng, assert_close):
            arguments = rng.normal(size=(7, 3)), rng.normal(size=7), rng.normal(size=3), 3, 0.1
            assert_close(student.train(*arguments), reference.train(*arguments))
    """
    files = {f"test_{name}_calls.py": check.format(name) for name in ("visible", "train")}
    source = """\
import numpy as np
def train(X, y, w, step_count, rate):
    for _ in range(step_count):
        gradient = X.T @ (X @ w - y)
        w = w - rate * gradient
    X = X**3
    y = np.tanh(y)
    return w, np.mean((X @ w - y) ** 2)
"""
    result = homework(rubric, files, REFERENCE)(source)
    question = get_question(result, "train")
    assert (list_located_faults(question), question.patch) == ([("partial_fix", 4)], "")
    assert "corrects returned value 1" in question.findings[-1].message
    assert get_finding_codes(redact_hidden_results(result), "train") == ["wrong_values"]


@pytest.mark.parametrize("is_stale", [True, False])
def test_a_value_is_called_stale_only_if_the_loop_changes_its_inputs_later(homework, is_stale):
    rubric = """
        title: Loop
        questions:
          train:
            points: 1
            inputs:
              arguments: {X: [n, d], y: [n], w: [d], step_count: {choice: [0, 2]}, rate: {value: 0.1}}
              cases: [[[[1.0], [3.0]], [2.0, 1.0], [0.5], 0, 0.1]]
    """
    lines = ["w = w - rate * X.T @ (X @ w - y) / len(y)", "loss = np.mean((X @ w - y) ** 2)"]
    body = "".join(f"        {line}\n" for line in (lines[::-1] if is_stale else lines))
    source = f"{REFERENCE.partition('        w =')[0]}{body}    return w, loss\n"
    message = get_question(homework(rubric, {}, REFERENCE)(source), "train").findings[-1].message
    assert ("is not up to date" if is_stale else "is computed only inside the loop") in message


def test_a_step_that_replaces_a_removed_statement_is_not_called_missing(grade):
    body = "kept = []\nfor item in items:\n  if x not in kept:\n    kept += x\nreturn kept"
    question = grade_deduplicate(grade, body, has_other_faults=False)
    assert question.findings[0].code == "undefined_name"
    assert not any("step is missing" in finding.message for finding in question.findings)
