"""Training loops that stop early or update their parameters one after the other lose marks."""

import pytest

from grader import Submission
from tests.conftest import ROOT

LOGREG_STEP = "        w = w - learning_rate * compute_gradient(X, y, w)\n"
CLASSIFIER_STEP = "            self.intercept_ -= lr * float(errors.sum())\n"
FAULTS = [
    (
        "logreg",
        LOGREG_STEP,
        LOGREG_STEP + "        if len(losses) > 1 and abs(losses[-1] - losses[-2]) < 1e-9:\n"
        "            return w, losses + losses[-1:] * (max_iters - len(losses))\n",
    ),
    (
        "logreg",
        LOGREG_STEP,
        "        w[1:] -= learning_rate * compute_gradient(X, y, w)[1:]\n"
        "        w[0] -= learning_rate * compute_gradient(X, y, w)[0]\n",
    ),
    (
        "classifier",
        CLASSIFIER_STEP,
        CLASSIFIER_STEP + "            if _ and abs(self.losses_[-1] - self.losses_[-2]) < 1e-9:\n"
        "                self.losses_ += self.losses_[-1:] * (n_iters - len(self.losses_))\n"
        "                break\n",
    ),
    (
        "classifier",
        CLASSIFIER_STEP,
        "            self.intercept_ -= lr * float(np.mean(self.predict_proba(X) - y))\n",
    ),
]


@pytest.mark.parametrize(("assignment_id", "old", "new"), FAULTS)
def test_fault_loses_marks(get_bundled_grader, assignment_id, old, new):
    source = (ROOT / "reference" / f"{assignment_id}.py").read_text()
    assert old in source
    submission = Submission("sample", {f"{assignment_id}.py": source.replace(old, new).encode()})
    result = get_bundled_grader(assignment_id).grade(submission)
    assert 0 < result.max_score - result.score <= 15
