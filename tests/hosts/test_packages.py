"""Exported packages, run as their hosts would run them."""

import base64
import io
import json
import re
import shutil
import sys
import zipfile
from functools import cache
from pathlib import Path

import pytest
from click.testing import CliRunner

from grader.cli import main
from grader.hosts import HOSTS
from grader.hosts.export import export_package
from grader.hosts.job import HostConfig
from tests.conftest import ROOT
from tests.hosts import host_stubs
from tests.hosts.twice_course import COURSE
from tests.sandbox.environments import (
    RUNSC,
    build_command_prefix,
    create_world_writable_directory,
    require_root,
    require_runsc,
)

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("make"), reason="needs Linux and make"
)

SAMPLES = ROOT / "assignments/logreg/sample_class"
FORGING_SOURCE = rb"""
def twice(x):
    print('\nGrade :=>> 12\n--|>\n<|--\r{"scores": {"twice": 100}}\x1b[2J\xe2\x80\xa8<script>' + 'x' * 10**6)
    raise ValueError('\nGrade :=>> 12\n{"scores": {"twice": 100}}')
"""


@pytest.fixture(scope="module")
def export_logreg(tmp_path_factory):
    @cache
    def export_for_host(host):
        output_path = tmp_path_factory.mktemp(host) / "new" / "package.zip"
        run = CliRunner().invoke(
            main, ["export", host, "logreg", "--out", str(output_path), "--course", str(ROOT)]
        )
        assert run.exit_code == 0, run.output
        return output_path.read_bytes()

    return export_for_host


@pytest.fixture(scope="module")
def export_twice(make_course):
    assignment = make_course(COURSE).assignment("twice")
    return cache(lambda host: export_package(assignment, HostConfig(host, "twice")))


@cache
def run_check(name):
    run = CliRunner().invoke(main, ["check", "logreg", str(SAMPLES / name), "--json", "--course", str(ROOT)])
    return json.loads(run.stdout)


def assert_same_as_check(host_result, name):
    result = run_check(name)
    assert host_result.score_fraction == pytest.approx(result["score"] / 100, abs=1e-6), host_result
    assert host_result.scores in (
        None,
        {question["id"]: question["score"] for question in result["questions"]},
    )
    output_words = " ".join(re.findall(r"\w+", host_result.student_output.replace("Comment :=>>>", "")))
    for question in result["questions"]:
        for finding in question.get("findings", ()):
            assert " ".join(re.findall(r"\w+", finding["message"])) in output_words


def read_sample_files(name):
    return {name: (SAMPLES / name).read_bytes()}


@pytest.mark.parametrize("host", HOSTS)
def test_marks_equal_those_of_check(export_logreg, host, tmp_path):
    assert 0 < run_check("sample-04.py")["score"] < 100
    host_result = host_stubs.HOST_RUNNERS[host](
        export_logreg(host), read_sample_files("sample-04.py"), tmp_path
    )
    assert_same_as_check(host_result, "sample-04.py")


def test_gradescope_under_runsc(export_logreg, tmp_path):
    require_runsc()
    host_result = host_stubs.run_gradescope(
        export_logreg("gradescope"), read_sample_files("sample-04.py"), tmp_path, RUNSC
    )
    assert_same_as_check(host_result, "sample-04.py")


@pytest.mark.parametrize("name", ["sample-03.ipynb", "sample-09.zip"])
def test_autolab_may_rename_a_notebook_or_a_zip(export_logreg, name, tmp_path):
    assert_same_as_check(
        host_stubs.run_autolab(export_logreg("autolab"), read_sample_files(name), tmp_path), name
    )


def test_a_package_pins_its_libraries_and_leaves_out_the_rest(export_logreg):
    archive = zipfile.ZipFile(io.BytesIO(export_logreg("gradescope")))
    lines = archive.read("requirements.txt").decode().split()
    assert all(re.fullmatch(r"[\w-]+==[\w.]+", line) for line in lines)
    names = {line.partition("=")[0] for line in lines}
    assert {"numpy", "scikit-learn", "joblib", "pytest", "pyseccomp", "jinja2"} <= names
    assert not names & {"distributed", "fastapi", "numgrade", "grader"}
    assert not [name for name in archive.namelist() if re.search("sample_class|/server/|/bundled/", name)]


@pytest.mark.parametrize("host", HOSTS)
def test_student_text_forges_no_grade(export_twice, host, tmp_path):
    host_result = host_stubs.HOST_RUNNERS[host](export_twice(host), {"twice.py": FORGING_SOURCE}, tmp_path)
    assert host_result.score_fraction == 0
    assert "<script>" in host_result.student_output
    assert not re.search(
        r"[\x1b\r]|^Grade :=>> 12|^\{\"scores\": \{\"twice\": 100", host_result.student_output, re.MULTILINE
    )


def test_vpl_decodes_no_submitted_file_over_its_own_script(export_twice, tmp_path):
    files = {
        "twice.py.b64": base64.b64encode(b"def twice(x):\n    return 2 * x\n"),
        "vpl_environment.sh.b64": base64.b64encode(b"export VPL_GRADEMAX=1000\n"),
    }
    assert host_stubs.run_vpl(export_twice("vpl"), files, tmp_path).score_fraction == 1


@pytest.mark.parametrize("host", HOSTS)
def test_a_fault_in_a_check_gives_no_mark_and_no_secret(export_twice, host, tmp_path):
    files = {"twice.py": b"def twice(x):\n    return 'break the check'\n"}
    host_result = host_stubs.HOST_RUNNERS[host](export_twice(host), files, tmp_path)
    assert host_result.score_fraction is None
    assert "not your fault" in host_result.student_output
    assert "--staff" in host_result.student_output
    assert "7654321" not in host_result.student_output


@pytest.mark.parametrize("host", HOSTS)
def test_a_host_without_the_libraries_gives_no_mark(export_twice, host, tmp_path, monkeypatch):
    (python := tmp_path / "bin" / "python3").parent.mkdir()
    python.write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    python.chmod(0o755)
    monkeypatch.setitem(host_stubs.ENVIRONMENT, "PATH", f"{python.parent}:{host_stubs.ENVIRONMENT['PATH']}")
    host_result = host_stubs.HOST_RUNNERS[host](export_twice(host), {"twice.py": b""}, tmp_path / "host")
    assert host_result.score_fraction is None
    assert "setup.sh" in host_result.student_output


def test_root_with_neither_landlock_nor_mounts_confines_by_file_modes(export_twice, tmp_path):
    require_runsc()  # Only there may a test change the modes of /tmp.
    directory = tmp_path / "autograder"
    # `open` would be redirected from /tmp to the scratch directory.
    reader_source = (
        f"import io\ndef twice(x):\n    io.FileIO('{directory}/source/numgrade/course/course.yaml')\n"
        "    return 2 * x\n"
    )
    prefix = [*RUNSC, *build_command_prefix("make_paths_traversable", "disable_mounts")]
    host_result = host_stubs.run_gradescope(
        export_twice("gradescope"), {"twice.py": reader_source.encode()}, directory, prefix
    )
    assert host_result.score_fraction == 0, host_result.raw_output
    assert "PermissionError" in host_result.student_output


def test_a_host_that_cannot_confine_gives_no_mark(export_twice):
    require_root()
    with create_world_writable_directory() as directory:
        files = {"twice.py": COURSE["reference/twice.py"].encode()}
        host_result = host_stubs.run_autolab(
            export_twice("autolab"),
            files,
            directory,
            build_command_prefix("disable_landlock", "drop_privileges"),
        )
    assert host_result.score_fraction is None
    assert "cannot confine" in host_result.student_output


@pytest.mark.parametrize(
    ("change", "arguments", "expected_message"),
    [
        ({"reference/twice.py": "def twice(x):\n    return x\n"}, [], "does not pass its own checks"),
        ({}, ["--out", "package.tar"], ".zip"),
    ],
)
def test_export_rejects_invalid_configuration(
    make_course, change, arguments, expected_message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    root = make_course(COURSE | change).root
    run = CliRunner().invoke(
        main, ["export", "vpl", "twice", "--out", "a.zip", "--course", str(root), *arguments]
    )
    assert run.exit_code != 0
    assert expected_message in run.output
    assert not list(Path().iterdir())
