"""The peers that import a submission, in a process for each."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.classes import Sample
from benchmarks.measure import ResourceUsage, sum_usages
from benchmarks.peers.peer import Peer, PeerResult, to_script

_UNITTEST = """\
import unittest

from gradescope_utils.autograder_utils.decorators import weight
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner

import logreg
import {oracle} as oracle
from checks import CHECKS


class Tests(unittest.TestCase):
{tests}

with open("results.json", "w") as stream:
    JSONTestRunner(stream=stream).run(unittest.defaultTestLoader.loadTestsFromTestCase(Tests))
"""
_METHOD = """\
    @weight({check.weight})
    def test_{number}(self):
        CHECKS[{check.id!r}].run(logreg, oracle)
"""
_PYTEST = """\
import pytest

import logreg
import {oracle} as oracle
from checks import CHECKS


@pytest.mark.parametrize("name", {names})
def test(name):
    CHECKS[name].run(logreg, oracle)
"""


class _ImportingPeer(Peer):
    def grade(self, samples: Sequence[Sample], directory: Path) -> PeerResult:
        (directory / "test_logreg.py").write_text(self._generate_tests())
        usages, has_full_score = [], {}
        for sample in samples:
            (directory / "logreg.py").write_text(to_script(sample))
            # Python validates cached bytecode only by size and whole-second mtime.
            for stale in directory.glob("__pycache__/logreg.*"):
                stale.unlink()
            usage, has_full_score[sample.student] = self._grade_submission(directory)
            usages.append(usage)
        return PeerResult(sum_usages(usages), has_full_score)

    @abstractmethod
    def _generate_tests(self) -> str: ...

    @abstractmethod
    def _grade_submission(self, directory: Path) -> tuple[ResourceUsage, bool]: ...


class Gradescope(_ImportingPeer):
    packages = ("gradescope-utils",)

    def _generate_tests(self) -> str:
        methods = [_METHOD.format(number=n, check=check) for n, check in enumerate(self.suite.checks)]
        return _UNITTEST.format(oracle=self.oracle, tests="\n".join(methods))

    def _grade_submission(self, directory: Path) -> tuple[ResourceUsage, bool]:
        usage = self.run("python", ["-m", "test_logreg"], directory)
        tests = json.loads((directory / "results.json").read_text())["tests"]
        return usage, sum(test["score"] for test in tests) == sum(c.weight for c in self.suite.checks)


class Pytest(_ImportingPeer):
    packages = ("pytest",)

    def _generate_tests(self) -> str:
        return _PYTEST.format(oracle=self.oracle, names=[check.id for check in self.suite.checks])

    def _grade_submission(self, directory: Path) -> tuple[ResourceUsage, bool]:
        options = ["-q", "--tb=line", "-p", "no:cacheprovider", "--junitxml=results.xml"]
        usage = self.run("pytest", [*options, "test_logreg.py"], directory, statuses=(0, 1))
        cases = ElementTree.parse(directory / "results.xml").findall(".//testcase")
        return usage, sum(len(case) == 0 for case in cases) == len(self.suite.checks)
