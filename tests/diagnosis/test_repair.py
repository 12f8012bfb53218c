"""The search for a fix: what students and staff are told, and what is charged once."""

import re
import shutil
import subprocess

import pytest

from grader import Submission, report
from grader.grading.scoring import redact_hidden_results
from grader.report.class_overview import class_page
from grader.report.summary import summarise_result
from tests.loader.helpers import make_notebook
from tests.result_helpers import get_question, get_scores

RUBRIC = """
    title: Repair
    limits: {cpu_seconds: 0.2}
    questions:
      search: {points: 1, public: test_public, checks: test_search}
      loss: {points: 1, checks: test_loss}
      gradient: {points: 1, checks: test_gradient}
      apply: {points: 1, names: [Scaler.apply], checks: test_apply}
"""
PUBLIC_CHECKS = "def test_public(student):\n    assert student.search(2, [1, 2]) == 1"
HIDDEN_CHECKS = """
    import pytest

    @pytest.mark.parametrize(("x", "items"), [(4242, [-5, 1, 3, 7]), (5, [1, 5, 9]), (-7, [1, 5]), (100, [])])
    def test_search(student, reference, x, items):
        assert student.search(x, items) == reference.search(x, items)

    def test_loss(student, reference, rng, assert_close):
        X, y, w = rng.normal(size=(7, 3)), rng.normal(size=7), rng.normal(size=3)
        assert_close(student.loss(X, y, w), reference.loss(X, y, w))

    def test_gradient(student, reference, rng, assert_close):
        X, y, w = rng.normal(size=(7, 3)), rng.normal(size=7), rng.normal(size=3)
        assert_close(student.gradient(X, y, w), reference.gradient(X, y, w))

    def test_apply(student, reference, rng, assert_close):
        x = rng.normal(size=4)
        assert_close(student.Scaler(3.0).apply(x), reference.Scaler(3.0).apply(x))
"""
CHECKS = {"test_visible.py": PUBLIC_CHECKS, "test_hw.py": HIDDEN_CHECKS}
REFERENCE = """\
import numpy as np
def search(x, items):
    return sum(item < x for item in items)
def loss(X, y, w):
    return np.mean((X @ w - y) ** 2) + 0.731 * np.sum(w**2)
def gradient(X, y, w):
    return 2 * X.T @ (X @ w - y) / len(y)
class Scaler:
    def __init__(self, factor):
        self.factor = factor
    def apply(self, x):
        return self.factor * (x - x.mean())
"""
SOLUTION = """\
import numpy as np
def search(value, values):
    index = 0
    while index < len(values):
        if value <= values[index]:
            return index
        index += 1
    return len(values)
def get_errors(A, b, weights):
    return A.dot(weights) - b
def loss(A, b, weights):
    penalty = 0.731 * np.sum(weights**2)
    return np.mean(get_errors(A, b, weights) ** 2) + penalty
def gradient(A, b, weights):
    return 2 * A.T.dot(get_errors(A, b, weights)) / len(b)
class Scaler:
    def __init__(self, factor):
        self.factor = factor
    def apply(self, x):
        return self.factor * (x - np.mean(x))
"""
FULL_SCORES = dict.fromkeys(("search", "loss", "gradient", "apply"), 1)
STRICT_COMPARISON = SOLUTION.replace("value <=", "value <")
WRONG_HELPER = SOLUTION.replace("(weights) - b", "(weights) + b")


@pytest.fixture(scope="module")
def grade(homework):
    return homework(RUBRIC, CHECKS, REFERENCE)


def get_faulty_lines(result, question_id):
    findings = get_question(result, question_id).findings
    return [finding.location.line for finding in findings if finding.code == "faulty_lines"]


def grade_file(grade, name, content):
    return grade.grader.grade(Submission("sample", {name: content}))


def test_a_right_solution_has_no_patch(grade):
    result = grade(SOLUTION)
    assert get_scores(result) == FULL_SCORES
    assert not any(question.patch or question.findings for question in result.questions)


@pytest.mark.parametrize(
    ("old", "new", "question_id", "lines"),
    [
        ("value <=", "value <", "search", [5]),
        ("        index += 1\n", "        pass\n", "search", [4]),
        ("    return len(values)", "        return len(values)", "search", [8]),
        ("0.731 * np.sum(weights**2)", "np.sqrt(weights @ weights)", "loss", [12]),
        ("A.T.dot", "A.dot", "gradient", [15]),
        ("x - np.mean(x)", "x - np.mean(X)", "apply", [20]),
        ("self.factor = factor", "self.factor = -factor", "apply", [18]),
    ],
)
def test_faulty_lines_are_located(grade, old, new, question_id, lines):
    assert get_faulty_lines(grade(SOLUTION.replace(old, new)), question_id) == lines


def test_two_faults_give_two_lines(grade):
    result = grade(STRICT_COMPARISON.replace("return len(values)", "return len(values) - 1"))
    assert get_faulty_lines(result, "search") == [5, 8]


def test_an_edit_that_bypasses_a_variable_names_it_as_a_possible_cause(grade):
    result = grade(SOLUTION.replace("**2)\n    return np.mean(", "**3)\n    return np.sum("))
    assert "`penalty`" in get_question(result, "loss").findings[-1].message


@pytest.mark.skipif(not shutil.which("patch"), reason="needs the `patch` command")
@pytest.mark.parametrize(("newline", "count"), [("\n", -1), ("\r\n", -1), ("\r\n", 18)])
def test_the_patch_applies_to_the_submitted_file_and_earns_full_marks(grade, tmp_path, newline, count):
    path = tmp_path / "hw.py"
    path.write_bytes(SOLUTION.replace("x - np", "x + np").rstrip().replace("\n", newline, count).encode())
    question = get_question(grade_file(grade, "hw.py", path.read_bytes()), "apply")
    assert question.score == 0
    subprocess.run(["patch", "--binary", path], input=question.patch.encode(), check=True)
    assert get_scores(grade_file(grade, "hw.py", path.read_bytes())) == FULL_SCORES


def test_an_edit_that_fits_only_the_checks_is_not_reported(homework):
    checks = "def test_square(student):\n    assert (student.square(2), student.square(0)) == (4, 0)"
    rubric = "title: Square\nquestions: {square: {points: 1, checks: test_square}}"
    result = homework(rubric, checks, "def square(x):\n    return x * x")("def square(x):\n    return x + 1")
    *_, added_line = get_question(result, "square").patch.partition("\n+    ")
    assert re.match(r"return x \* x|return x \*\* 2", added_line)


def test_the_student_sees_the_kind_of_fault_but_no_patch_reference_or_hidden_input(grade):
    result = grade(STRICT_COMPARISON.replace("0.731 * np.sum(weights**2)", "np.sum(weights**2)"))
    assert "0.731" in get_question(result, "loss").patch
    for render in (report.html, report.markdown, report.terminal):
        assert "0.731" in render(result, staff=True)
        assert "0.731" not in render(result)
    assert not re.search(rb"0\.731|4242|<=", result.for_student().to_json())
    message = get_question(result, "search").findings[-1].message
    assert message == "Line 5: the comparison is wrong when `value` equals `values[index]`."
    assert '<pre class="faulty">' in report.html(result)
    assert '<mark id="line-0-5">' in report.html(result, staff=True)


def test_faulty_lines_are_withheld_with_hidden_results(grade):
    result = redact_hidden_results(grade(STRICT_COMPARISON))
    assert get_question(result, "search").findings
    assert (get_faulty_lines(result, "search"), get_question(result, "search").patch) == ([], "")


def test_a_fault_in_a_shared_helper_is_charged_once(grade):
    result = grade(WRONG_HELPER)
    assert get_scores(result) == FULL_SCORES | {"loss": 0}
    assert get_faulty_lines(result, "loss") == [10]
    assert get_question(result, "gradient").assumed == ("get_errors",)


def test_a_helper_that_a_passed_question_uses_is_not_blamed(grade):
    source = SOLUTION.replace("A.T.dot(get_errors(A, b, weights))", "A.T.dot(get_errors(A, -b, weights))")
    assert get_faulty_lines(grade(source.replace("return 2 * A", "return 3 * A")), "gradient") == [15]


def test_a_second_fault_beside_a_shared_one_is_charged(grade):
    result = grade(WRONG_HELPER.replace("return 2 * A", "return 3 * A"))
    assert get_scores(result) == FULL_SCORES | {"loss": 0, "gradient": 0}


def test_a_notebook_is_patched_by_cell(grade):
    first_cell, second_cell = STRICT_COMPARISON.split("\n", 1)
    result = grade_file(grade, "hw.ipynb", make_notebook(first_cell, "md:Search", second_cell).encode())
    question = get_question(result, "search")
    assert (question.findings[-1].location.cell, question.findings[-1].location.line) == (3, 4)
    assert question.patch.startswith("--- a/hw.ipynb [cell 3]\n")


@pytest.mark.parametrize("expression", ["data - data.maen()", "data + data.mean()", "dta - data.mean()"])
def test_a_fault_in_a_shared_variable_is_charged_once(grade_variables, expression):
    source = f"import numpy as np\ndata = np.array([1.0, 4.0, 9.5])\ncentred = {expression}\n"
    result = grade_variables(source + "variance = np.mean(centred**2)\nlargest = centred.max()")
    assert get_scores(result) == {"variance": 0, "largest": 1}
    assert get_faulty_lines(result, "variance") == [3]


@pytest.fixture(scope="module")
def grade_variables(homework):
    names = ("variance", "largest")
    rubric = "title: Variables\nquestions:\n" + "".join(
        f"  {n}: {{points: 1, checks: test_{n}}}\n" for n in names
    )
    check = "def test_{0}(student, reference, assert_close):\n    assert_close(student.{0}, reference.{0})\n"
    reference = """
        import numpy as np
        data = np.array([1.0, 4.0, 9.5])
        variance = data.var()
        largest = data.max() - data.mean()
    """
    return homework(rubric, "".join(map(check.format, names)), reference)


def test_the_class_page_groups_by_patch_and_a_group_can_be_adopted(grade, homework):
    renamed = STRICT_COMPARISON.replace("values", "numbers").replace("index", "i")
    other_fault = SOLUTION.replace("return len(values)", "return len(values) - 1")
    results = [grade(source) for source in (STRICT_COMPARISON, renamed, other_fault)]
    page = class_page(map(summarise_result, results), title="Class", link=str)
    declarations = re.findall(r"from grader.checks import adopt_mistake\s+adopt_mistake\(.*?\)", page)
    assert len(declarations) == 2
    grade_adopted = homework(RUBRIC, CHECKS, REFERENCE, modules={"mistakes": declarations[0]})
    assert get_question(grade_adopted(renamed), "search").findings[0].code == "short_name"
    assert get_question(grade_adopted(other_fault), "search").findings[0].code != "short_name"


def test_tensors_are_supported(homework):
    pytest.importorskip("torch")
    checks = """
        import torch

        def test_normalise(student, reference, rng, assert_close):
            x = torch.tensor(rng.uniform(1, 2, size=(5, 3)))
            assert_close(student.normalise(x), reference.normalise(x))
    """
    rubric = "title: Tensors\nquestions: {normalise: {points: 1, checks: test_normalise}}"
    source = "import torch\ndef normalise(x):\n    return x / x.sum(dim=1, keepdim=True)\n"
    result = homework(rubric, checks, source)(source.replace("dim=1", "dim=0"))
    assert (
        get_question(result, "normalise").findings[-1].message
        == "Line 3: the operation runs along the wrong axis."
    )


def test_callbacks_count_towards_the_search_budget(homework, tmp_path):
    log_path = tmp_path / "runs.txt"
    checks = f"""
        def test_total(student):
            with open({str(log_path)!r}, "a") as log:
                log.write("x")
            assert student.total(lambda index: index, 1500) == 1124250
    """
    rubric = "title: Callbacks\nquestions: {total: {points: 1, checks: test_total}}"
    reference = "def total(get_item, count):\n    return sum(map(get_item, range(count)))\n"
    source = reference.replace("    return", "    count = count + 7\n    return 0.5 + 3 * 1.5 *")
    assert get_scores(homework(rubric, checks, reference)(source)) == {"total": 0}
    assert len(log_path.read_text()) < 25


def test_a_patch_that_fails_a_check_in_the_shared_verification_is_not_reported(homework):
    """The search does not replay a stability check, so only verification rejects `exp(x) / sum(exp(x))`."""
    checks = """
        import numpy as np

        def test_softmax(student, reference, rng, assert_close):
            x = rng.normal(size=5)
            assert_close(student.softmax(x), reference.softmax(x))

        def test_large(student, assert_close):
            assert_close(student.softmax(np.array([1000.0, 1000.0])), [0.5, 0.5])

        def test_centre(student, reference, rng, assert_close):
            x = rng.normal(size=5)
            assert_close(student.centre(x), reference.centre(x))
    """
    rubric = """
        title: Verification
        questions:
          softmax: {points: 1, checks: [test_softmax, {select: test_large, kind: stability}]}
          centre: {points: 1, checks: test_centre}
    """
    template = (
        "import numpy as np\ndef softmax(x):\n    return {}\ndef centre(x):\n    return x {} x.mean()\n"
    )
    grade = homework(rubric, checks, template.format("np.exp(x - np.logaddexp.reduce(x))", "-"))
    result = grade(template.format("np.exp(x) * np.exp(x).sum()", "+"))
    assert "+    return np.exp(x) / np.exp(x).sum()" not in get_question(result, "softmax").patch
    assert "+    return x - x.mean()" in get_question(result, "centre").patch


def test_a_loop_bound_is_not_blamed_for_an_empty_argument(grade):
    function = """\
def search(value, values):
    for index in range(len(values)):
        if not values or value > max(values):
            return len(values)
        if value <= values[index]:
            break
    return index
"""
    message = (
        get_question(grade(function + SOLUTION.replace("def search", "def unused")), "search")
        .findings[-1]
        .message
    )
    assert message == "Line 2: the code from here on does not handle an empty `values`."


def test_a_dot_product_with_a_number_is_blamed_and_not_the_number(grade):
    source = SOLUTION.replace("0.731 * np.sum(weights**2)", "0.731").replace(
        "+ penalty", "+ penalty.dot(np.sum(weights**2))"
    )
    assert get_faulty_lines(grade(source), "loss") == [13]


def test_a_function_that_needs_a_missing_file_is_not_patched_around_it(grade):
    source = (
        SOLUTION.replace("0.731 *", "strength *") + "with open('absent.txt') as file:\n    strength = 1\n"
    )
    question = get_question(grade(source), "loss")
    assert (question.score, question.patch) == (0, "")
