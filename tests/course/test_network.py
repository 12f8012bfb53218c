"""The `network` assignment. tests/golden pins its sample class, and `.ci/run` audits it."""

import importlib
import json
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from grader import load_course
from grader.authoring.files import write_files
from grader.authoring.handout import build_handout_files
from reference import logreg
from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="needs torch: pip install -e '.[torch]'")


def test_handout_names_a_missing_zero_grad(tmp_path):
    files = build_handout_files(load_course(ROOT).assignment("network"))
    assert b"torch" in files["requirements.txt"]
    submission = (ROOT / "assignments/network/sample_class/sample-03.py").read_bytes()
    write_files(tmp_path, files | {"network.py": submission})
    process = subprocess.run([sys.executable, tmp_path / "check.py", "train", "--json"], capture_output=True)
    assert json.loads(process.stdout)["questions"][0]["findings"][0]["code"] == "no_zero_grad"


def test_reference_matches_logreg():
    torch, network = map(importlib.import_module, ("torch", "reference.network"))
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 3)), rng.integers(2, size=20).astype(float)
    design = np.column_stack([X, np.ones(20)])
    model = network.LogisticRegression(3).double()
    w = torch.nn.utils.parameters_to_vector(model.parameters()).detach().numpy()
    for loss in network.train(model, torch.tensor(X), torch.tensor(y), 0.5, 5):
        assert loss == pytest.approx(logreg.compute_loss(design, y, w))
        w = w - 0.5 * logreg.compute_gradient(design, y, w)
    assert model(torch.tensor(X)).detach().numpy().ravel() == pytest.approx(logreg.sigmoid(design @ w))
