import contextlib
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from grader.loader import NameUnavailableError
from tests.loader.helpers import CLEAN, assert_correct, load_files

deterministic_settings = settings(
    derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)

PRELUDE = "a = 1\nb = 2\nc = 3\nP = [1]\nQ = [2]\nR = [3]\ndef f(): return 1\ndef g(): return 2\n"
TEMPLATES = (
    "{n} = {k}",
    "{n} = {m} + {k}",
    "{n} *= {m}",
    "{n}, {m} = {m}, {n}",
    "{n} = sum({L})",
    "{n} = {L}.pop() if len({L}) > 1 else 0",
    "{n} = {f}()",
    "{L} = [{n}]",
    "{L} = {M}",
    "{L} = {M} = [{k}]",
    "{L} = {M} + [{n}]",
    "{L} += [{n}]",
    "{L}.append({n})",
    "{L}[0] = {f}()",
    "for i in range({k}):\n    {L}.append(i + {n})",
    "if {n} > {k}:\n    {m} = {k}\n    {L}.append(0)\nelse:\n    {n} += 1",
    "if {n} % 2:\n    def {f}(): return {m}",
    "try:\n    {n} = {L}[{k}]\nexcept IndexError:\n    {m} = {k}",
    "def {f}(): return {n} + len({L})",
    "def {f}(x={n}): return x",
    "def {f}(x=len({L})): return x",
    "def {f}():\n    global {n}\n    {n} += {k}\n    return {n}",
    "def {f}():\n    {L}.append({k})\n    return 0",
    "{f} = lambda: {n} * {k}",
    "{f}()",
    "def put(x, y): x.append(y)\nput({L}, {n})",
)
numbers, lists = st.sampled_from("abc"), st.sampled_from("PQR")
statements = st.builds(
    str.format,
    st.sampled_from(TEMPLATES),
    n=numbers,
    m=numbers,
    L=lists,
    M=lists,
    f=st.sampled_from("fg"),
    k=st.integers(0, 4),
)


@deterministic_settings
@given(st.lists(statements, max_size=12), st.sampled_from([*"abcPQR", "f()", "g()"]), st.booleans())
def test_plain_mode_and_a_slice_that_claims_to_match_it_compute_what_python_does(body, answer, as_notebook):
    cells = [PRELUDE, *body, f"def answer(): return {answer}"]
    full_namespace = {}
    exec("\n".join(cells), full_namespace)
    expected = full_namespace["answer"]()
    files = cells if as_notebook else "\n".join(cells)
    assert load_files(files, names=("answer",), mode="plain").get_value("answer")() == expected
    program = load_files(files, names=("answer",))
    assert not program.summary.matches_plain_run or program.get_value("answer")() == expected


EDITED_FUNCTION = (
    'def edited(x, y=(1, 2)):\n    """Doc."""\n    if x:\n        y = [x, {"a": 1}]\n    return y\n'
)
NEIGHBOURS = (
    'def scale(x):\n    """Doc (first."""\n    return K * x\n\n',
    '\nK = 2\n\ndef shift(x):\n    """Doc."""\n    return scale(x) + 1\n',
)
TYPOS = st.sampled_from([*"()[]{}'\":,=\\\t\n#$\u201c\0", "", '"""', "'''", "  ", "print x", "def "])


@deterministic_settings
@given(
    st.lists(
        st.tuples(st.integers(5, len(EDITED_FUNCTION) - 2), st.integers(0, 3), TYPOS), min_size=1, max_size=3
    )
)
def test_typos_in_one_function_do_not_affect_the_others(edits):
    text = EDITED_FUNCTION
    for index, removed, inserted in edits:
        text = text[:index] + inserted + text[index + removed :]
    assert_correct(load_files({"work.py": text.join(NEIGHBOURS)}))


KEYWORDS = "def class if else try except for in import from as return lambda global with"
SYMBOLS = 'scale shift M self x 1 . , : = * @ % %% ! ( ) [ \' """ \\ #'
FRAGMENTS = ("\n", "\n    ", "\n\t", "def scale(x):", "class M:", "%%add_to M\n", "from a import *\n")
TOKENS = st.sampled_from([*KEYWORDS.split(), *SYMBOLS.split(), *FRAGMENTS])
random_token_text = st.lists(TOKENS, max_size=30).map(" ".join)


@deterministic_settings
@given(
    st.lists(random_token_text, min_size=1, max_size=3),
    random_token_text,
    st.sampled_from([{}, {"run_all": True}, {"mode": "plain"}]),
)
def test_any_text_gives_a_summary(cells, sibling, plan):
    files = {"work.py": "\n".join(cells), "a.py": sibling}
    for submission in (files, cells):
        program = load_files(submission, names=("scale", "M.shift"), forbid=("x",), **plan)
        with contextlib.suppress(NameUnavailableError):
            program.get_value("scale")
            assert "scale" not in program.summary.problems
    assert {path.name for path in Path().iterdir()} <= files.keys()


COMMENT_WORDS = [
    "step",
    "Gr\u00f6\u00dfe",
    "r\u00e9sum\u00e9",
    "\u201closs\u201d",
    "\u2013",
    "\u00b11",
    "5\u20ac",
]


@deterministic_settings
@given(
    st.lists(st.sampled_from(COMMENT_WORDS), max_size=6).map(" ".join),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["    ", "\t", "  "]),
)
def test_the_way_a_file_is_saved_does_not_matter(comment, encoding, newline, indent):
    text = f"# {comment}\n{CLEAN}".replace("    ", indent).replace("\n", newline)
    assert_correct(load_files({"work.py": text.encode(encoding)}))
