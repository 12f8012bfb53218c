"""Each kind of `forbid` entry, in a submitted file and in a live namespace."""

import linecache

import pytest

from grader.loader import wrap_namespace
from grader.rpc.load_plan import LoadPlan
from tests.loader.helpers import load_files

SOLVE = "numpy.linalg.solve"
CASES = [
    ("numpy.linalg", "def f(x): return np.linalg.norm(x)", True),
    ("numpy.linalg", "norm = np.linalg.norm\ndef f(x): return norm(x)", True),
    (SOLVE, "from numpy import *\ndef f(x): return linalg.solve(x, x)", True),
    (SOLVE, "from numpy.linalg import *\ndef f(x): return solve(x, x)", True),
    (SOLVE, "def f(x):\n    la = np.linalg\n    return getattr(la, 'sol' + 've')(x, x)", True),
    (SOLVE, "import importlib\ndef f(x): return importlib.import_module('numpy.linalg').solve", True),
    (SOLVE, "def f(x):\n    import numpy.linalg as la\n    return la.solve(x, x)", True),
    (SOLVE, "def f(x): return np.linalg.norm(x)", False),
    ("sorted", "g = sorted\ndef h(x): return g(x)\ndef f(x): return h(x)", True),
    ("sorted", "import builtins\nf = lambda x: builtins.sorted(x)", True),
    ("sorted", "import functools\n@functools.cache\ndef f(x): return eval('sorted(x)')", True),
    ("sorted", "class A:\n    def g(self, x): return sorted(x)\ndef f(x): return A().g(x)", True),
    ("sorted", "def sorted(x): return x\ndef f(x): return sorted(x)", False),
    ("sorted", "def f(x):\n    sorted = x\n    return sorted", False),
    ("sorted", "import statistics\ndef f(x): return statistics.median(x)\nprint(sorted([1]))", False),
    (".sort", "def f(x): x.sort()", True),
    (".sort", "def f(x): return np.sort(x)", False),
    (".sort", "class A:\n    def sort(self): pass\ndef f(x): A().sort()", False),
    (".fromkeys", "g = dict.fromkeys\ndef f(x): return g(x)", True),
    ("loops", "def f(x): return [v for v in x]", True),
    ("loops", "def f(x): return x\nfor i in range(2): f(i)", False),
]


@pytest.mark.parametrize(("entry", "source", "is_violation"), CASES)
@pytest.mark.parametrize("live", [False, True])
def test_entry_is_enforced(entry, source, is_violation, live, monkeypatch):
    source = f"import numpy as np\n{source}\n"
    if live:
        monkeypatch.setitem(linecache.cache, "cell", (0, None, source.splitlines(True), "cell"))
        namespace = {"__name__": "__main__"}
        exec(compile(source, "cell", "exec"), namespace)
        program = wrap_namespace(namespace, LoadPlan("work.py", ("f",), forbid=(entry,)))
    else:
        program = load_files(source, names=("f",), forbid=(entry,))
    assert [problem.kind for problem in program.summary.problems.values()] == ["forbidden"] * is_violation


@pytest.mark.parametrize(
    "source", ["import tools\ndef f(x): return tools.g(x)", "def f(x):\n    from tools import g\n    g(x)"]
)
def test_violation_in_another_file(source):
    files = {"work.py": source, "tools.py": "def g(x): return sorted(x)"}
    assert (
        load_files(files, names=("f",), forbid=("sorted",)).summary.problems["f"].location.file == "tools.py"
    )


@pytest.mark.parametrize(("followed", "expected"), [({}, []), ({"g": ("f",)}, ["g"])])
def test_question_entry_applies_to_its_names(followed, expected):
    source = "def f(x): return sorted(x)\ndef g(x): return f(x)"
    program = load_files(source, names=("f", "g"), forbid_by_name={"g": ("sorted",)}, followed=followed)
    assert list(program.summary.problems) == expected


def test_violation_in_a_variable():
    program = load_files("a = sorted([1])\nb = 2", names=("a", "b"), variables=("a", "b"), forbid=("sorted",))
    assert list(program.summary.problems) == ["a"]
