"""The task page."""

import pytest

from grader import report
from tests.browser import browser, page  # noqa: F401

# ruff: noqa: F811

RUBRIC = "title: Means & medians\nquestions:\n  essay: {points: 1, written: true}\n"


@pytest.fixture
def assignment(make_course):
    return make_course({"assignments/stats/rubric.yaml": RUBRIC}).assignment("stats")


def render_task(assignment, text, encoding="utf-8"):
    (assignment.directory / "README.md").write_bytes(text.encode(encoding))
    return report.task_fragment(assignment)


def test_maths_becomes_mathml(assignment):
    page = render_task(assignment, "The mean $\\bar x$ is\n\n$$\n\\frac{1}{n} \\sum_i x_i\n$$\n")
    assert page.count("<math") == 2
    assert '<math display="block">' in page
    assert "<mfrac>" in page


def test_prices_are_not_maths(assignment):
    assert "<math" not in render_task(assignment, "A miss costs $5 and a false alarm $10.")


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "$\\text{<script>}$",
        "$\\nonsense{<script>}$",
        "```python\n'<script>'\n```",
        "```html\n<script>\n```",
        "$$x$$ (<script>)",
        '$$x$$ ("><script>)',
    ],
)
def test_raw_html_stays_text(assignment, text):
    page = render_task(assignment, text)
    assert "<script" not in page
    assert "script" in page


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_readme_encodings_are_accepted(assignment, encoding):
    assert "<h1>Café ±1</h1>" in render_task(assignment, "# Café ±1\r\n\r\nFind the mean.\r\n", encoding)


def test_missing_readme_falls_back_to_the_title(assignment):
    assert "<h1>Means &amp; medians</h1>" in report.task_page(assignment)


def test_only_pictures_from_the_assignments_directory_are_embedded(assignment):
    directory = assignment.directory
    for path in (directory / "a plot.png", directory.parent / "outside.png"):
        path.write_bytes(b"pixels")
    page = render_task(
        assignment, "![a](a%20plot.png) ![b](../outside.png) ![c](rubric.yaml) ![d](absent.png)"
    )
    assert '<img src="data:image/png;base64,cGl4ZWxz" alt="a">' in page
    assert page.count("data:") == 1


def test_aligned_equations_line_up_in_a_browser(assignment, page, tmp_path):
    render_task(assignment, "$$\\begin{aligned} a + b + c &= d \\\\ e &= f + g + h \\end{aligned}$$")
    (tmp_path / "task.html").write_text(report.task_page(assignment), encoding="utf-8")
    page.goto((tmp_path / "task.html").as_uri())
    upper, lower = (sign.bounding_box() for sign in page.locator("mo", has_text="=").all())
    assert upper["x"] == pytest.approx(lower["x"], abs=1)
    assert upper["y"] < lower["y"]
