import pytest

from tests.loader.helpers import CLEAN, SCALE, SHIFT, assert_correct, capture_exception, load_files

BROKEN = {
    "no colon": ("def bad(x)\n    return x", 1),
    "open bracket": ("def bad(x):\n    y = (x + 1\n    return y", 2),
    "open bracket at the end": ("def bad(x):\n    return f(x, [1", 2),
    "open header": ("def bad(x:\n    return x", 1),
    "stray bracket": ("def bad(x):\n    return x)", 2),
    "open string": ("def bad(x):\n    return 'a", 2),
    "open docstring": ('def bad(x):\n    """Doc\n    return x', 2),
    "python 2": ("def bad(x):\n    print 'a'\n    return x", 2),
    "curly quotes": ("def bad(x):\n    return \u201ca\u201d", 2),
    "no body": ("def bad(x):\n    # to do", 2),
    "body not indented": ("def bad(x):\nreturn x", 2),
    "return not indented": ("def bad(x):\n    y = x\nreturn y", 3),
    "prose in the body": ("def bad(x):\n    y = x\nnow return it\n    return y", 3),
    "uneven indent": ("def bad(x):\n    y = x\n  return y", 3),
    "indented by mistake": (" def bad(x):\n    return x", 1),
    "capital": ("Def bad(x):\n    return x", 1),
    "lambda": ("bad = lambda x: (x", 1),
    "decorated": ("@staticmethod\ndef bad(x):\n    return x +", 3),
    "repeated parameter": ("def bad(x, x):\n    return x", 1),
    "in the main guard": ("if __name__ == '__main__':\n    def bad(x):\n        return x +", 3),
    "nested brackets": ("def bad(x):\n    return " + "(" * 5000 + ")" * 5000, 2),
    "long sum": ("def bad(x):\n    return " + "x+" * 50_000 + "x", 1),
    "many signs": ("def bad(x):\n    return " + "-" * 50_000 + "x", 1),
}
AFTER = 'K = 2\ndef scale(x):\n    """Doc."""\n    return K * x\n'


@pytest.mark.parametrize(("text", "line"), BROKEN.values(), ids=BROKEN)
def test_a_syntax_error_costs_only_its_function(text, line):
    program = load_files(f"def bad(x): return 'old'\n{SHIFT}{text}\n{AFTER}", names=("scale", "shift", "bad"))
    ((name, problem),) = program.summary.problems.items()
    assert (name, problem.kind, problem.location.line) == ("bad", "syntax", line + 3)
    assert program.get_value("shift")(3) == 7
    assert program.summary.notes == ()


@pytest.mark.parametrize(
    "invalid_text",
    [
        "print 'done'",
        "Now let's try it (again:",
        "pip install numpy",
        "!ls (",
        "%matplotlib inline",
        "np.exp?",
        "files = !ls",
        "scale = scale(1",
        "if x:\n    print 'a'\nelse:\n    y = (",
        ">>> scale(1)\n2",
        "return 1",
        "    # done\nreturn to this later",
        "@ the lab we saw this",
        "except for zero it works",
        "x = 1 + \\",
        "Testing scale(x):",
        "def scale is done now",
        "while scale(x):\n    print 'a'",
        "x = await f()",
        "```python",
        "'''\ndef scale(x):\n    return 0\n'''\nprint 1",
        "!pip install \\\n    numpy",
    ],
)
def test_invalid_text_around_functions_does_not_affect_them(invalid_text):
    assert_correct(load_files(f"{SCALE}{invalid_text}\n{SHIFT}{invalid_text}\n"))
    assert_correct(load_files([invalid_text, SCALE, invalid_text, SHIFT + invalid_text]))


@pytest.mark.parametrize(
    "scale",
    [
        "%%time\n" + SCALE,
        "# timed\n%%capture out\n" + SCALE,
        "%%writefile work.py\n" + SCALE,
        "%time K = 2\ndef scale(x): return K * x",
        "    import math\n" + SCALE,
        "  def scale(x):\n      return 2 * x",
        "def scale(x):\n    !echo hello\n    y = (5\n       % 3)\n    return y * x",
        "def scale(x):\n    y = 2\n\treturn y * x",
        "def scale(x):\n        y = 2\n\treturn y * x",
        "def scale(x):\n\u00a0 \u00a0 return 2\u200b * x",
        "print 1\ndef scale(x):\n    y = [\n2,\n]\n# note\n    return y[0] * \\\nx",
        "print 1\ndef scale(x):\n    match x:\n        case _:\n            return 2 * x",
    ],
)
def test_magics_and_editor_artifacts_are_accepted(scale):
    assert_correct(load_files([scale, SHIFT, "%%bash\nscale = 1", "%%timeit\ndef scale(x): pass"]))


def test_a_method_syntax_error_is_isolated_and_reports_its_cell():
    body = "class M:\n    def a(self):\n        return (1\n    @staticmethod\n    def b():\n        return 2"
    program = load_files(["md:Title", "%%time\n" + body], names=("M.a", "M.b"))
    ((name, problem),) = program.summary.problems.items()
    location = problem.location
    assert (name, location.cell, location.line, location.text) == ("M.a", 2, 4, "return (1")
    assert "cell 2, line 4" in problem.message
    assert program.get_value("M").b() == 2


def test_a_broken_helper_is_explained_when_it_is_called():
    program = load_files("def two():\n    print 'a'\ndef scale(x): return two() * x\n" + SHIFT)
    error = capture_exception(program.get_value("scale"), 1)
    assert "Python 2" in program.explain_error(error).message
    assert program.locate_error(error).line == 2


def test_a_broken_constant_is_explained():
    program = load_files("K = 2)\ndef scale(x): return K * x\n" + SHIFT)
    assert program.explain_error(capture_exception(program.get_value("scale"), 1)).kind == "syntax"


def test_a_wrapper_does_not_hide_the_error():
    program = load_files("import functools\ndef scale(x)\n    return x\nscale = functools.cache(scale)")
    assert program.summary.problems["scale"].kind == "syntax"


def test_a_later_working_definition_wins():
    assert_correct(load_files(["def scale(x)\n    return", CLEAN]))


@pytest.mark.parametrize("control", ["\0", "\0" * 20, "\x01", "\x0b", "\x0c", "\x1a", "\x1b", "\x7f"])
@pytest.mark.parametrize("line", ["    # a{}b", "    'a{}b'", "{}"])
def test_control_characters_do_not_affect_loading(control, line):
    source = CLEAN.replace("\n", f"\n{line.format(control)}\n", 1)
    assert_correct(load_files([source]))
    assert_correct(load_files({"work.py": source}))
