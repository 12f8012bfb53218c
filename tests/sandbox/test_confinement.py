"""Wherever the course and the package lie, and what is said when confinement cannot be proved."""

import json
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from click.testing import CliRunner

from grader.cli import main
from grader.models.errors import NoConfinementError
from grader.sandbox import launcher as launcher_module
from grader.sandbox.startup import ENGINE_DIRECTORY
from tests.conftest import ROOT
from tests.sandbox.direct import open_launcher
from tests.sandbox.environments import build_command_prefix, require_root

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")

READ_EACH = """
import json, runpy, sys
direct = runpy.run_path(sys.argv[1])
with direct["open_launcher"](private=json.loads(sys.argv[2]), trusted=False) as launcher:
    process = direct["start_loaded_process"](launcher)
    print(json.dumps([launcher.confinement, *(direct["evaluate"](process, code) for code in sys.argv[3:])]))
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """A course on the import path, around a virtual environment whose engine has a course inside."""
    root = tmp_path_factory.mktemp("course")
    venv.create(root / ".venv", symlinks=True)
    (packages,) = root.glob(".venv/lib/*/site-packages")
    shutil.copytree(ENGINE_DIRECTORY, packages / "grader")
    (packages / "paths.pth").write_text("\n".join([str(root), *site.getsitepackages()]))
    (packages / "late_import.py").write_text("VALUE = 7")
    for directory in (root, packages / "grader" / "bundled", packages / "handed_in"):
        directory.mkdir(exist_ok=True)
        (directory / "course.yaml").write_text("seed: secret")
        (directory / "answers.py").write_text("VALUE = 42")
    return root, packages


@pytest.mark.parametrize("back_end", ["landlock", "uid"])
def test_no_layout_makes_a_course_readable(course, back_end):
    root, packages = course
    prefix = []
    if back_end == "uid":
        require_root()
        prefix = build_command_prefix("disable_landlock")
    secrets = [root / "answers.py", packages / "grader/bundled/answers.py", packages / "handed_in/answers.py"]
    # `open` would be redirected from /tmp to the scratch directory.
    attempts = [f"__import__('io').FileIO({str(path)!r}).read()" for path in secrets]
    attempts += [
        f"__import__({name!r}, fromlist=['_']).VALUE" for name in ("answers", "grader.bundled.answers")
    ]
    attempts += ["__import__('late_import').VALUE", "os.mkdir('a') or os.mkdir('b') or os.rename('a', 'b/a')"]
    private = json.dumps([str(root), str(packages / "handed_in")])
    helper = ROOT / "tests/sandbox/direct.py"
    command = [*prefix, root / ".venv/bin/python", "-c", READ_EACH, helper, private, *attempts]
    name, *denied_results, library, moved = json.loads(subprocess.check_output(command, cwd=root))
    assert name == back_end
    assert set(denied_results) <= {"PermissionError", "FileNotFoundError", "ModuleNotFoundError"}
    assert (library, moved) == (7, None)


def test_grading_stops_when_the_probe_finds_a_breach():
    with (
        open_launcher(private=[ENGINE_DIRECTORY / "__init__.py"], trusted=False) as launcher,
        pytest.raises(NoConfinementError, match=r"could not read \S+__init__.py"),
    ):
        launcher.start()
    with (
        open_launcher(private=[Path("/dev/null")], trusted=False) as launcher,
        pytest.raises(NoConfinementError, match="could read /dev/null"),
    ):
        launcher.start()


def test_without_mounts_a_course_that_all_may_read_is_named():
    require_root()
    command = [
        *build_command_prefix("disable_landlock", "disable_mounts"),
        sys.executable,
        "-m",
        "grader",
        "doctor",
        "/etc/passwd",
    ]
    process = subprocess.run(command, cwd="/", capture_output=True, text=True)
    assert process.returncode == 1
    assert "could read /etc/passwd" in process.stdout
    assert "chmod go-rwx" in process.stdout


def test_without_confinement_the_error_lists_both_options(monkeypatch):
    monkeypatch.setattr(launcher_module, "CAN_FORK", False)
    with (
        open_launcher(trusted=False) as launcher,
        pytest.raises(NoConfinementError, match=r"Dockerfile.*--trust-submissions"),
    ):
        launcher.start()
    assert (ROOT / "Dockerfile").is_file()


def test_doctor_names_the_back_end_and_the_paths(tmp_path):
    process = CliRunner().invoke(main, ["doctor", "--course", str(ROOT), str(tmp_path)])
    assert process.exit_code == 0, process.output
    assert "Students' code is confined" in process.output
    assert f"read {ROOT}\n  - read {tmp_path}\n" in process.output


def test_libraries_without_bytecode_are_compiled_once_outside_the_sandbox(tmp_path, monkeypatch):
    (tmp_path / "matplotlib").mkdir()
    for name in ("__init__.py", "pyplot.py"):
        (tmp_path / "matplotlib" / name).touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with open_launcher() as launcher:
        assert launcher.confinement != "none"
    assert list(tmp_path.glob("matplotlib/__pycache__/pyplot.*.pyc"))
