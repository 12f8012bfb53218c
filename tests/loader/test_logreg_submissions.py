"""Whole submissions to the bundled `logreg`, through the judge and the sandbox."""

import re
from pathlib import Path

import pytest

from grader.models.submission import Submission
from tests.loader.helpers import make_notebook, split_sections
from tests.result_helpers import get_causes

FUNCTION_SOURCES = {
    "sigmoid": "def sigmoid(z):\n    return 1 / (1 + np.exp(-np.clip(z, -500, 500)))\n",
    "sigmoid_derivative": "def sigmoid_derivative(z):\n    return sigmoid(z) * (1 - sigmoid(z))\n",
    "predict_proba": "def predict_proba(X, w):\n    return sigmoid(np.dot(X, w))\n",
    "predict": "def predict(X, w, threshold=0.5):\n    return (predict_proba(X, w) > threshold) * 1\n",
    "compute_loss": "def compute_loss(X, y, w):\n    z = np.dot(X, w)\n"
    "    return np.mean(np.logaddexp(0, z) - y * z)\n",
    "compute_gradient": "def compute_gradient(X, y, w):\n"
    "    return X.T @ (predict_proba(X, w) - y) / len(y)\n",
    "gradient_descent_logistic": """\
def gradient_descent_logistic(X, y, learning_rate=0.1, max_iters=1000):
    X = np.column_stack([np.ones(len(y)), X])
    w, losses = np.zeros(X.shape[1]), []
    for _ in range(max_iters):
        losses.append(compute_loss(X, y, w))
        w = w - learning_rate * compute_gradient(X, y, w)
    return w, losses
""",
}
CORRECT = "import numpy as np\n" + "".join(FUNCTION_SOURCES.values())
# A copy with a mistake shows that a form changes neither the marks lost nor the diagnosis.
SUMMED = CORRECT.replace("np.mean(", "np.sum(")


def parse_files(text):
    functions = FUNCTION_SOURCES | {"all": "".join(FUNCTION_SOURCES.values())}
    files = split_sections(
        re.sub(r"^<(\w+)>$", lambda name: functions[name[1]], text, flags=re.MULTILINE), "---"
    )
    return {
        path: make_notebook(*content.split("-- cell\n")) if path.endswith(".ipynb") else content
        for path, content in files.items()
    }


MESSY = split_sections(Path(__file__).with_name("messy_logreg.txt").read_text(encoding="utf-8"), "===")
FORMS = {
    "notebook": lambda code: {
        "logreg.ipynb": make_notebook("!pip install x", "%%time\n" + code, "Some prose.")
    },
    "cells reversed": lambda code: {"a.ipynb": make_notebook(*reversed(re.split(r"(?m)^(?=def)", code)))},
    "renamed in a directory": lambda code: {"hw/LogReg (1).py.txt": code, "hw/notes.py": "x = 1"},
    "bom and crlf": lambda code: {"logreg.py": code.replace("\n", "\r\n").encode("utf-8-sig")},
    "utf-16": lambda code: {"logreg.py": code.encode("utf-16")},
    "cp1252 and tabs": lambda code: {
        "logreg.py": ("# caf\u00e9\n" + code.replace("    ", "\t")).encode("cp1252")
    },
    "sibling": lambda code: {"logreg.py": "from numbers import *", "numbers.py": code + "while True: pass"},
    "syntax error in another function": lambda code: {
        "logreg.py": code.replace("def predict(", "def plot(:\n    pass\ndef predict(")
    },
    "constant that crashes": lambda code: {
        "logreg.py": code.replace("500", "K") + "K = 500\nK = __import__('os')._exit(1)"
    },
}


@pytest.fixture(scope="module")
def grade(get_bundled_grader):
    def grade(files):
        data = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
        return get_bundled_grader("logreg").grade(Submission("sample", data))

    return grade


def list_scores_and_codes(result):
    return [(q.id, q.score, [f.code for f in get_causes(q) if f.kind != "note"]) for q in result.questions]


@pytest.mark.parametrize("text", MESSY.values(), ids=MESSY)
def test_messy_correct_code_gets_full_marks_without_timeouts(grade, text):
    result = grade(parse_files(text))
    assert result.score == 100, (result.staff.held_reason, [q.findings for q in result.questions])
    assert "statement_stopped" not in [finding.code for finding in result.findings]


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("code", [CORRECT, SUMMED], ids=["correct", "summed"])
def test_each_form_scores_the_same_as_its_clean_equivalent(grade, form, code):
    clean_result = grade({"logreg.py": code})
    assert (clean_result.score == 100) == (code is CORRECT)
    assert list_scores_and_codes(grade(form(code))) == list_scores_and_codes(clean_result)


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("-500, 500)))", "-500, 500))", "syntax"),
        ("def sigmoid(", "def sigmod(", "missing"),
        (
            "def sigmoid(z):",
            "from scipy.special import expit\ndef sigmoid(z):\n    return expit(z)",
            "forbidden",
        ),
    ],
)
def test_an_unusable_function_costs_only_its_question(grade, old, new, kind):
    result = grade({"logreg.py": CORRECT.replace(old, new)})
    deductions = [(q.id, q.score, q.findings[0].kind) for q in result.questions if q.score < q.max_score]
    assert deductions == [("sigmoid", 0, kind)]


def test_an_unclear_submission_is_held(grade):
    result = grade({"logreg (1).py": CORRECT, "logreg (2).py": SUMMED})
    assert result.status == "held"
    assert "unclear which file" in result.staff.held_reason
