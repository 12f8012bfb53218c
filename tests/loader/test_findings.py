import sys

import pytest

from grader.loader import NameUnavailableError, wrap_namespace
from grader.rpc.load_plan import LoadPlan
from tests.loader.helpers import CLEAN, SCALE, SHIFT, assert_correct, capture_exception, load_files

FORBID = ("colorsys", "xml.dom")
FORBIDDEN_SCALE = "def scale(x): return 2 * x * colorsys.ONE_THIRD * 3\n"


def get_problem_kinds(program):
    return {name: problem.kind for name, problem in program.summary.problems.items()}


@pytest.mark.parametrize("spelling", ["scael", "Scale", "scale_", "my_scale"])
def test_a_misspelt_name_is_found(spelling):
    program = load_files(CLEAN.replace("def scale", f"def {spelling}"))
    assert f"found `{spelling}`; did you mean `scale`?" in program.summary.problems["scale"].message
    with pytest.raises(NameUnavailableError):
        program.get_value("scale")


def test_another_graded_name_is_no_misspelling():
    assert (
        load_files("def scale2(): pass", names=("scale", "scale2")).summary.problems["scale"].code
        == "missing_name"
    )


def test_a_misspelt_method_is_found():
    problems = load_files(
        "class M:\n    def predcit(self): pass", names=("M.predict", "N.fit")
    ).summary.problems
    assert "found `predcit`; did you mean `predict`?" in problems["M.predict"].message
    assert "`N` is not defined" in problems["N.fit"].message


def test_a_failed_definition_does_not_fall_back():
    problem = load_files(SCALE + "import absent\n@absent.fast\n" + SCALE).summary.problems["scale"]
    assert (problem.kind, problem.location.line) == ("error", 3)
    assert "No module named 'absent'" in problem.message


def test_a_name_error_is_traced_to_the_first_failure():
    program = load_files(["data = open('no.csv')\nK = len(data)", "def scale(x):\n    return K * x"])
    error = capture_exception(program.get_value("scale"), 1)
    cause, location = program.explain_error(error), program.locate_error(error)
    assert cause.message.startswith(
        "`K` could not be set. The statement at cell 1, line 1 raised FileNotFound"
    )
    assert (location.cell, location.line, location.text) == (2, 2, "return K * x")


def test_an_ordinary_error_has_no_explanation():
    program = load_files("def scale(x): return undefined")
    assert program.explain_error(capture_exception(program.get_value("scale"), 1)) is None


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("def scale(x): return np.float(x)", "Use `float`"),
        ("def scale(x): return np.Inf", "Use `np.inf`"),
        ("from numpy import round_\ndef scale(x): return round_(x)", "Use `np.round`"),
        ("def scale(x): return float(np.ones((1, 2)))", "a.item()"),
        ("def scale(x): np.ones(2)[0] = np.ones(2)", "a.item()"),
    ],
)
def test_numpy_incompatibility_is_explained(code, advice):
    program = load_files("import numpy as np\n" + code)
    assert advice in program.explain_error(capture_exception(program.get_value("scale"), 1)).message


@pytest.mark.parametrize(
    "source",
    [
        "import colorsys\n" + FORBIDDEN_SCALE,
        "from colorsys import rgb_to_hls as scale\n",
        "from colorsys import *\ndef scale(x): return ONE_SIXTH or rgb_to_hls(x)\n",
        "def scale(x):\n    import colorsys\n",
        "import colorsys as c\nf = c.rgb_to_hls\ndef g(x): return f(x)\ndef scale(x): return g(x)\n",
        "def scale(x): return __import__('colorsys')\n",
        "import importlib\ndef scale(x): return importlib.import_module('colorsys')\n",
        "from xml import dom\ndef scale(x): return dom\n",
        "from tools import f\ndef scale(x): return f(x)\n",
    ],
)
def test_a_forbidden_library_costs_only_the_function_that_uses_it(source):
    files = {"work.py": source + SHIFT, "tools.py": "import colorsys\ndef f(x): return colorsys"}
    assert get_problem_kinds(load_files(files, forbid=FORBID)) == {"scale": "forbidden"}


@pytest.mark.parametrize(
    "source",
    [
        "import colorsys\n" + CLEAN + "print(colorsys.ONE_THIRD, scale(1))",
        "import colorsys\n" + FORBIDDEN_SCALE + CLEAN,
        CLEAN + "from colorsys import rgb_to_hls as scale",
        "from colorsys import *\nimport xml.sax\n" + CLEAN.replace("2", "len([xml, xml])"),
        "try:\n    from colorsys import rgb_to_hls as scale\nexcept ImportError:\n"
        "    scale = lambda x: 2 * x\n" + SHIFT,
        "import colorsys\nK = 2\n" + CLEAN.replace("2", "K") + "K = colorsys.ONE_THIRD",
        "import colorsys\nL = []\ndef scale(x): return L and 0 or 2 * x\n" + SHIFT + "L.append(colorsys)",
    ],
)
@pytest.mark.parametrize("run_all", [False, True])
def test_a_forbidden_library_elsewhere_is_not_even_imported(source, run_all, monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    assert_correct(load_files(source, forbid=FORBID, run_all=run_all))
    assert "colorsys" not in sys.modules


def test_a_computed_import_is_stopped_when_it_runs():
    source = "from importlib import import_module\ndef scale(x): return import_module('COLORSYS'.lower())"
    program = load_files(source, forbid=FORBID)
    assert program.explain_error(capture_exception(program.get_value("scale"), 1)).kind == "forbidden"


def test_forbidden_use_is_detected_per_method():
    source = """
        import colorsys
        class M:
            def a(self): return self._helper()
            def b(self): return self.a()
            def c(self): return 1
            def _helper(self): return colorsys
            def compare(self): import colorsys
    """
    assert get_problem_kinds(load_files(source, names=("M.a", "M.b", "M.c"), forbid=FORBID)) == {
        "M.a": "forbidden"
    }
    assert get_problem_kinds(load_files(source, names=("M",), forbid=FORBID)) == {}


def test_dependencies_follow_helpers_missing_names_and_methods():
    source = (
        "def h(): return a()\ndef b(): return h()\ndef c(): return 1\nclass M:\n    def f(self): return b()"
    )
    dependencies = load_files(source, names=("a", "b", "c", "M.f", "M.g")).summary.dependencies
    assert dependencies == {"a": (), "b": ("a",), "c": (), "M.f": ("a", "b", "M.g"), "M.g": ("a", "b", "M.f")}


@pytest.mark.parametrize(
    "files",
    [
        {"work.py": "def scale(x): return 0\n" + SHIFT},
        {"work.py": SHIFT},
        {"work.py": "def scale(x)\n" + SHIFT},
        {"work.py": "def scale(x): return 0\ndef shift(x, f=scale): return f(x) + 1"},
        {"work.py": "def scale(x): return 0\ndef shift(x, six=scale(3)): return six + 1"},
        {"work.py": "def scale(x): return 0\nf = scale\nshift = lambda x: f(x) + 1\nscale = 3"},
        {"work.py": "def mine(x): return 0\nscale = mine\ndef shift(x): return mine(x) + 1"},
        {"work.py": "from a import *", "a.py": "def scale(x): return 0\n" + SHIFT},
        {"work.py": "import a\ndef shift(x): return a.scale(x) + 1", "a.py": "def scale(x): return 0"},
    ],
)
@pytest.mark.parametrize("run_all", [False, True])
def test_a_replacement_reaches_every_caller(files, run_all):
    assert load_files(files, run_all=run_all).summary.dependencies["shift"] == ("scale",)
    assert_correct(load_files(files, replacements={"scale": lambda x: 2 * x}, run_all=run_all))


@pytest.mark.parametrize("method", ["def a(self): return 0", "def a(self: return", "pass"])
def test_a_method_is_replaced(method):
    source = f"class M:\n    k = 2\n    {method}\n    def b(self): return self.a() + 1"
    program = load_files(source, names=("M.a", "M.b"), replacements={"M.a": lambda self: self.k})
    assert (program.summary.problems, program.get_value("M")().b()) == ({}, 3)


def test_live_definitions_have_the_same_interface():
    namespace = {"__name__": "live"}
    exec("def scael(x): return 1 / x\ndef shift(x): return scale(x)\nanswer = ...", namespace)
    program = wrap_namespace(namespace, LoadPlan("work.py", ("scale", "shift", "answer")))
    assert [problem.code for problem in program.summary.problems.values()] == ["misspelt_name", "unanswered"]
    assert program.summary.dependencies["shift"] == ("scale",)
    assert program.locate_error(capture_exception(program.get_value("scael"), 0)).line == 1
    with pytest.raises(NameUnavailableError):
        program.get_value("scale")


def test_a_forbidden_import_that_is_never_reached_costs_nothing():
    source_with_optional_import = (
        "def scale(x, verify=False):\n    if verify:\n        import sklearn\n    return 2 * x\n"
    )
    program = load_files(source_with_optional_import + SHIFT, forbid=("sklearn",))
    assert_correct(program)
    assert program.explain_error(capture_exception(program.get_value("scale"), 3, True)).kind == "forbidden"
