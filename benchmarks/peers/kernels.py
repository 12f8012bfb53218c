"""The peers that run a submission in a Jupyter kernel. Both grade a batch from one process."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.classes import Sample, write_samples
from benchmarks.peers.peer import Peer, PeerResult, to_script
from grader.authoring.cells import Cell, format_notebook

_IMPORTS = "from types import SimpleNamespace\n\nimport {} as oracle\nfrom checks import CHECKS\n"
_OTTER_FILE = """\
from otter.test_files import test_case
{imports}
OK_FORMAT = False
name = {question!r}
"""
_OTTER_CASE = """
@test_case(points={check.weight}, hidden={hidden})
def test_{number}(env):
    CHECKS[{check.id!r}].run(SimpleNamespace(**env), oracle)
"""
OTTER_BATCH = """\
import json
from pathlib import Path

from otter.api import grade_submission

totals = {}
for path in sorted(Path("class").absolute().iterdir()):
    submission = next(path.iterdir()) if path.is_dir() else path
    totals[path.stem] = grade_submission(str(submission), "autograder.zip", quiet=True).total
Path("totals.json").write_text(json.dumps(totals))
"""


class Otter(Peer):
    packages = ("otter-grader", "ipykernel")

    def grade(self, samples: Sequence[Sample], directory: Path) -> PeerResult:
        (directory / "tests").mkdir()
        for question, checks in self.suite.group_by_question().items():
            cases = [_OTTER_CASE.format(number=n, check=c, hidden=not c.public) for n, c in enumerate(checks)]
            header = _OTTER_FILE.format(imports=_IMPORTS.format(self.oracle), question=question)
            (directory / "tests" / f"{question}.py").write_text("\n".join([header, *cases]))
        self.run("otter", ["generate"], directory)
        write_samples(samples, directory / "class")
        usage = self.run("python", ["-c", OTTER_BATCH], directory)
        totals = json.loads((directory / "totals.json").read_text())
        max_score = sum(check.weight for check in self.suite.checks)
        return PeerResult(usage, {student: score == max_score for student, score in totals.items()})


class Nbgrader(Peer):
    packages = ("nbgrader", "ipykernel")

    def grade(self, samples: Sequence[Sample], directory: Path) -> PeerResult:
        source = json.loads(
            format_notebook([Cell("### BEGIN SOLUTION\n### END SOLUTION"), *self._generate_tests()])
        )
        for number, cell in enumerate(source["cells"]):
            flags = {"grade": True, "locked": True, "points": 1} if number else {"solution": True}
            default_flags = {"grade": False, "locked": False, "solution": False, "schema_version": 3}
            cell["metadata"]["nbgrader"] = {**default_flags, **flags, "grade_id": cell["id"]}
        _write_notebook(source, directory / "source/hw/logreg.ipynb")
        self.run("nbgrader", ["generate_assignment", "hw"], directory)

        released = json.loads((directory / "release/hw/logreg.ipynb").read_text())
        answer, *tests = released["cells"]
        for sample in samples:
            cells = [answer | {"source": to_script(sample)}, *tests]
            _write_notebook(
                released | {"cells": cells}, directory / f"submitted/{sample.student}/hw/logreg.ipynb"
            )
        usage = self.run("nbgrader", ["autograde", "hw"], directory)

        self.run("nbgrader", ["export"], directory)
        rows = csv.DictReader((directory / "grades.csv").read_text().splitlines())
        return PeerResult(usage, {row["student_id"]: float(row["score"]) == len(tests) for row in rows})

    def _generate_tests(self) -> list[Cell]:
        """A cell for each question, which is cheaper than one for each check."""
        call = "CHECKS[{!r}].run(SimpleNamespace(**globals()), oracle)"
        return [
            Cell("\n".join([_IMPORTS.format(self.oracle), *(call.format(check.id) for check in checks)]))
            for checks in self.suite.group_by_question().values()
        ]


def _write_notebook(notebook: dict[str, Any], path: Path) -> None:
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(notebook))
