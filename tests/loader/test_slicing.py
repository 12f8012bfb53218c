import inspect
import sys

import numpy as np
import pytest

from grader.loader import NameUnavailableError
from tests.loader.helpers import (
    CLEAN,
    SCALE,
    SHIFT,
    TRAIN,
    assert_correct,
    load_files,
    load_in_plain_mode,
)

BY_K = "def scale(x):\n    return K * x\n" + SHIFT
BY_CFG = "def scale(x):\n    return CFG['k'] * x\n" + SHIFT
BY_TABLE = "def scale(x):\n    return len(TABLE) * x\n" + SHIFT
INCORRECT = "def scale(x):\n    return 0\n"

CORRECT = {
    "constant below": BY_K + "K = 2",
    "constant changed": "K = 1\n" + BY_K + "K *= 2",
    "constant from constants": "A = 1\nK = A + 1\nA = 50\n" + BY_K,
    "constant from a helper": "A = 2\ndef get(): return A\nK = get()\nA = 9\n" + BY_K,
    "constant from a helper since redefined": "def get(): return 2\nK = get()\ndef get(): return 9\n" + BY_K,
    "constant passed to training": f"K = 2\n{BY_K}def run(k):\n    k *= 2\n    {TRAIN}\nrun(K)\n"
    f"print(K, {TRAIN})",
    "constant by walrus": "print(K := 2)\n" + BY_K,
    "constant by match": "match 1:\n    case 1:\n        K = 2\n" + BY_K,
    "constant kept when input fails": "K = 2\n" + BY_K + "K = int(input('k? '))",
    "constant reused as a counter": f"K = 2\n{BY_K}for K in (5, 6):\n    {TRAIN}",
    "constant changed in the main guard": f"K = 2\n{BY_K}if __name__ == '__main__':\n    K = 5\n    {TRAIN}",
    "constant only in the main guard": f"{BY_K}if __name__ == '__main__':\n    K = 2\n    {TRAIN}",
    "constant filled in by the main guard": f"K = None\n{BY_K}if __name__ == '__main__':\n    K = 2",
    "constant from argparse": "import argparse\np = argparse.ArgumentParser()\n"
    "p.add_argument('--k', default=2)\nK = p.parse_args().k\n" + BY_K,
    "constant named like a builtin": "def scale(x):\n    return max * x\nmax = 2\n" + SHIFT,
    "constant deleted": "A = 2\nK = A\ndel A\n" + BY_K,
    "item set": "CFG = {'k': 1}\n" + BY_CFG + "CFG['k'] = 2",
    "update": "CFG = {}\nCFG.update(k=2)\n" + BY_CFG,
    "only read by training": f"CFG = {{'k': 2}}\n{BY_CFG}def run(c):\n    {TRAIN}\n    return c['k']\n"
    f"run(CFG)\nw = run({{'k': CFG.get('k')}})",
    "varied in an experiment": f"CFG = {{'k': 2}}\n{BY_CFG}for k in (5, 6):\n    CFG['k'] = k\n"
    f"    scale({TRAIN})",
    "appended in a loop": "TABLE = []\nfor i in range(2):\n    TABLE.append(i)\n" + BY_TABLE,
    "loop counter of earlier training": f"for i in range(1):\n    {TRAIN}\nTABLE = []\n"
    "for i in range(2):\n    TABLE.append(i)\n" + BY_TABLE,
    "registry": "CFG = {}\ndef register(f):\n    CFG[f.__name__] = f()\n    return f\n@register\n"
    "def k(): return 2\n" + BY_CFG,
    "setup": "K = 0\ndef setup():\n    global K\n    K = 2\nsetup()\n" + BY_K,
    "setup only": "def setup():\n    global K\n    K = 2\nif __name__ == '__main__':\n    setup()\n" + BY_K,
    "graded function keeps a log": f"LOG = []\ndef scale(x):\n    LOG.append(x)\n    return 2 * x\n"
    f"{SHIFT}shift({TRAIN})",
    "function attribute": "def scale(x): return scale.k * x\nscale.k = 2\n" + SHIFT,
    "in if": f"if True:\n    def scale(x): return 2 * x\n    {TRAIN}\nelse:\n    def scale(x): return 0\n"
    + SHIFT,
    "in elif": "N = 2\nif N == 1:\n    K = 1\nelif N == 2:\n    N = 3\n    K = 2\nelse:\n    K = 3\n" + BY_K,
    "in try": f"try:\n    open('no.csv')\n    def scale(x): return 2 * x\n    {TRAIN}\n"
    f"except Exception as e:\n    print(e)\n" + SHIFT,
    "in with": f"import warnings\nwith warnings.catch_warnings():\n    def scale(x): return 2 * x\n"
    f"    {TRAIN}\n" + SHIFT,
    "in the main guard": f"{INCORRECT}if __name__ == '__main__':\n    def scale(x): "
    f"return 2 * x\n    {TRAIN}\n" + SHIFT,
    "optional import": "try:\n    import absent\n    K = 9\nexcept ImportError:\n    K = 2\n" + BY_K,
    "optional faster version": CLEAN
    + "try:\n    import absent\n    def scale(x): return absent.f(x)\nexcept ImportError:\n    pass",
    "unused imports": "import math, absent\nfrom google.colab import drive\ndrive.mount('/x')\n"
    "K = math.floor(2.5)\n" + BY_K,
    "one bad name in an import": "from math import floor, absent\nK = floor(2.5)\n" + BY_K,
    "two submodules": "import xml.dom\nimport xml.sax\nK = xml.dom.Node.ATTRIBUTE_NODE\n" + BY_K,
    "star import": "from absent import *\nfrom math import *\ndef scale(x): return floor(2.5) * x\n" + SHIFT,
    "star import over a builtin": "from numpy import *\ndef scale(x): return sum([[x], [x]], axis=0)[0]\n"
    + SHIFT,
    "tqdm": "from tqdm.auto import tqdm, trange\nimport tqdm as t\ndef scale(x):\n"
    "    bar = tqdm(range(2), desc='a')\n    bar.set_postfix(a=1)\n    t.tqdm.write('')\n"
    "    with tqdm(total=1) as b:\n        b.update(1)\n    return sum(x for _ in bar for _ in trange(1))\n"
    + SHIFT,
    "numba": "import numba\nfrom numba import njit, float64\n@njit(float64(float64))\n"
    "def scale(x): return 2 * x\n"
    "@numba.jit\ndef shift(x): return scale(x) + 1",
    "annotations": "def scale(x: NDArray[Absent]) -> absent.T:\n    return 2 * x\n" + SHIFT,
    "dataclass": "from dataclasses import dataclass\nfrom typing import ClassVar\n@dataclass\nclass C:\n"
    "    n: ClassVar[int] = 1\n    k: int\nK = C(2).k\n" + BY_K,
    "default from a trained model": f"{SHIFT}w = [shift({TRAIN})]\n"
    "def scale(x, w=w[0], *, v=open('no.csv')): return 2 * x\n",
    "default that is used": "def pick(): return 2\nk = pick()\ndef scale(x, k=k): return k * x\nk = 9\n"
    + SHIFT,
    "default before a change": "K = 2\ndef scale(x, k=K): return k * x\nK = 9\n" + SHIFT,
    "decorated": "def twice(f):\n    return lambda x: 2 * f(x)\n@twice\ndef scale(x): return x\n" + SHIFT,
    "vectorized": "import numpy as np\n" + CLEAN + "scale = np.vectorize(scale)",
    "wrapped by a helper": "def scale(x): return x\ndef twice(f):\n    def g(x): return 2 * f(x)\n"
    "    return g\n"
    "scale = twice(scale)\n" + SHIFT,
    "made by a factory": INCORRECT + "def make(k): return lambda x: k * x\nscale = make(2)\n" + SHIFT,
    "callable object": INCORRECT + "class S:\n    def __call__(self, x): return 2 * x\nscale = S()\n" + SHIFT,
    "static method": INCORRECT
    + "class S:\n    @staticmethod\n    def f(x): return 2 * x\nscale = S.f\n"
    + SHIFT,
    "picked from a table": INCORRECT + "T = {'a': lambda x: 2 * x}\nscale = T['a']\n" + SHIFT,
    "alias": INCORRECT + "def better(x): return 2 * x\nscale = better\n" + SHIFT,
    "lambda": INCORRECT + "scale, other = (lambda x: 2 * x), 1\n" + SHIFT,
    "partial": "from functools import partial\ndef scale(k, x): return k * x\nscale = partial(scale, 2)\n"
    + SHIFT,
    "redefined": INCORRECT + CLEAN,
    "locals and attributes are no dependencies": f"def scale(x):\n    k = x.real\n"
    f"    return sum(y for y in (k, k))\n{SHIFT}"
    f"x = k = y = real = {TRAIN}",
    "helper reused for a result": f"def k(): return 2\ndef scale(x): return k() * x\n"
    f"{SHIFT}k = shift({TRAIN})",
    "builtin reused": f"def scale(x): return sum([x, x])\n{SHIFT}sum = 0\nsum += 1",
    "import reused": "from math import e\ndef scale(x): return int(e) * x\n"
    + SHIFT
    + "for e in range(9): pass",
    "result of a name needed as a constant": SCALE + "def one(): return 1\none = one()\nONE = one\n"
    "def shift(x): return scale(x) + ONE",
    "imported constant reused for a result": "from math import e\ndef scale(x): return int(e) * x\n"
    + SHIFT
    + f"e = shift({TRAIN})",
    "constant that a star import has too": "from math import *\n" + BY_K.replace("K", "gamma") + "gamma = 2",
    "class replaced by its instance": "class C:\n    def __init__(self): self.k = 2\nC = C()\n"
    + BY_K.replace("K", "C.k"),
    "helper replaced by its result": "def K(): return 2\nK = K()\n" + BY_K,
    "result rounded": CLEAN + f"scale = scale({TRAIN})\nscale = round(scale)",
    "constant that a method would read": "class H:\n    def k(self): return K\nh = H()\nA = 1\nA += 1\n"
    "K = A\ndef scale(x): return h.k() * x\n" + SHIFT,
    "main guard with a second test": BY_K + "if __name__ == '__main__' and True:\n    K = 2",
    "star import of tqdm": "from tqdm import *\nK = len(list(trange(2)))\n" + BY_K,
    "exit and input": "import sys\nname = input()\nsys.exit()\nexit()\nquit()\n" + CLEAN,
    "looked up by name": "def two(): return 2\ndef scale(x): return globals()['two']() * x\n" + SHIFT,
    "exported notebook": "get_ipython().run_line_magic('matplotlib', 'inline')\n"
    "get_ipython().run_cell_magic('time', '', 'def scale(x):\\n    return 2 * x\\n')\n" + SHIFT,
    "invalid escape": "def scale(x):\n    '''\\sigma'''\n    return 2 * x\n" + SHIFT,
    "many names": "def scale(x):\n    if not x: "
    + "; ".join(f"x.a{n}" for n in range(300))
    + "\n    return K * x\nK = 2\n"
    + SHIFT,
    "import in a later cell": ["K = math.floor(2.5)", BY_K, "import math"],
    "table in a later cell": ["K = len(T)", BY_K, "T = []\nT.append(1)\nT.append(2)"],
    "decorator in a later cell": [
        "@twice\ndef scale(x): return x",
        SHIFT,
        "def twice(f): return lambda x: K * f(x)",
        "K = 2",
    ],
    "helper of a helper in a later cell": ["def get(): return two()\nK = get()", BY_K, "def two(): return 2"],
    "wrapper above the definition": ["import numpy as np\nscale = np.vectorize(scale)", CLEAN],
}
# No slice can see these effects.
CORRECT_IN_PLAIN_MODE = {
    "made in a loop": "for name, b in (('scale', 0), ('shift', 1)):\n"
    "    globals()[name] = lambda x, b=b: 2 * x + b",
    "annotations that are read": "from functools import singledispatch\nfrom numbers import Real\n"
    "@singledispatch\ndef scale(x): return 0\n@scale.register\ndef _(x: Real): return 2 * x\n" + SHIFT,
    "update with a result": "CFG = {}\nk = CFG.setdefault('k', 2)\n" + BY_CFG,
    "changed through an alias": "CFG = {}\nc = CFG\nd = c\nd['k'] = 2\n" + BY_CFG,
    "changed through a chained assignment": "CFG = c = {}\nc['k'] = 2\n" + BY_CFG,
    "changed through a loop variable": "CFG = {}\nfor c in [CFG]:\n    c['k'] = 2\n" + BY_CFG,
    "changed by a helper": "CFG = {}\ndef put(c): c['k'] = 2\ndef fill(a, c): put(c)\nfill(0, c=CFG)\n"
    + BY_CFG,
    "appended by a function": "TABLE = []\ndef add(): TABLE.append(1)\ndef both(): add(); add()\nboth()\n"
    + BY_TABLE,
    "table built from a graded function": SCALE + "T = []\nfor i in range(5):\n    T.append(scale(i))\n"
    "def shift(x):\n    return T[x] + 1",
    "array filled": "import numpy as np\nA = np.eye(2)\nnp.fill_diagonal(A, 2)\nK = A[0, 0]\n" + BY_K,
    "object set up": "class C:\n    def use(self, k):\n        self.k = k\n        return self\n"
    "c = C()\nsame = c.use(2)\ndef scale(x): return c.k * x\n" + SHIFT,
    "singledispatch": "from functools import singledispatch\n@singledispatch\ndef scale(x): return 0\n"
    "@scale.register(int)\ndef _(x): return 2 * x\n" + SHIFT,
    "defined by exec": "exec('def scale(x): return 2 * x')\n" + SHIFT,
}


@pytest.mark.parametrize("source", CORRECT_IN_PLAIN_MODE.values(), ids=CORRECT_IN_PLAIN_MODE)
def test_plain_mode_runs_what_the_slice_misses(source):
    assert_correct(load_in_plain_mode(source))


@pytest.mark.parametrize("source", CORRECT.values(), ids=CORRECT)
def test_correct_code_loads_without_unrelated_statements(source):
    assert_correct(load_files(source))


@pytest.mark.parametrize(
    "ending",
    [
        "from operator import neg as scale",
        "import operator\nscale = operator.neg",
        f"scale = scale({TRAIN})",
        "def evaluate():\n    return 1, 2\nscale, other = evaluate()",
        f"def evaluate():\n    return shift({TRAIN}), 2\nscale, other = evaluate()",
        f"for scale in [1]:\n    {TRAIN}",
        "scale = 0.5",
        "scale = id(scale)",
    ],
)
def test_an_overwritten_function_is_graded_with_a_note(ending):
    program = load_files(CLEAN + ending)
    assert_correct(program)
    assert [note.code for note in program.summary.notes] == ["definition_overwritten"]


def test_a_star_import_does_not_replace_an_own_function():
    program = load_files(
        "def floor(x): return 'own'\nfrom math import *\ndef f(): return ceil(0.5)", names=("floor", "f")
    )
    assert (program.get_value("floor")(1), program.get_value("f")()) == ("own", 1)
    assert "library" in program.summary.notes[0].message


@pytest.mark.parametrize(
    "extra",
    ["", "import absent", "def unused(x): return x\nN = 3", f"if __name__ == '__main__':\n    {TRAIN}"],
)
def test_the_plain_run_is_avoided_where_it_cannot_matter(extra):
    assert load_files("import math, os\n" + CLEAN + extra).summary.matches_plain_run


NUMERICAL = "import numpy as np\nK = 2\ndef scale(x, k=K):\n    return k * np.abs(x)\n" + SHIFT


@pytest.mark.parametrize(
    "demonstration",
    [
        f"{TRAIN}\nfor x in range(3):\n    print(shift(x))",
        "import matplotlib.pyplot as plt\nimport os\ndata = np.ones(3)\ndata[0] = 2\nplt.plot(scale(data))",
    ],
)
def test_the_plain_run_is_avoided_for_a_demonstration_of_stateless_functions(demonstration):
    assert load_files(NUMERICAL + demonstration).summary.matches_plain_run


@pytest.mark.parametrize(
    "source",
    [
        NUMERICAL + "np.seterr(all='raise')",
        NUMERICAL + "from numpy import seterr as configure\nconfigure(all='raise')",
        NUMERICAL + "alias = np\nalias.abs = max",
        NUMERICAL + "alias = scale\nalias.__globals__['K'] = 3",
        NUMERICAL + "globals()['K'] = 3",
        NUMERICAL + "import sys\nsys.setrecursionlimit(5000)",
        NUMERICAL + "import numpy.matlib",
        NUMERICAL + "for _ in [0]:\n    import numpy.matlib",
        "def scale(x, seen=[]):\n    seen.append(x)\n    return len(seen)\n" + SHIFT + "shift(1)",
        "seen = []\ndef scale(x):\n    return len(seen)\n" + SHIFT + "alias = seen\nalias.append(1)",
        "def scale(x):\n    return int(open('k').read()) * x\n" + SHIFT + "open('k', 'w').write('2')",
        "import functools\n@functools.cache\ndef scale(x):\n    return [x]\n" + SHIFT + "scale(1).append(2)",
    ],
)
def test_the_plain_run_is_requested_where_a_skipped_statement_could_matter(source):
    assert not load_files(source).summary.matches_plain_run


def test_a_replaced_function_does_not_cause_a_plain_run():
    assert load_files(CLEAN, replacements={"scale": lambda x: 2 * x}).summary.matches_plain_run


def test_what_does_not_matter_gets_no_note():
    assert load_files("import absent\n" + CLEAN + "data = open('no.csv')\nexit()").summary.notes == ()


@pytest.mark.parametrize(
    "cells",
    [
        ["class M:\n    k = 2", "def f(self, x): return self.k * x\nM.f = f"],
        ["import jdc\nclass M:\n    k = 2", "%%add_to M\ndef f(self, x):\n    return self.k * x"],
        ["class M:\n    k = 2", "class M(M):\n    def f(self, x): return self.k * x"],
        [
            "class M:\n    K = 2\n    def f(self, x, k=K): return k * x",
            f"m = M()\nm.f({TRAIN})",
            f"M = M({TRAIN})",
        ],
    ],
)
def test_methods_attached_later(cells):
    program = load_files(cells, names=("M.f",))
    assert program.summary.problems == {}
    assert program.get_value("M")().f(3) == 6


@pytest.mark.parametrize(
    "cell",
    [
        "setattr(M, 'f', lambda self, x: 2 * x)",
        "def to(cls): return lambda f: setattr(cls, f.__name__, f)\n@to(M)\ndef f(self, x): return 2 * x",
    ],
)
def test_methods_attached_by_a_call(cell):
    assert load_in_plain_mode(["class M: pass", cell], names=("M.f",)).get_value("M")().f(3) == 6


def test_numpy_errors_are_raised_only_in_plain_mode():
    setting = "import numpy as np\nnp.seterr(over='raise')\n"
    with np.errstate(over="ignore"):
        assert load_files(setting + "def f(): return np.exp(1e9)", names=("f",)).get_value("f")() == np.inf
    for exception_name in "FloatingPointError", "ArithmeticError", "Exception", "":
        with np.errstate(over="ignore"):
            handler_source = f"def f():\n    try: return np.exp(1e9)\n    except {exception_name}: return 1"
            assert load_in_plain_mode(setting + handler_source, names=("f",)).get_value("f")() == 1


def test_a_failed_default_keeps_the_docstring_and_parameters():
    function = load_files("def scale(x, w=model.w, t=0.5):\n    'Doc.'\n    return w").get_value("scale")
    assert (function.__doc__, str(inspect.signature(function))) == ("Doc.", "(x, w=model.w, t=0.5)")
    assert function(1, 2) == 2


def test_other_names_run_on_demand_without_changing_graded_names():
    program = load_files("K = 1\nearly = K * 10\nK = 2\n" + BY_K)
    assert program.get_value("early") == 10
    assert_correct(program)
    with pytest.raises(NameUnavailableError):
        program.get_value("absent")


def test_a_step_that_hung_is_skipped_on_the_next_load():
    source, steps = "K = 2\n" + BY_K + "K = int('5')", []
    load_files(source, on_step=steps.append)
    program = load_files(source, skipped_steps=(steps[-1],))
    assert_correct(program)
    assert [(note.code, note.location.line) for note in program.summary.notes] == [("statement_stopped", 6)]


def test_loading_restores_sys_argv():
    original_argv = sys.argv
    load_files(CLEAN)
    assert sys.argv is original_argv


def test_a_library_imported_inside_a_function_is_preloaded(monkeypatch):
    source, steps = "def scale(x):\n    import colorsys\n    return 2 * x\n" + SHIFT, []
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    load_files(source, on_step=steps.append)
    assert sys.modules.pop("colorsys")
    program = load_files(source, skipped_steps=tuple(steps))
    assert "colorsys" not in sys.modules
    assert_correct(program)


def test_a_long_chain_of_statements_does_not_exhaust_the_stack():
    assert_correct(load_files("K = -1998\n" + "K = K + 1\n" * 2000 + BY_K))
