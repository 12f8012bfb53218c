"""Figures as plain data and as pixels."""

import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from grader.rpc import codec
from grader.worker import figures

GRID_X, GRID_Y = np.meshgrid([0.0, 1.0, 2.0], [10.0, 20.0])
HEIGHTS = GRID_X + GRID_Y


@pytest.fixture
def axes():
    return Figure().subplots()


def describe_single_axes(plot):
    """Describe the only axes of `plot` through the codec, which accepts only plain data."""
    [description] = codec.decode(codec.encode(figures.describe_figure(plot)))["axes"]
    return description


def test_titles_labels_and_legend(axes):
    axes.plot([0, 1], [2, 3], label="first")
    axes.set(xlabel="across", ylabel="up")
    axes.set_title("Left", loc="left")
    axes.annotate("here", (0, 2))
    axes.legend()
    description = describe_single_axes(axes)
    assert [description[key] for key in ("title", "x_label", "y_label")] == ["Left", "across", "up"]
    assert (description["legend"], description["texts"]) == (["first"], ["here"])


def test_figure_level_labels_apply_to_its_axes(axes):
    axes.plot([0, 1], label="first")
    axes.figure.legend()
    axes.figure.supxlabel("across")
    axes.figure.suptitle("Whole")
    assert (describe_single_axes(axes)["legend"], describe_single_axes(axes)["x_label"]) == (
        ["first"],
        "across",
    )
    assert figures.describe_figure(axes)["title"] == "Whole"


def test_lines_are_in_data_coordinates(axes):
    axes.step([0, 4], [1, 9], where="post")
    axes.axhline(5)
    axes.axline((0, 1), slope=2)
    axes.vlines([3], 2, 7)
    axes.plot([0, 1], visible=False)
    step, level, sloped, upright = describe_single_axes(axes)["lines"]
    assert (step["points"].tolist(), step["style"], step["label"]) == ([[0, 1], [4, 9]], "steps-post", "")
    assert_allclose(level["points"], [[x, 5] for x in axes.get_xlim()])
    assert_allclose(sloped["points"][:, 1], 1 + 2 * sloped["points"][:, 0])
    assert upright["points"].tolist() == [[3, 2], [3, 7]]


def test_points_drawn_by_plot_and_by_scatter_read_alike(axes):
    axes.plot([0, 1], [2, 3], "ro")
    axes.scatter([0, 1], [2, 3], color="r")
    axes.scatter([0, 1], [2, 3], c=[5, 7], marker="s")
    plotted, scattered, mapped = describe_single_axes(axes)["scatters"]
    for key in ("points", "colours", "marker", "values"):
        assert np.array_equal(plotted[key], scattered[key])
    assert mapped["marker"] != plotted["marker"]
    assert mapped["values"].tolist() == [5, 7]
    assert (mapped["colours"][0] != mapped["colours"][1]).any()


def test_contours(axes):
    axes.contour(GRID_X, GRID_Y, GRID_X, levels=[0.5])
    axes.contourf(GRID_X, GRID_Y, GRID_X, levels=[0, 1.5, 2, 3])
    line, bands = describe_single_axes(axes)["contours"]
    assert (line["filled"], line["levels"].tolist()) == (False, [0.5])
    assert_allclose(line["paths"][0][0][:, 0], 0.5)
    assert bands["filled"]
    assert [{x for path in band for x in path[:, 0]} for band in bands["paths"]] == [
        {0, 1, 1.5},
        {1.5, 2},
        set(),
    ]


@pytest.mark.parametrize(
    "draw",
    [
        lambda axes: axes.pcolormesh(GRID_X, GRID_Y, HEIGHTS),
        lambda axes: axes.pcolor(GRID_X, GRID_Y, HEIGHTS),
        lambda axes: axes.imshow(HEIGHTS, origin="lower", extent=(-0.5, 2.5, 5, 25)),
        lambda axes: axes.imshow(HEIGHTS[::-1], extent=(-0.5, 2.5, 5, 25)),
    ],
)
def test_each_cell_of_a_mesh_is_where_it_is_drawn(axes, draw):
    axes.figure.colorbar(draw(axes))
    [mesh] = describe_single_axes(axes.figure)["meshes"]
    assert mesh["values"].shape == (2, 3)
    assert_allclose(mesh["values"], mesh["x"] + mesh["y"])


def test_bars_and_regions(axes):
    axes.bar(["a", "b"], [3, 5], width=1)
    axes.fill_between([0, 1], [1, 2], label="area")
    axes.fill([0, 1, 1], [0, 0, 4])
    description = describe_single_axes(axes)
    assert description["bars"][1] == {"x": 0.5, "y": 0, "width": 1, "height": 5}
    assert [(region["label"], region["points"].max()) for region in description["regions"]] == [
        ("area", 2),
        ("", 4),
    ]


def test_any_container_of_axes_is_accepted():
    from sklearn.metrics import RocCurveDisplay

    figure = Figure()
    axes_pair = figure.subplots(1, 2)
    lines = axes_pair[0].plot([0, 1])
    display = RocCurveDisplay.from_predictions([0, 1, 0, 1], [0.1, 0.4, 0.5, 0.8], ax=axes_pair[1])
    holders = [figure, (figure, axes_pair), axes_pair, axes_pair[0], lines, display]
    assert [len(figures.describe_figure(holder)["axes"]) for holder in holders] == [2, 2, 2, 1, 1, 1]
    assert [0.5, 1] in describe_single_axes(display)["lines"][0]["points"].tolist()


@pytest.mark.parametrize("value", [None, ..., [], "figure", np.zeros(3)])
def test_other_objects_are_rejected(value):
    with pytest.raises(TypeError, match="expected a matplotlib figure"):
        figures.describe_figure(value)


@pytest.mark.parametrize("settings", [{}, {"figsize": (30, 4), "dpi": 600}, {"layout": "constrained"}])
def test_rendering_is_bounded_and_does_not_modify_the_figure(settings):
    figure = Figure(facecolor="none", **settings)
    figure.subplots().set_facecolor("red")
    original_state = figure.canvas, figure.dpi, figure.get_size_inches().tolist()
    picture = figures.render_pixels(figure)
    height, width, channels = picture.shape
    assert (picture.dtype, channels) == (np.uint8, 3)
    assert height < width <= figures.MAX_SIDE_PIXELS
    assert width > 500
    assert picture[height // 2, width // 2].tolist() == [255, 0, 0]
    assert picture[0, 0].tolist() == [255, 255, 255]
    assert (figure.canvas, figure.dpi, figure.get_size_inches().tolist()) == original_state


def test_a_legend_beside_the_figure_is_in_the_picture(axes):
    axes.plot([0, 1], "k", label="line")
    axes.legend(loc=(1.3, 0.5), facecolor="blue", framealpha=1)
    assert (figures.render_pixels(axes) == [0, 0, 255]).all(axis=-1).any()


def test_matplotlib_is_imported_only_when_needed():
    program = """
import sys
from grader.worker import figures
assert "matplotlib" not in sys.modules
figures.warm_up()
assert sys.modules["matplotlib.pyplot"].get_fignums() == []
"""
    subprocess.run([sys.executable, "-W", "error", "-c", program], check=True)
