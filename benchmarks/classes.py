"""Seeded classes of generated submissions, each labelled with its faulty questions.

Each loads without error by a plain import or in a Jupyter kernel, so other graders can run on the same class.
"""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

from benchmarks.logreg_styles import MISTAKES, RAISING_MISTAKES, SIGNATURES, SolutionGenerator

_NOTEBOOK_FRACTION = 0.2
_DEMO_FRACTION = 0.25  # Of scripts; every notebook has one.
_COMMENTS = (
    "From the lecture notes.",
    "See the formula in the task.",
    "Checked on a small example.",
    "Vectorised.",
)


@dataclass(frozen=True)
class Sample:
    student: str
    file_name: str  # In the SOURCE directory of `grader grade`.
    content: bytes
    # The questions whose own function has a mistake. Later functions may call it.
    faulty_questions: frozenset[str]


def generate_class(
    assignment_id: str, size: int, seed: int, wrong_share: float = 0.5, *, textbook: bool = False
) -> list[Sample]:
    """Return independent submissions, all different. With `textbook`, they are short and much alike."""
    if assignment_id != "logreg":
        raise ValueError(f"Only logreg classes can be generated, not {assignment_id}.")
    rng = random.Random(seed)
    faulty_indices = set(rng.sample(range(size), round(size * wrong_share)))
    samples: dict[bytes, Sample] = {}
    while len(samples) < size:
        count = rng.choices((1, 2, 3), (6, 3, 1))[0] if len(samples) in faulty_indices else 0
        mistakes = {name: rng.choice(MISTAKES[name]) for name in rng.sample(list(MISTAKES), count)}
        suffix, content = _build_submission(SolutionGenerator(rng, textbook), mistakes)
        student = f"sample-{len(samples) + 1:05}"
        samples.setdefault(content, Sample(student, student + suffix, content, frozenset(mistakes)))
    return list(samples.values())


def write_samples(samples: Sequence[Sample], directory: Path) -> None:
    """Save the class as a directory that `grader grade` reads."""
    directory.mkdir(parents=True, exist_ok=True)
    for sample in samples:
        (directory / sample.file_name).write_bytes(sample.content)


def _build_submission(generator: SolutionGenerator, mistakes: dict[str, str]) -> tuple[str, bytes]:
    rng = generator.rng
    if "no_guard" in mistakes.values():
        generator.min_clip_limit = 40  # A lower limit in `sigmoid` would itself prevent log(0).
    comment_template = generator.choose_variant("", '"""{}"""\n', "# {}\n")
    cells = [
        "import math\n\nimport numpy as np" if "scalar_only" in mistakes.values() else "import numpy as np"
    ]
    for name, parameters in SIGNATURES.items():
        body = comment_template.format(rng.choice(_COMMENTS)) + generator.generate_function(
            name, mistakes.get(name, "")
        )
        cells.append(f"def {name}({parameters}):\n{indent(body, '    ')}")
    is_notebook = not generator.textbook and rng.random() < _NOTEBOOK_FRACTION
    has_demo = is_notebook or (not generator.textbook and rng.random() < _DEMO_FRACTION)
    if has_demo and RAISING_MISTAKES.isdisjoint(mistakes.values()):
        data, training = _build_demo_code(generator)
        has_main_guard = not is_notebook and rng.random() < 0.3
        cells += (
            ['if __name__ == "__main__":\n' + indent(f"{data}\n{training}", "    ")]
            if has_main_guard
            else [data, training]
        )
    if is_notebook:
        return ".ipynb", _build_notebook(cells)
    return ".py", ("\n\n\n".join(cells) + "\n").encode()


def _build_demo_code(generator: SolutionGenerator) -> tuple[str, str]:
    """Return top-level code that makes some data, and code that trains on it."""
    choose = generator.choose_variant
    n, seed = choose("100", "50", "200", "80"), choose("0", "42", "1", "123", "7")
    features = choose(
        f"np.random.seed({seed})\nX_train = np.random.randn({n}, 2)",
        f"rng = np.random.default_rng({seed})\nX_train = rng.normal(size=({n}, 2))",
        f"X_train = np.random.RandomState({seed}).uniform(-2, 2, ({n}, 2))",
    )
    labels = choose(
        "X_train[:, 0] + X_train[:, 1] > 0", "X_train @ np.array([2, -1]) > 0.5", "X_train.sum(axis=1) > 0"
    )
    options = choose("", ", max_iters=200", ", learning_rate=0.5, max_iters=100", ", 0.05, 500")
    demo_code = choose(
        'print("weights:", w_fit)',
        "print(history[0], history[-1])",
        "X_full = np.c_[np.ones(len(X_train)), X_train]\nprint(np.mean(predict(X_full, w_fit) == y_train))",
        "for step in range(0, len(history), 50):\n    print(step, history[step])",
    )
    training = f"w_fit, history = gradient_descent_logistic(X_train, y_train{options})\n{demo_code}"
    return f"{features}\ny_train = ({labels}).astype(int)", training


def _build_notebook(sources: Sequence[str]) -> bytes:
    code: dict[str, object] = {"cell_type": "code", "execution_count": None, "outputs": []}
    cells: list[dict[str, object]] = [
        {"cell_type": "markdown", "source": "# Logistic regression"},
        *(code | {"source": s} for s in sources),
    ]
    notebook = {
        "cells": [cell | {"id": f"cell-{number}", "metadata": {}} for number, cell in enumerate(cells)],
        "metadata": {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1).encode()
