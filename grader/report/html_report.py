"""The student's report as HTML."""

from functools import lru_cache
from typing import Any

from markupsafe import Markup

from grader.models.result import FAULTY_LINES, Result
from grader.report import assets
from grader.report.charts import render_chart
from grader.report.code_listing import CodeListing
from grader.report.environment import get_environment
from grader.report.formatting import escape_control_characters, to_single_line
from grader.report.view import CheckGroup, build_view


def html(result: Result, *, staff: bool = False, name: str = "") -> str:
    """Return a page that needs no network and runs no script."""
    title = to_single_line(f"{result.title}: {name or result.student}")
    body = html_fragment(result, staff=staff, name=name)
    return get_environment().get_template("page.html").render(title=title, body=body, wide=False)


def html_fragment(result: Result, *, staff: bool = False, name: str = "") -> Markup:
    """Return the report for a page that extends base.html."""
    report_view = build_view(result, staff=staff, name=name)
    staff_notes = report_view.result.staff
    template = get_environment().get_template("report.html")
    body = template.render(
        view=report_view,
        chart=render_chart,
        render_passed_checks=_render_passed_checks,
        listing=CodeListing(staff_notes.sources if staff_notes else ()),
        faulty_locations=[f.location for q in result.questions for f in q.findings if f.code == FAULTY_LINES],
    )
    return Markup(escape_control_characters(body))


@lru_cache(maxsize=1024)  # They are the same for all students who pass a question.
def _render_passed_checks(groups: tuple[CheckGroup, ...]) -> Markup:
    """Return the list of `groups`, which have neither details nor evidence."""
    macros: Any = get_environment().get_template("checks.html").module
    return Markup(macros.show_checks(groups, None))


def notebook_html(result: Result) -> str:
    """Return the report with styles that leave the rest of a notebook alone."""
    return f'<style>{assets.get_stylesheet()}</style><div class="ng">{html_fragment(result)}</div>'
