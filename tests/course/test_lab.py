"""The lab: what its checks compute, the figures that they accept, and the marks that it gives."""

import importlib
import json
import shutil
import sys

import nbclient
import nbformat
import numpy as np
import pytest
from matplotlib.figure import Figure
from msgspec.structs import replace
from numpy.testing import assert_allclose
from sklearn import metrics

from grader import Submission
from grader.worker.figures import describe_figure
from tests.course.samples import ASSIGNMENTS, grade_sample, list_sample_names, read_sample

TRAINING_SET = "evaluated_on_training_set"
SAMPLES = {
    "sample-01.ipynb": (90, {}),
    "sample-02.ipynb": (90, {}),
    "sample-03.ipynb": (86, {"scaling": "scaler_fitted_on_test_data"}),
    "sample-04.ipynb": (80, {"model_auc": "auc_from_hard_labels", "roc_figure": "roc_from_hard_labels"}),
    "sample-05.ipynb": (
        76,
        {"confusion": TRAINING_SET, "model_auc": TRAINING_SET, "ranking": "ranked_by_signed_value"},
    ),
    "sample-06.ipynb": (78, {"split": "not_stratified", "scaling": "scaler_fitted_on_all_data"}),
    "sample-07.ipynb": (
        82,
        {"losses": "sum_not_mean", "roc_figure": "axes_not_labelled", "boundary_figure": "other_model_drawn"},
    ),
}
UNFINISHED = "sample-08.ipynb"

_rng = np.random.default_rng(0)
LABELS = (_rng.random(200) < 0.3).astype(int)
SCORES = np.round(_rng.random(200) + 0.4 * LABELS, 2) / 1.4  # With ties.
POINTS = _rng.uniform([-2, -1], [4, 3], (160, 2))
GRID_X, GRID_Y = np.meshgrid(np.linspace(-2, 4, 30), np.linspace(-1, 3, 30))


def evaluate_saddle(x, y):
    return (x - 1.5) * (y - 0.3) + 0.1


HEIGHTS = evaluate_saddle(GRID_X, GRID_Y)


@pytest.fixture(scope="module")
def check_modules():
    """The checks' helper modules. Unloaded afterwards, since other assignments may use their names."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ASSIGNMENTS / "lab" / "checks")
        yield {name: importlib.import_module(name) for name in ("expected_values", "drawings")}
    for name in ("expected_values", "drawings", "answers"):
        del sys.modules[name]


def describe_axes(draw):
    axes = Figure().subplots()
    draw(axes)
    return describe_figure(axes)["axes"][0]


def test_expected_metrics_match_scikit_learn(check_modules):
    expected_values, predictions = check_modules["expected_values"], SCORES > 0.5
    curve = metrics.roc_curve(LABELS, SCORES, drop_intermediate=False)[:2]
    assert_allclose(expected_values.roc_points(LABELS, SCORES).T, curve)
    assert_allclose(expected_values.compute_auc(LABELS, SCORES), metrics.roc_auc_score(LABELS, SCORES))
    assert_allclose(
        expected_values.compute_confusion_matrix(LABELS, predictions),
        metrics.confusion_matrix(LABELS, predictions),
    )
    expected = metrics.precision_score(LABELS, predictions), metrics.recall_score(LABELS, predictions)
    assert_allclose(expected_values.precision_and_recall(LABELS, predictions), expected)
    _, recalls, thresholds = metrics.precision_recall_curve(LABELS, SCORES)
    assert expected_values.find_highest_threshold(LABELS, SCORES) == thresholds[recalls[:-1] >= 0.99].max()


@pytest.mark.parametrize(
    ("accepted", "draw"),
    [
        (True, lambda axes: axes.contour(GRID_X, GRID_Y, HEIGHTS, levels=[0])),
        (True, lambda axes: axes.contour(GRID_X, GRID_Y, HEIGHTS > 0)),
        (True, lambda axes: axes.contourf(GRID_X, GRID_Y, HEIGHTS)),
        (True, lambda axes: axes.contourf(GRID_X, GRID_Y, HEIGHTS > 0)),
        (True, lambda axes: axes.contourf(GRID_X, GRID_Y, HEIGHTS, levels=[0, 100])),
        (True, lambda axes: axes.contourf(GRID_X, GRID_Y, HEIGHTS, levels=[-1, 0, 1], extend="both")),
        (True, lambda axes: axes.tricontourf(GRID_X.ravel(), GRID_Y.ravel(), HEIGHTS.ravel())),
        (True, lambda axes: axes.pcolormesh(GRID_X, GRID_Y, HEIGHTS < 0)),
        (True, lambda axes: axes.imshow(HEIGHTS, origin="lower", extent=(-2, 4, -1, 3))),
        (True, lambda axes: axes.scatter(GRID_X, GRID_Y, c=HEIGHTS > 0)),
        (True, lambda axes: axes.hexbin(GRID_X.ravel(), GRID_Y.ravel(), HEIGHTS.ravel(), gridsize=25)),
        (
            True,
            lambda axes: [axes.plot(GRID_X[side], GRID_Y[side], ".") for side in (HEIGHTS > 0, HEIGHTS <= 0)],
        ),
        (False, lambda axes: axes.imshow(HEIGHTS, extent=(-2, 4, -1, 3))),
        (False, lambda axes: axes.imshow(HEIGHTS, origin="lower")),
        (False, lambda axes: axes.contourf(GRID_X, GRID_Y, HEIGHTS.T)),
        (False, lambda axes: axes.contourf(GRID_X, GRID_Y, GRID_X - GRID_Y, levels=30)),
        (False, lambda axes: axes.axhline(0.3)),
        (False, lambda axes: axes.scatter(*POINTS.T, c=evaluate_saddle(*POINTS.T) > 0)),
    ],
)
def test_a_boundary_is_found_however_it_is_drawn(check_modules, accepted, draw):
    assert (
        check_modules["drawings"].shows_boundary(describe_axes(draw), POINTS, evaluate_saddle(*POINTS.T))
        == accepted
    )


@pytest.mark.parametrize(
    ("accepted", "change"),
    [
        (True, lambda points: points),
        (True, lambda points: points[::-1].astype(np.float32)),
        (True, lambda points: 100 * points),
        (False, lambda points: 100 * points[:, ::-1]),
        (False, lambda points: points[:, ::-1]),
        (False, lambda points: points[: len(points) // 2]),
        (False, lambda points: points[::8]),
        (False, lambda points: points[:1]),
    ],
)
def test_curve_must_be_complete_and_correctly_positioned(check_modules, accepted, change):
    points = np.column_stack(metrics.roc_curve(LABELS, SCORES)[:2])
    axes = describe_axes(lambda axes: axes.plot(*change(points).T))
    assert (
        check_modules["drawings"].shows_curve(
            axes, check_modules["expected_values"].roc_points(LABELS, SCORES)
        )
        == accepted
    )


@pytest.mark.parametrize(
    ("accepted", "mask"),
    [
        (True, abs(HEIGHTS) < 0.1),
        (False, abs(HEIGHTS - 1) < 0.1),
        (False, abs(GRID_X - GRID_Y) < 0.1),
        (False, (abs(HEIGHTS) < 0.1) & (GRID_X > 2)),
        (False, np.isfinite(HEIGHTS)),
    ],
)
def test_boundary_drawn_as_dots(check_modules, accepted, mask):
    axes = describe_axes(lambda axes: (axes.scatter(*POINTS.T), axes.plot(GRID_X[mask], GRID_Y[mask], "k.")))
    assert (
        check_modules["drawings"].shows_dotted_boundary(axes, POINTS, lambda dots: evaluate_saddle(*dots.T))
        == accepted
    )


def test_a_curve_may_be_drawn_piece_by_piece(check_modules):
    points = np.column_stack(metrics.roc_curve(LABELS, SCORES)[:2])
    axes = describe_axes(lambda axes: [axes.plot(*points[i : i + 2].T) for i in range(len(points) - 1)])
    assert check_modules["drawings"].shows_curve(axes, points)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (", stratify=y", "", (86, {"split": "not_stratified"})),
        ("Regression().fit(X_train_scaled", "Regression(solver='saga').fit(X_train_scaled", (90, {})),
        (".fit(X_train_scaled", ".fit(X_train", (84, {"model": "fitted_on_unscaled_data"})),
        ("plot(false_rates, true_rates)", "stairs(true_rates[1:], false_rates)", (90, {})),
        ("1 - cancer.target", "cancer.target", (83, {"split": "labels_flipped"})),
        ("roc_axes.plot(", "roc_figure = roc_axes.plot(", (90, {})),
        ("roc_axes.plot(", "roc_axes.plot([0, 1])\n# %%\nroc_axes.plot(", (90, {})),
    ],
)
def test_modified_reference_gets_expected_score(get_bundled_grader, old, new, expected):
    lab = get_bundled_grader("lab")
    source = lab.assignment.reference.read_text()
    assert old in source
    assert grade_sample(lab, Submission("sample", {"lab.py": source.replace(old, new).encode()})) == expected


def test_every_sample_has_an_expected_result():
    assert list_sample_names("lab") == {*SAMPLES, UNFINISHED}


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_has_expected_score_and_findings(get_bundled_grader, name):
    assert grade_sample(get_bundled_grader("lab"), read_sample("lab", name)) == SAMPLES[name]


def test_an_error_costs_only_the_answers_that_need_it(get_bundled_grader):
    score, codes = grade_sample(get_bundled_grader("lab"), read_sample("lab", UNFINISHED))
    assert score == 46
    assert (codes["confusion"], codes["ranking"]) == ("statement_failed", "unanswered")
    assert "rare_illness" not in codes


def test_the_completed_starter_runs_in_jupyter_and_gets_every_automatic_mark(get_bundled_grader, tmp_path):
    submission = read_sample("lab", "sample-01.ipynb")
    [(name, content)] = submission.files.items()
    notebook = nbformat.reads(content.decode(), as_version=4)
    shutil.copytree(ASSIGNMENTS / "lab" / "data", tmp_path, dirs_exist_ok=True)
    nbclient.execute(notebook, cwd=str(tmp_path))
    result = get_bundled_grader("lab").grade(replace(submission, files={name: json.dumps(notebook).encode()}))
    assert (result.score, result.max_score) == (90, 100)
    assert [q.id for q in result.questions if q.pictures] == ["roc_figure", "boundary_figure"]
    [written] = result.awaiting
    assert written.written.startswith("The cheap test")
