"""The report and the class page in Chromium."""

import base64

import pytest
from msgspec.structs import replace

from grader import read_submission, report
from grader.models.result import Adjustment, Example, Finding, Picture, Source
from grader.report.summary import summarise_result
from grader.similarity import SimilarPair
from tests.browser import browser, page  # noqa: F401
from tests.report.results import CODE, HELD, MIXED, PERFECT, make_failed_question, make_question, make_result

# ruff: noqa: F811

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
UNIDENTIFIED_FINDING = Finding(
    "differs", "differs", "It gives other values.", example=Example("scale(2)", "5", "1")
)
# The lowest contrast between any text and its background, as WCAG defines it.
CONTRAST = """() => {
  const getLuminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((part) => part / 255)
    .map((v) => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
    .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  const getBackground = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour.startsWith("rgba") ? getBackground(element.parentElement) : colour;
  };
  return Math.min(...[...document.querySelectorAll("main *")].map((element) => {
    const ratio = getLuminance(getComputedStyle(element).color) / getLuminance(getBackground(element));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture
def open_html(page, tmp_path):
    """Open a page from a file. A request for any other resource fails the test."""
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))

    def open_html(html, name="index.html"):
        (tmp_path / name).write_text(html, encoding="utf-8")
        page.goto((tmp_path / name).as_uri())
        return page

    yield open_html
    assert all(url.startswith((tmp_path.as_uri(), "data:")) for url in requested_urls)


@pytest.fixture(scope="module")
def class_page():
    def make_student_result(number):
        return make_result(
            make_failed_question("centre") if number % 10 == 0 else make_question("centre"),
            make_failed_question("scale", UNIDENTIFIED_FINDING, behaviour=str(number % 2))
            if number < 5
            else make_question("scale"),
            make_question("essay", None if number == 7 else 10.0, written="It is robust.", checks=()),
            student=f"s{number}",
        )

    results = [make_student_result(number) for number in range(250)]
    results[42] = replace(results[42], adjustments=(Adjustment("manual", 1.0, "Appeal.", stale=True),))
    results.append(replace(HELD, student="zz"))
    return report.class_page(
        (summarise_result(student_result) for student_result in results),
        title="Summary statistics",
        link=lambda student: f"{student}.html",
        names={"s99": "Sample Étudiant"},
        missing=["Sample Student 900"],
        unmatched=["notes.pdf"],
        pairs=[SimilarPair("s1", "s2", 0.9, frozenset({(0, 7)}), frozenset({(0, 4)}))],
        sources=lambda student: [Source("stats.py", CODE)],
    )


def get_visible_students(page):
    return page.locator("#students tbody tr:visible th a").all_inner_texts()


def test_report_expands_sections_with_findings(open_html):
    page = open_html(report.html(MIXED))
    assert page.locator(".question[open]").evaluate_all("all => all.map(q => q.id)") == [
        "q-centre",
        "q-scale",
        "q-essay",
        "q-bonus",
    ]
    assert page.locator(".first code").inner_text() == "centre"
    page.get_by_role("link", name="Go to").click()
    assert page.url.endswith("#q-centre")
    assert page.get_by_role("img", name="y against x. Yours runs from 0 to 2.").is_visible()
    assert not page.locator("#q-count .checks").is_visible()
    page.locator("#q-count summary").press("Enter")
    assert page.locator("#q-count .checks").is_visible()


def test_a_picture_is_shown(open_html):
    page = open_html(
        report.html(make_result(make_question("figure", pictures=(Picture("Histogram", PIXEL),))))
    )
    assert (
        page.get_by_role("img", name="Histogram").evaluate("img => img.checkVisibility() && img.naturalWidth")
        == 1
    )


def test_finding_links_to_its_source_line(open_html):
    page = open_html(report.html(MIXED, staff=True))
    page.get_by_role("link", name="stats.py, line 7").click()
    assert page.locator(":target").inner_text().strip() == "return X - X.mean(axis=1)  # Rows?"
    assert page.locator(".listing").text_content() == CODE


def test_a_graded_submission_is_reported(open_html, get_bundled_grader, tmp_path):
    grader = get_bundled_grader("logreg")
    faulty_sigmoid = "\n\ndef sigmoid(z):\n    return 1 / (1 + np.exp(np.asarray(z)))\n"
    (tmp_path / "logreg.py").write_text(grader.assignment.reference.read_text() + faulty_sigmoid)
    page = open_html(report.html(grader.grade(read_submission(tmp_path / "logreg.py"))))
    assert page.locator(".mark").inner_text() == "85 / 100"
    assert page.locator("#q-sigmoid .example").first.is_visible()
    assert page.locator("#q-sigmoid polyline").count() == 2
    assert "Right, once your sigmoid is fixed." in page.locator("#q-predict_proba").inner_text()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_pages_fit_a_phone_and_can_be_read(open_html, page, class_page, scheme):
    long_text = "w" * 300
    wide = make_result(
        make_failed_question(
            "centre", Finding("error", "a", long_text, example=Example(long_text, long_text, long_text))
        ),
        student=long_text,
    )
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme=scheme)
    for html in (report.html(PERFECT), report.html(MIXED, staff=True), report.html(wide), class_page):
        open_html(html).evaluate(
            "document.querySelectorAll('details').forEach(details => details.open = true)"
        )
        assert page.evaluate("document.documentElement.scrollWidth") == 340
        assert page.evaluate(CONTRAST) >= 4.5
    text_color = page.evaluate("parseInt(getComputedStyle(document.body).color.slice(4))")
    assert (text_color > 128) == (scheme == "dark")


def test_print_is_dark_on_white_and_has_every_student(open_html, page, class_page):
    page.emulate_media(media="print", color_scheme="dark")
    open_html(class_page)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert len(get_visible_students(page)) == 251


def test_a_notebook_keeps_its_own_styles(open_html):
    page = open_html(f"<p id=own><code>a</code></p>{report.notebook_html(MIXED)}")
    assert page.locator("#own code").evaluate("code => getComputedStyle(code).paddingLeft") == "0px"
    assert page.locator(".first code").evaluate("code => getComputedStyle(code).paddingLeft") != "0px"


def test_class_page_shows_statistics(open_html, class_page):
    page = open_html(class_page)
    assert "secret reason" in page.locator("#held").inner_text()
    assert page.locator("#stale a").all_inner_texts() == ["s42"]
    assert "notes.pdf" in page.locator("#unmatched").inner_text()
    assert "Sample Student 900" in page.locator("#missing").inner_text()
    marks = page.locator("#distribution svg").get_attribute("aria-label")
    assert all(part in marks for part in (" 1 from 30", " 29 from 60", " 220 at 100"))
    assert page.locator("#questions tbody tr").first.locator(".num").all_inner_texts() == ["90%", "90%"]
    assert page.locator("#mistakes .people a").count() == 25
    assert page.locator("#unnamed .people").all_text_contents() == ["s0 s2 s4 ", "s1 s3 "]
    assert page.locator("#written p").all_text_contents() == ["s7 It is robust."]


def test_the_class_page_sorts_and_searches(open_html, class_page):
    page = open_html(class_page)
    assert get_visible_students(page)[:5] == ["zz", "s42", "s0", "s1", "s2"]
    assert len(get_visible_students(page)) == 100
    page.get_by_role("button", name="Mark", exact=True).click()
    assert get_visible_students(page)[:2] == ["zz", "s0"]
    page.get_by_role("button", name="Mark", exact=True).click()
    page.get_by_role("button", name="Show more").click()
    assert (
        get_visible_students(page)[0],
        get_visible_students(page)[-1],
        len(get_visible_students(page)),
    ) == ("zz", "s0", 251)
    page.get_by_role("searchbox").fill("ETUDIANT")
    assert get_visible_students(page) == ["Sample Étudiant"]
    page.get_by_role("searchbox").fill("wrong_axis")
    assert page.get_by_role("status").inner_text() == "Showing 25 of 25"


def test_class_page_links_to_source_code(open_html, class_page):
    open_html(report.html(MIXED, staff=True), "s0.html")
    page = open_html(class_page)
    page.locator(".pair summary").click()
    left, right = page.locator(".pair mark").all()
    assert "X.mean" in left.inner_text()
    assert "def centre" in right.inner_text()
    assert left.bounding_box()["x"] + left.bounding_box()["width"] < right.bounding_box()["x"]
    page.locator('#students a[href="s0.html#code"]').click()
    assert "def centre" in page.locator(":target").inner_text()


@pytest.mark.parametrize("results", [[], [HELD]])
def test_a_class_with_no_marks_has_a_page(open_html, results):
    page = open_html(report.class_page(map(summarise_result, results), title="Early", link=str))
    assert get_visible_students(page) == [student_result.student for student_result in results]
    assert page.locator("#distribution").count() == 0


def test_search_and_order_survive_back(open_html, class_page, tmp_path):
    (tmp_path / "s240.html").write_text("<p>A report</p>")
    page = open_html(class_page)
    page.get_by_role("searchbox").fill("wrong_axis")
    for _ in range(2):
        page.get_by_role("button", name="Student", exact=True).click()
    expected = get_visible_students(page)
    page.locator("#students").get_by_role("link", name="s240").click()
    page.go_back()
    assert page.get_by_role("searchbox").input_value() == "wrong_axis"
    assert get_visible_students(page) == expected
    assert (len(expected), expected[0]) == (25, "s240")
