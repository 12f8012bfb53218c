"""PyTorch and JAX in the sandbox, with a rubric that sets neither `preload` nor `limits`."""

import os

import pytest

from grader import Grader, Submission
from grader.config import frameworks

RUBRIC = "title: Frameworks\nquestions:\n  train: {points: 1, checks: test_hw.py}\n"
CHECKS = """
def test_train(student, reference, assert_close):
    assert_close(student.train(3), reference.train(3))
"""
TORCH_SOURCE = """
import torch
from torch.utils.data import DataLoader, TensorDataset

CHECKPOINT_PATH = "CHECKPOINT_DIRECTORY/model.pt"

def train(epoch_count):
    torch.manual_seed(0)
    model = torch.compile(torch.nn.Sequential(torch.nn.Conv1d(1, 2, 2), torch.nn.Linear(3, 1)))
    optimizer = torch.optim.Adam(model.parameters())
    dataset = TensorDataset(torch.randn(8, 1, 4))
    loader = DataLoader(dataset, 4, shuffle=True, num_workers=2, persistent_workers=True)
    for _ in range(epoch_count):
        for (batch,) in loader:
            optimizer.zero_grad()
            loss = model(batch).square().mean()
            loss.backward()
            optimizer.step()
    torch.save(model.state_dict(), CHECKPOINT_PATH)
    model.load_state_dict(torch.load(CHECKPOINT_PATH))
    return loss.item()
"""
JAX_SOURCE = """
import jax
import jax.numpy as jnp

START = jax.random.normal(jax.random.key(0), (3,))  # Starts XLA's threads in the judge, before any fork.
calls = []  # Changes with each call, so the judge is replaced after each submission.

def train(epoch_count):
    calls.append(epoch_count)
    step = jax.jit(lambda w: w - 0.1 * jnp.linalg.solve(jnp.eye(3), jax.grad(lambda v: v @ v)(w)))
    weights = START
    for _ in range(epoch_count):
        weights = step(weights)
    return weights.tolist()
"""


def make_assignment(make_course, reference):
    files = {
        "reference/hw.py": reference,
        "assignments/hw/rubric.yaml": RUBRIC,
        "assignments/hw/checks/test_hw.py": CHECKS,
    }
    return make_course(files).assignment("hw")


@pytest.mark.parametrize(
    ("library", "source"), [("torch", TORCH_SOURCE), ("jax", JAX_SOURCE)], ids=["torch", "jax"]
)
def test_training_runs_within_the_default_limits(make_course, tmp_path, library, source):
    if not frameworks.find_spec(library):
        pytest.skip(f"{library} is not installed")
    reference = source.replace("CHECKPOINT_DIRECTORY", tmp_path.as_posix())
    source = source.replace("CHECKPOINT_DIRECTORY", "/content" if hasattr(os, "fork") else ".")
    with Grader(make_assignment(make_course, reference), jobs=1, trusted=True) as grader:
        result = grader.grade(Submission("sample", {"hw.py": source.encode()}))
    assert result.score == 1, (result.staff.held_reason, result.questions)
