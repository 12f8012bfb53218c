"""The attacks again, as an ordinary user and with the second back end."""

import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.sandbox.environments import RUNSC, build_command_prefix, require_root, require_runsc


def test_gvisor_is_allowed_more_cpu_time():
    require_runsc()
    command = [sys.executable, "-c", "from grader.sandbox import usage; print(usage.CPU_LIMIT_FACTOR)"]
    assert [int(subprocess.check_output([*prefix, *command])) for prefix in ([], RUNSC)] == [1, 3]


@pytest.mark.parametrize(
    ("require", "prefix", "back_end", "selection"),
    [
        pytest.param(
            require_root, build_command_prefix("drop_privileges"), "landlock", "", id="ordinary user"
        ),
        pytest.param(require_runsc, RUNSC, "uid", "", id="runsc"),
        pytest.param(
            require_root,
            build_command_prefix("disable_landlock"),
            "uid",
            "back_end or escape or threads",
            id="no Landlock",
        ),
    ],
)
def test_attacks_fail(require, prefix, back_end, selection):
    require()
    tests = [
        "-q",
        "-p",
        "no:cacheprovider",
        "--tb=short",
        "--maxfail=4",
        "-k",
        selection,
        "tests/sandbox/test_attacks.py",
    ]
    run = subprocess.run(
        [*prefix, sys.executable, "-m", "pytest", *tests],
        cwd=ROOT,
        env=os.environ | {"EXPECTED_CONFINEMENT": back_end, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "skipped" not in run.stdout
