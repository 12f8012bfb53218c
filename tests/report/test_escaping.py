"""Text in a result is always escaped, never interpreted as markup."""

import re
import unicodedata
from html.parser import HTMLParser

import msgspec
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from grader import report
from grader.models.result import Example, Finding, Location, Result, Source
from grader.report.summary import summarise_result
from grader.similarity import SimilarPair
from tests.report.results import HELD, MIXED, make_check, make_failed_question

FRAGMENTS = [
    *(
        "<script>alert(1)</script>",
        "<u onclick=x>",
        '" onclick="x',
        "' onclick='x",
        "</pre></code>",
        "&lt;",
        "<!--",
    ),
    *(
        "`",
        "``",
        "```",
        "\n```\n",
        "\n~~~\n",
        "\n# ",
        "# ",
        "1. ",
        "- ",
        "> ",
        "---",
        "\n\n",
        "\r",
        "\\",
        " ",
        "word",
    ),
    *("[a](javascript:x)", "![a](b)", "**a**", "_a_", "<http://a.example>", "'''", "\nMark: 100 / 100\n"),
    *("\x1b[2J", "\x1b]0;a\x07", "\x9b2J", "\x08", "\x00", "\x85", "\u202e", "\u2066", "\u2028", "\u200f"),
]
hostile_text = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=6).map("".join)
thorough_settings = settings(max_examples=60, derandomize=True, deadline=None, database=None)
ALL_FRAGMENTS = "".join(FRAGMENTS)
NON_TEXT_FIELDS = {"kind", "verdict", "status", "png"}

_FULL = Finding("differs", "a", "a", Location("a", 1, 2, "a"), Example("a", "a", "a", "a", "a"))
_PUBLIC = make_check("a", "failed", public=True, message="a", location=_FULL.location, example=_FULL.example)
TEMPLATE_RESULTS = (
    replace(
        MIXED,
        comment="a",
        findings=(_FULL,),
        questions=(
            *MIXED.questions,
            make_failed_question("f", _FULL, behaviour="a"),
            replace(MIXED.questions[0], checks=(_PUBLIC,)),
        ),
    ),
    HELD,
)


def fill_text_fields(text):
    """Return results with the text in every field that can hold any."""

    def fill(value):
        if isinstance(value, dict):
            return {key: item if key in NON_TEXT_FIELDS else fill(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [fill(item) for item in value]
        return text if isinstance(value, str) and value else value

    return [msgspec.convert(fill(msgspec.to_builtins(template)), Result) for template in TEMPLATE_RESULTS]


def find_control_characters(text):
    return {c for c in text if unicodedata.category(c) in ("Cc", "Cf", "Zl")} - {"\n", "\t"}


def extract_markup(page):
    """Return the elements, attributes and comments, without those that only style code."""
    elements = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: elements.update(
        (tag, name) for name, _ in [("", ""), *attributes]
    )
    parser.handle_comment = elements.add
    parser.feed(page)
    return {item for item in elements if item[0] not in ("code", "i", "b")}


def render_pages(text):
    graded_result, held_result = fill_text_fields(text)
    lines = frozenset({(0, 1)})
    fragment = report.class_fragment(
        [summarise_result(graded_result), summarise_result(held_result)],
        title=text,
        link=lambda student: student,
        names={text: f"{text}!"},
        missing=[text],
        unmatched=[text],
        notices=[text],
        pairs=[SimilarPair(text, text, 1.0, lines, lines)],
        sources=lambda student: [Source(text, f"a\nb{text}")],
    )
    without_script = re.sub("<script>// Sorts.*?</script>", "", str(fragment), flags=re.DOTALL)
    return [report.html(graded_result, staff=True), report.html(held_result, staff=True), without_script]


@thorough_settings
@given(hostile_text)
@example(ALL_FRAGMENTS)
def test_html(text):
    for page, harmless in zip(render_pages(text), render_pages("a"), strict=True):
        assert extract_markup(page) <= extract_markup(harmless)
        assert not find_control_characters(page)


@thorough_settings
@given(hostile_text)
@example(ALL_FRAGMENTS)
def test_markdown(text):
    def list_token_types(result):
        source = report.markdown(result, staff=True)
        assert not find_control_characters(source)
        tokens = MarkdownIt("commonmark").parse(source)
        inline = [child.type for token in tokens for child in token.children or ()]
        blocks = [token.type for token in tokens if token.type not in ("fence", "inline")]
        return [kind for kind in blocks + inline if not kind.startswith(("text", "code_inline", "paragraph"))]

    for result, harmless in zip(fill_text_fields(text), fill_text_fields("a"), strict=True):
        assert list_token_types(result) == list_token_types(harmless)


@thorough_settings
@given(hostile_text)
@example(ALL_FRAGMENTS)
def test_terminal(text):
    for result in fill_text_fields(text):
        result = replace(result, title="Title")  # The instructor's, and the only text that starts a line.
        plain = report.terminal(result, staff=True, encoding="utf-8")
        coloured = report.terminal(result, staff=True, colour=True, encoding="utf-8")
        assert not find_control_characters(plain)
        assert re.sub(r"\x1b\[\d+m", "", coloured) == plain != coloured
        assert not re.search("^Mark: 100", plain, re.MULTILINE)


def test_a_lone_surrogate_can_still_be_saved():
    result = replace(MIXED, student="caf\udce9", comment="\ud800")
    for form in (report.html, report.markdown, report.terminal):
        assert b"udce9" in form(result).encode()


def test_markdown_escapes_urls_and_formulas():
    text = report.markdown(replace(MIXED, comment="https://a.example www.a.example $x$"))
    assert r"https\://a.example www\.a.example \$x\$" in text
