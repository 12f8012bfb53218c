import zipfile

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn import metrics

from grader import Grader, Submission
from grader.authoring.audit.predictions import audit_predictions
from grader.config.metric_score import PREDICTION_METRIC_NAMES
from grader.execution.prediction_metrics import PREDICTION_METRICS
from grader.gradebook.batch import Settings, grade_class
from grader.models.errors import CourseError
from tests.execution.prediction_course import COURSE, PREDICTIONS, RUBRIC
from tests.result_helpers import get_question, get_scores


@pytest.fixture(scope="module")
def assignment(make_course):
    return make_course(COURSE).assignment("hw")


@pytest.fixture(scope="module")
def grade(assignment):
    with Grader(assignment, jobs=1, trusted=True) as grader:
        yield lambda files: grader.grade(
            Submission("s", {name: text.encode() for name, text in files.items()})
        )


@pytest.mark.parametrize(
    "files",
    [
        {"predictions.csv": PREDICTIONS},
        {"hw.py": "x = 1", "out/Predictions (1).csv": PREDICTIONS, "test.csv": "id,x\n1,5\n"},
        {"mine.csv": PREDICTIONS},
        {"predictions.csv": "\ufeffMy run\r\n\r\nLabel;ID\r\n1,0;10\r\n0;01\r\nTrue;2\r\n2;3.0\r\n1;4\r\n"},
        {"predictions.csv": ",id,y\n0,1,0.0\n1,2,1.0\n2,3,2.000e+00\n3,4,1.0\n4,10,1.0\n"},
    ],
)
def test_predictions_are_scored_however_they_are_saved(grade, files):
    assert get_scores(grade(files)) == {"model": 7.5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "`predictions.csv` is missing"),
        (PREDICTIONS.replace("10,1\n", ""), "1 of the test set's ids are missing, such as '10'"),
        (PREDICTIONS + "11,0\n", "1 of its ids are not in the test set"),
        (PREDICTIONS + "10,0\n", "predictions.csv:7: The id '10' is on an earlier row"),
        (PREDICTIONS.replace("3,2", "3,NaN"), "predictions.csv:4: `label` is NaN"),
        (PREDICTIONS.removeprefix("id,label\n"), "no header row"),
    ],
)
def test_invalid_predictions_earn_nothing_and_are_explained(grade, text, message):
    question = get_question(grade({"hw.py": "", **({"predictions.csv": text} if text else {})}), "model")
    assert question.score == 0
    assert [message in check.feedback for check in question.checks] == [True, True]


def test_two_different_files_hold_the_result(grade):
    result = grade({"a/predictions.csv": PREDICTIONS, "b/predictions.csv": PREDICTIONS.replace("3,2", "3,0")})
    assert "unclear which file" in result.staff.held_reason


def test_labels_must_be_private(make_course):
    rubric = RUBRIC.replace("[test.csv], judge: [labels.csv]", "[test.csv, labels.csv]")
    with pytest.raises(CourseError, match="under `data: judge:`"):
        make_course(COURSE | {"assignments/hw/rubric.yaml": rubric}).assignment("hw")


def test_audit_rejects_thresholds_that_a_constant_reaches(assignment):
    assert not audit_predictions(assignment)[0].problems
    question = assignment.rubric.questions["model"]
    question = replace(question, score=replace(question.score, thresholds={0.4: 0.5, 1: 1}))
    lenient = replace(assignment, rubric=replace(assignment.rubric, questions={"model": question}))
    assert "a constant earns 50%" in audit_predictions(lenient)[0].problems[0]


@pytest.mark.parametrize("name", PREDICTION_METRIC_NAMES)
def test_metric_equals_scikit_learn(name):
    compute_expected = {
        "accuracy": metrics.accuracy_score,
        "macro_f1": lambda *columns: metrics.f1_score(*columns, average="macro"),
        "auc": metrics.roc_auc_score,
        "r2": metrics.r2_score,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
    }[name]
    rng = np.random.default_rng(0)
    labels, predictions = rng.integers(2, size=50), rng.integers(4, size=50)
    assert PREDICTION_METRICS[name].compute(labels, predictions) == pytest.approx(
        compute_expected(labels, predictions)
    )


def test_each_csv_file_in_a_directory_is_a_submission(assignment, tmp_path):
    (source := tmp_path / "class").mkdir()
    (source / "s1.csv").write_text(PREDICTIONS)
    outcome = grade_class(assignment, source, tmp_path / "out", Settings(jobs=1, trusted=True))
    assert [(grade.student, grade.score) for grade in outcome.grades] == [("s1", 7.5)]


def test_later_csv_file_replaces_an_earlier_zip(assignment, tmp_path):
    (source := tmp_path / "class").mkdir()
    with zipfile.ZipFile(source / "HW_s1_attempt_2026-01-01-10-00-00_work.zip", "w") as archive:
        archive.writestr("predictions.csv", PREDICTIONS.replace("3,2", "3,0"))
    (source / "HW_s1_attempt_2026-01-02-10-00-00_predictions.csv").write_text(PREDICTIONS)
    outcome = grade_class(assignment, source, tmp_path / "out", Settings(jobs=1, trusted=True))
    assert [(grade.student, grade.score) for grade in outcome.grades] == [("s1", 7.5)]
