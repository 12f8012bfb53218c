"""What a student's report says, in each of its three forms."""

import os
import re
import shutil
import subprocess
import sys
from html import unescape
from pathlib import Path

import pytest
from msgspec.structs import replace

from grader import report
from grader.models.result import Adjustment, Curve, Example, Finding, Plot, Source
from grader.report.charts import render_chart
from grader.report.code_listing import MAX_LINES, CodeListing
from grader.report.view import build_view
from tests.report.results import (
    HELD,
    LINE,
    MIXED,
    PERFECT,
    WRONG_AXIS,
    make_check,
    make_failed_question,
    make_question,
    make_result,
)


@pytest.fixture(params=["terminal", "markdown", "html"])
def render_text(request):
    """Render a report in each format, and strip its markup."""

    def render_text(result, **options):
        if request.param == "html":
            text = unescape(re.sub("<[^>]*>", "", str(report.html_fragment(result, **options))))
        else:
            text = getattr(report, request.param)(result, **options)
        return " ".join(re.sub(r"[`*\\]", "", text).split())

    return render_text


def get_first_finding_code(result):
    report_view = build_view(result, staff=False, name="")
    return report_view.first_finding and report_view.first_finding.code


def test_report_starts_with_score_and_first_fix(render_text):
    text = render_text(MIXED)
    assert (
        text.index("22 / 40")
        < text.index("Fix this first")
        < text.index("mean of each row")
        < text.index("The count")
    )


@pytest.mark.parametrize(
    "expected",
    [
        "stats.py, line 7",
        "return X - X.mean(axis=1)",
        "centre(X)",
        "[[-0.5 -2.5] [ 1.5 1.5]]",
        "[[-1. -2.] [ 1. 2.]]",
        "Right, once your centre is fixed.",
        "Neatly done.",
        "core track",
        "Late: -2",
        "One day late.",
        "4 points of extra credit",
        "Because the mean moves.",
    ],
)
def test_report_contains_text(render_text, expected):
    assert expected in render_text(MIXED)


def test_cases_of_one_check_are_grouped(render_text):
    text = render_text(make_result(make_failed_question("centre")))
    assert text.count("It matches on random data") == 1
    assert "1 of 3 failed, 1 of 3 raised ValueError" in text
    assert "edge case, not run" in text


def test_public_check_message_is_shown_without_findings(render_text):
    public = make_check(
        "Small", "failed", public=True, message="Too large.", example=Example("f(1)", "3", "2")
    )
    text = render_text(make_result(make_question("f", 0.0, checks=(public,))))
    assert "Too large." in text
    assert "f(1)" in text


def test_a_perfect_report_is_short(render_text):
    assert "Everything is right" in render_text(PERFECT)
    assert "Fix this first" not in render_text(PERFECT)
    assert len(report.terminal(PERFECT).splitlines()) == 4 + len(PERFECT.questions)


def test_an_unmarked_answer_is_no_zero(render_text):
    text = render_text(
        make_result(make_question("centre"), make_question("essay", None, written="", checks=()))
    )
    assert "10 / 20 so far" in text
    assert "awaiting marking (10 points)" in text
    assert "We found no answer." in text
    assert not re.search(r"\b0 / 10", text)


def test_a_held_result_has_no_mark(render_text):
    text = render_text(replace(HELD, questions=MIXED.questions))
    assert "not your fault" in text
    assert " / " not in text
    assert "secret reason" in render_text(HELD, staff=True)


@pytest.mark.parametrize("hidden_count", [0, 1, 12])
def test_a_self_check_shows_passes_and_never_a_mark(render_text, hidden_count):
    text = render_text(replace(MIXED, hidden_checks_left=hidden_count))
    assert "3 of 4 public checks passed" in text
    assert "This is not a mark." in text
    assert (f"{hidden_count} hidden check" in text) == bool(hidden_count)
    assert not re.search(r"\d / \d|points?\b|Late|random data", text)


def test_a_clean_self_check_does_not_say_that_all_is_right(render_text):
    assert "Everything" not in render_text(replace(PERFECT, hidden_checks_left=4))


def test_staff_fields_appear_only_in_staff_reports(render_text):
    assert "secret" not in render_text(MIXED) + render_text(HELD) + report.html(MIXED) + report.notebook_html(
        MIXED
    )
    assert "import numpy" not in render_text(MIXED)
    assert "centre(secret_input)" in render_text(MIXED, staff=True)
    assert "test_hidden.py::test_centre[7919]" in render_text(MIXED, staff=True)


def test_a_stale_mark_is_flagged(render_text):
    change = Adjustment("manual", 2.5, "On appeal.", "centre", stale=True)
    text = render_text(replace(PERFECT, adjustments=(change,)))
    assert "Marked by staff (The centre): +2.5" in text
    assert "earlier submission" in text


def test_the_first_fix_is_the_earliest_root_cause():
    blocked = make_failed_question("a", Finding("blocked", "blocked", "Fix `b` first."))
    edge = make_question(
        "c",
        8.0,
        findings=(replace(WRONG_AXIS, code="edge"),),
        checks=(make_check(verdict="failed", kind="edge"),),
    )
    bonus = make_failed_question("d", replace(WRONG_AXIS, code="bonus"), extra_credit=True)
    later = make_failed_question("e", replace(WRONG_AXIS, code="later"))
    assert (
        get_first_finding_code(make_result(blocked, bonus, edge, make_failed_question("b"), later))
        == "wrong_axis"
    )
    assert get_first_finding_code(make_result(bonus, edge)) == "edge"


def test_submission_finding_comes_first_only_if_points_were_lost():
    syntax = (Finding("syntax", "syntax", "A bracket is open."),)
    missing = make_failed_question("a", Finding("missing", "missing", "`a` is not defined."))
    assert get_first_finding_code(make_result(missing, findings=syntax)) == "syntax"
    assert get_first_finding_code(make_result(make_failed_question("a"), findings=syntax)) == "wrong_axis"
    assert get_first_finding_code(replace(PERFECT, findings=syntax)) is None
    assert "A bracket is open." in report.terminal(replace(PERFECT, findings=syntax))


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "cp437"])
def test_terminal_report_respects_console_encoding(encoding):
    text = report.terminal(replace(MIXED, comment="λ → 0, 日本"), encoding=encoding)
    assert "x The centre" in text.encode(encoding).decode(encoding)


def test_terminal_report_avoids_heavy_imports():
    code = "import sys; from grader.report import terminal; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"rich", "pygments", "markdown_it", "numpy", "yaml"} & set(modules.split())


def test_compiled_template_is_cached_until_its_source_changes(tmp_path):
    copy = shutil.copytree(Path(report.__file__).parent.parent, tmp_path / "grader") / "report"
    code = "from grader.report.environment import *; print(get_environment().get_template('a.txt').render())"
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    for text in ("first", "second"):
        (copy / "templates" / "a.txt").write_text(text)
        before = set(copy.glob("__pycache__/template-*"))
        run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=variables, capture_output=True)
        assert run.stdout.decode().strip() == text
        assert len(set(copy.glob("__pycache__/template-*")) - before) == (text == "first")


@pytest.mark.parametrize(
    "values",
    [(), (3.0,), (0.0, 0.0), (1.7e308, -1.7e308), (1.7e308, 1.7e308), (5e-324, 0.0), (1.0, 1 + 1e-15)],
)
def test_any_curve_stays_inside_its_plot(values):
    curve = Curve(values, values)
    for expected in (curve, LINE):
        figure = render_chart(Plot("Curve", "x", "y", curve, expected))
        vertices = " ".join(re.findall('points="(.*?)"', str(figure))).split()
        assert len(vertices) >= len(values) + len(expected.x)
        assert all(0 <= float(x) <= 360 and 0 <= float(y) <= 200 for x, y in (c.split(",") for c in vertices))


def test_huge_listing_is_truncated_with_a_notice():
    [(caption, lines)] = CodeListing([Source("a.py", "'''\n" * 10**6), Source("b.py", "b = 1")]).iter_blocks()
    assert "not shown" in caption
    assert lines.count("<span") == MAX_LINES
