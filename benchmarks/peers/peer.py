"""What the benchmark needs of another grader."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Container, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from benchmarks.classes import Sample
from benchmarks.measure import Command, ResourceUsage, measure_command
from benchmarks.peers.environments import create_environment, get_installed_version
from grader.execution.check_selection import Check


class Suite(NamedTuple):
    directory: Path  # Of the modules that `write_suite` wrote.
    checks: Sequence[Check]

    def group_by_question(self) -> dict[str, list[Check]]:
        questions = dict.fromkeys(check.question for check in self.checks)
        return {key: [check for check in self.checks if check.question == key] for key in questions}


class PeerResult(NamedTuple):
    usage: ResourceUsage
    has_full_score: dict[str, bool]


class Peer(ABC):
    """Only the peer's own grading command is timed: not setting it up, converting files or reading marks."""

    packages: ClassVar[tuple[str, ...]]  # The grader itself comes first.

    def __init__(self, cache: Path, suite: Suite, *, sklearn: bool = False) -> None:
        """With `sklearn`, the checks take their expected answers from scikit-learn, not from numpy alone."""
        self.suite = suite
        self.oracle = "sklearn_oracle" if sklearn else "numpy_oracle"
        self.environment = create_environment(cache, [*self.packages, *["scikit-learn"] * sklearn])
        name = self.packages[0]
        self.title = f"{name} {get_installed_version(self.environment, name)} " + (
            "with scikit-learn" if sklearn else "with numpy only"
        )

    @abstractmethod
    def grade(self, samples: Sequence[Sample], directory: Path) -> PeerResult:
        """Grade `samples` sequentially in the empty `directory`."""

    def run(
        self, program: str, arguments: Command, directory: Path, statuses: Container[int] = (0,)
    ) -> ResourceUsage:
        env = {
            "PATH": f"{self.environment / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(self.suite.directory),
            **build_jupyter_environment(self.suite.directory),
        }
        return measure_command(
            [self.environment / "bin" / program, *arguments], directory, env=env, allowed_statuses=statuses
        )


def build_jupyter_environment(directory: Path) -> dict[str, str]:
    """Return variables that isolate a kernel from the user's settings, kernels and history."""
    return {name: str(directory / name) for name in ("IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR")}


def to_script(sample: Sample) -> str:
    if sample.file_name.endswith(".py"):
        return sample.content.decode()
    cells = json.loads(sample.content)["cells"]
    return "".join("".join(cell["source"]) + "\n\n" for cell in cells if cell["cell_type"] == "code")
