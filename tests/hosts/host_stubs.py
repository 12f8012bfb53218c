"""Each function unpacks a package, runs it and reads its output as its host does."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

from grader.authoring.files import write_files

ENVIRONMENT = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOST_SECRET": "x"}


class HostResult(NamedTuple):
    score_fraction: float | None  # Of the host's full marks.
    scores: dict | None  # By question, where the host is told them.
    student_output: str  # All that the student can read at once.
    raw_output: object


def _unpack_package(package, directory):
    zipfile.ZipFile(io.BytesIO(package)).extractall(directory)


def _run_command(command, directory):
    process = subprocess.run(
        command, cwd=directory, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    assert process.returncode == 0, process.stdout
    return process.stdout.decode()


def run_gradescope(package, files, directory, command_prefix=(), **metadata):
    _unpack_package(package, directory / "source")
    assert (directory / "source/setup.sh").is_file()
    shutil.copy(directory / "source/run_autograder", directory)
    (directory / "run_autograder").chmod(0o755)
    (directory / "submission").mkdir()
    write_files(directory / "submission", files)
    default_metadata = {
        "id": 1,
        "created_at": "2030-01-01T12:00:00.123456-08:00",
        "assignment": {"due_date": "2030-01-02T12:00:00.000000-08:00", "total_points": "100.0"},
        "users": [{"id": 2, "name": "Sample Student 1", "email": "sample-01@example.org"}],
        "previous_submissions": [],
    }
    (directory / "submission_metadata.json").write_text(json.dumps(default_metadata | metadata))
    # Under runsc, what is written is gone afterwards.
    stdout = _run_command(
        [*command_prefix, "sh", "-c", "./run_autograder; echo; cat results/results.json"], directory
    )
    results = json.loads(stdout.splitlines()[-1]) | {"stdout": stdout.splitlines()[:-1]}
    assert {results[key] for key in ("output_format", "test_output_format", "test_name_format")} == {"text"}
    tests = results.get("tests", [])
    scores = {test["extra_data"]["question"]: test["score"] for test in tests if "extra_data" in test}
    visible_outputs = [
        results["output"],
        *(test.get("output", "") for test in tests if test["visibility"] == "visible"),
    ]
    max_score = sum(test.get("max_score", 0) for test in tests)
    return HostResult(
        results["score"] / max_score if max_score else None, scores, "\n".join(visible_outputs), results
    )


def run_prairielearn(package, files, directory, command_prefix=()):
    _unpack_package(package, directory / "question")
    info = json.loads((directory / "question/info.json").read_text())
    assert "{{" not in (directory / "question/question.html").read_text()
    shutil.copytree(directory / "question/tests", directory / "grade/tests")
    write_files(directory / "grade/student", files)
    entrypoint = directory / info["externalGradingOptions"]["entrypoint"].lstrip("/")
    entrypoint.chmod(0o755)
    _run_command([*command_prefix, entrypoint], "/")
    data = (directory / "grade/results/results.json").read_bytes()
    assert len(data) < 1_000_000
    results = json.loads(data)
    assert results["gradable"] or results["format_errors"]
    return HostResult(results.get("score"), None, results["output"], results)


def run_autolab(package, files, directory, command_prefix=(), name="logreg.py"):
    archive = zipfile.ZipFile(io.BytesIO(package))
    (data,) = files.values()
    write_files(directory, {name: data, "Makefile": archive.read("autograde-Makefile")})
    archive.extract("autograde.tar", directory)
    stdout = _run_command([*command_prefix, "make"], directory)
    scores = json.loads(re.sub(r"([a-zA-Z0-9]+):", r'"\1":', stdout.rstrip().splitlines()[-1]))["scores"]
    assert scores
    return HostResult(None if None in scores.values() else sum(scores.values()) / 100, scores, stdout, None)


def run_vpl(package, files, directory, command_prefix=()):
    write_files(directory, files | {"vpl_environment.sh": b"export VPL_GRADEMIN=2\nexport VPL_GRADEMAX=12\n"})
    zipfile.ZipFile(io.BytesIO(package)).extract("vpl_evaluate.sh", directory)
    assert _run_command(["bash", "vpl_evaluate.sh"], directory) == ""
    (directory / "vpl_evaluate.sh").unlink()
    stdout = _run_command([*command_prefix, "./vpl_execution"], directory)
    *comments, last_line = stdout.splitlines()
    assert all(line.startswith("Comment :=>>>") for line in comments)
    assert stdout.count(":=>>") == len(comments) + 1
    assert not re.search(r"<\|--|--\|>", stdout)
    score_fraction = (
        (float(last_line.removeprefix("Grade :=>>")) - 2) / 10 if last_line.startswith("Grade") else None
    )
    return HostResult(score_fraction, None, stdout, None)


HOST_RUNNERS = {
    "gradescope": run_gradescope,
    "prairielearn": run_prairielearn,
    "autolab": run_autolab,
    "vpl": run_vpl,
}
