"""The default `preload` and `limits` of an assignment that imports PyTorch or JAX."""

import pytest

from grader.config import frameworks

RUBRIC = "title: Frameworks\nquestions:\n  train: {points: 1, checks: test_hw.py}\n"
CHECKS = """
def test_train(student, reference, assert_close):
    assert_close(student.train(3), reference.train(3))
"""


@pytest.mark.parametrize(
    ("reference", "check_import", "rubric_keys", "preload", "cpu_seconds", "memory_mb"),
    [
        ("import numpy, torch.nn as nn", "", "", ("torch",), 10, 2048),
        ("", "from jax import numpy", "", ("jax",), 10, 2048),
        ("import torch", "", "limits: {cpu_seconds: 2}", ("torch",), 2, 2048),
        ("", "", "preload: [jax.numpy]", ("jax.numpy",), 10, 2048),
        ("", "import torch", "forbid: [pytorch]", (), 2, 1024),
        ("import minitorch, torchlike  # import torch", "", "", (), 2, 1024),
    ],
)
def test_framework_defaults(
    make_course, monkeypatch, reference, check_import, rubric_keys, preload, cpu_seconds, memory_mb
):
    monkeypatch.setattr(frameworks, "find_spec", bool)
    files = {
        "reference/hw.py": reference,
        "assignments/hw/rubric.yaml": RUBRIC + rubric_keys,
        "assignments/hw/checks/test_hw.py": check_import + CHECKS,
    }
    rubric = make_course(files).assignment("hw").rubric
    assert rubric.preload == preload
    assert (rubric.limits.cpu_seconds, rubric.limits.memory_mb) == (cpu_seconds, memory_mb)
