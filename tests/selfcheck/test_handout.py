import compileall
import html
import json
import os
import pickle
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest
from nbclient import NotebookClient

from grader import GraderError, load_course
from grader.authoring.files import write_files
from grader.authoring.handout import build_handout_files, release, verification
from tests.conftest import ROOT

CORRECT = (ROOT / "reference/logreg.py").read_text()
SUMMED = (
    CORRECT + "\ndef compute_gradient(X, y, w):\n    error = sigmoid(X @ w) - y\n    return X.T @ error\n"
)
# The handout must bring its own engine, and need none of these.
BLOCK_IMPORTS = "import sys\nfor name in 'yaml click rich pyseccomp sklearn scipy pandas'.split(): sys.modules[name] = None\n"


@pytest.fixture(scope="module")
def files():
    return build_handout_files(load_course(ROOT).assignment("logreg"))


@pytest.fixture(scope="module")
def compiled_directory(files, tmp_path_factory):
    """The handout with its bytecode, as after a student's first run."""
    write_files(directory := tmp_path_factory.mktemp("handout"), files)
    assert compileall.compile_dir(directory / "_grader", quiet=1)
    return directory


@pytest.fixture
def directory(compiled_directory, tmp_path):
    return shutil.copytree(compiled_directory, tmp_path / "mon devoir é")


def start_check_process(directory, *arguments, site=BLOCK_IMPORTS):
    (directory.parent / "sitecustomize.py").write_text(site)
    environment = os.environ | {"PYTHONPATH": str(directory.parent), "PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, str(directory / "check.py"), *arguments]
    pipe = subprocess.PIPE
    return subprocess.Popen(
        command, env=environment, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, encoding="cp1252"
    )


def run_check_script(directory, source, *arguments, stdin_text="", **options):
    if source:
        (directory / "logreg.py").write_text(source)
    with start_check_process(directory, *arguments, **options) as process:
        output = process.communicate(stdin_text)[0]
    return process.returncode, output


def test_the_handout_leaks_no_secret(files):
    all_contents = b"\n".join(files.values())
    course = load_course(ROOT)
    assert course.seed.encode() not in all_contents
    assert not [
        line
        for line in CORRECT.splitlines()
        if "return X" in line or "= np." in line
        if line.encode() in all_contents
    ]
    assert b"test_confident_and_wrong" not in all_contents
    assert not [name for name in files if name.endswith((".pyc", "/mistakes.py", "test_loss.py", ".yaml"))]


def test_the_recording_holds_no_line_of_the_reference(files):
    lines = [line.strip().encode() for line in CORRECT.splitlines() if len(line.strip()) > 12]
    assert [line for line in lines if line in files["_grader/recording.pickle"]] == []


@pytest.mark.parametrize("name", ["_grader/recording.pickle", "logreg.ipynb", "task.html", "data.txt"])
def test_a_planted_solution_stops_the_release(files, get_bundled_grader, name):
    planted = {
        "_grader/recording.pickle": pickle.dumps(CORRECT.rstrip().splitlines()[-2].strip()),
        "logreg.ipynb": json.dumps({"cells": [{"source": CORRECT.splitlines(keepends=True)}]}).encode(),
        "task.html": html.escape(CORRECT).replace("np.", "<b>np</b>.").encode(),
        "data.txt": CORRECT.encode(),
    }
    grader = get_bundled_grader("logreg")
    with pytest.raises(GraderError, match=f"{name} contains"):
        verification.verify_no_leaks(grader.assignment, grader.prepare(), files | {name: planted[name]})


def test_it_installs_what_colab_lacks_and_runs_there(directory, tmp_path):
    if not (python := os.environ.get("NUMGRADE_TEST_COLAB")):
        pytest.skip("needs NUMGRADE_TEST_COLAB, a Python 3.13 with Colab's libraries")
    subprocess.run([python, "-m", "compileall", "-q", directory / "_grader"], check=True)
    environment = os.environ | {"COLAB_RELEASE_TAG": "1", "PIP_USER": "1", "PYTHONUSERBASE": str(tmp_path)}
    (tmp_path / "lib/python3.13/site-packages").mkdir(parents=True)

    def run_python(*arguments):
        return subprocess.run(
            [python, *arguments], cwd=directory, env=environment, capture_output=True, text=True
        )

    (directory / "logreg.py").write_text(SUMMED)
    incorrect = run_python("check.py", "--html")
    assert "Installing msgspec" in incorrect.stderr
    assert (incorrect.returncode, "mean" in incorrect.stdout) == (1, True), incorrect.stderr
    (directory / "logreg.py").write_text(CORRECT)
    assert run_python("check.py").returncode == 0
    live = run_python("-c", "from logreg import *; from check import check; print(check().passed)")
    assert live.stdout.endswith("True\n"), live.stderr


def test_the_starter_fails_and_a_correct_solution_passes_without_a_score(directory):
    assert run_check_script(directory, None)[0] == 1
    status, output = run_check_script(directory, CORRECT, "--html")
    assert status == 0
    assert "hidden checks" in output
    assert "/ 100" not in output
    assert "hidden checks" in (directory / "report.html").read_text(encoding="utf-8")


def test_a_mistake_is_named_offline_and_what_builds_on_it_waits(directory):
    incorrect = SUMMED + "\ndef sigmoid_derivative(z): return sigmoid(z) * (1 - sigmoid(z))\n"
    status, output = run_check_script(directory, incorrect, "--json")
    findings = {q["id"]: [f["code"] for f in q["findings"]] for q in json.loads(output)["questions"]}
    assert (status, findings["compute_gradient"], findings["sigmoid"]) == (1, ["sum_not_mean"], [])
    status, output = run_check_script(
        directory, incorrect + "def sigmoid(z): return 1 / (1 + np.exp(z))", "predict_proba"
    )
    assert status == 1
    assert "Fix `sigmoid` first" in output
    assert "compute_gradient" not in output


def test_debug_stops_in_the_students_code(directory):
    output = run_check_script(
        directory, SUMMED, "compute_gradient", "--debug", stdin_text="n\np 'shape', error.ndim\nc\n"
    )[1]
    assert "-> error = sigmoid(X @ w) - y" in output
    assert "('shape', 1)" in output


def test_watch_checks_again_on_saving(directory):
    (directory / "logreg.py").write_text(SUMMED)
    with start_check_process(directory, "--watch") as process:

        def read_report():
            return "".join(iter(lambda: (line := process.stdout.readline()) * ("Watching" not in line), ""))

        try:
            assert "mean" in read_report()
            (directory / "next").write_text(CORRECT)
            (directory / "next").replace(directory / "logreg.py")
            assert "mean" not in read_report()
        finally:
            process.terminate()


def test_a_missing_library_and_a_wrong_question_are_explained(directory):
    status, output = run_check_script(directory, CORRECT, site="import sys\nsys.modules['msgspec'] = None")
    assert (status, output.count("-m pip install -r")) == (2, 1)
    assert "Did you mean 'sigmoid'?" in run_check_script(directory, CORRECT, "sigmod")[1]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
def test_a_notebook_checks_its_live_definitions_and_is_left_as_it_was(directory):
    notebook = nbformat.read(directory / "logreg.ipynb", as_version=4)
    cells = [
        "exec('def sigmoid(z): return 1 / (1 + np.exp(z))')\ncheck('sigmoid')",
        "exec('def sigmoid(z): return 1 / (1 + np.exp(-np.asarray(z)))')\nnp.random.seed(0)\ncheck('sigmoid').passed",
        "import os, grader\nnp.random.rand(), 'check.py' in os.listdir(), '_grader' in grader.__file__",
    ]
    notebook.cells += map(nbformat.v4.new_code_cell, cells)
    NotebookClient(notebook, resources={"metadata": {"path": str(directory)}}).execute()
    incorrect, correct, final_output = (cell.outputs[-1].data for cell in notebook.cells[-3:])
    assert "minus" in incorrect["text/html"]
    assert (correct["text/plain"], final_output["text/plain"]) == ("True", "(0.5488135039273248, True, True)")


SMALL_COURSE = {
    "reference/hw.py": "import numpy as np\n\ndef centre(x):\n    return np.asarray(x) - np.sum(x) / len(x)\n",
    "assignments/hw/README.md": "# Centre",
    "assignments/hw/rubric.yaml": "title: Small\nquestions:\n  centre: {points: 1, public: test_public.py, checks: test_hidden.py}",
    "assignments/hw/checks/test_hidden.py": "def test_b(student, reference, rng, assert_close):\n  for n in 3, 8:\n    assert_close(student.centre(x := rng.normal(size=n)), reference.centre(x))",
}
PUBLIC_CHECK = "def test_a(student, reference, rng, assert_close):\n  x = rng.normal(size=4) * np.e\n  assert_close(student.centre(x), reference.centre(x))"


def make_small_assignment(make_course, public):
    course = make_course(
        SMALL_COURSE | {"assignments/hw/checks/test_public.py": f"import numpy as np\n{public}"}
    )
    return course.assignment("hw")


def test_a_release_tolerates_other_rng_streams_and_rounding(make_course, tmp_path):
    assignment = make_small_assignment(make_course, PUBLIC_CHECK)
    directory, archive, _ = release(assignment, tmp_path / "out")
    with zipfile.ZipFile(archive) as zipped:
        assert zipped.read("hw/check.py") == (directory / "check.py").read_bytes()
    shutil.copy(assignment.reference, directory)
    other_platform_setup = "import numpy as np\nreal = np.random.default_rng\nnp.random.default_rng = lambda seed=0: real(7)\nnp.e += 1e-15"
    assert run_check_script(directory, None, site=other_platform_setup)[0] == 0


@pytest.mark.parametrize(
    ("public", "reason"),
    [
        (
            PUBLIC_CHECK.replace("reference.centre(x)", "reference.centre(student.centre(x))"),
            "depends on the student's answer",
        ),
        (PUBLIC_CHECK.replace("rng.normal", "np.random.default_rng(0).normal"), "differs between versions"),
        (f"from reference import hw\n{PUBLIC_CHECK}", "cannot import `reference`"),
        (f"import test_hidden\n{PUBLIC_CHECK}", "has hidden checks"),
        (
            f"def model(x):\n  return np.asarray(x) - np.sum(x) / len(x)\n{PUBLIC_CHECK}",
            "contains the reference's `centre`",
        ),
        (f"# a-seed-for-tests-only\n{PUBLIC_CHECK}", "secret seed"),
    ],
    ids=["dependent", "own generator", "imports reference", "imports hidden", "copy", "seed"],
)
def test_what_cannot_be_handed_out_is_refused(make_course, public, reason):
    with pytest.raises(GraderError, match=reason):
        build_handout_files(make_small_assignment(make_course, public))


def test_an_assignment_that_fails_the_audit_is_not_released(make_course, tmp_path):
    files = SMALL_COURSE | {
        "assignments/hw/checks/test_hidden.py": "def test_b(student): student.centre([1])"
    }
    course = make_course(
        files | {"assignments/hw/checks/test_public.py": f"import numpy as np\n{PUBLIC_CHECK}"}
    )
    with pytest.raises(GraderError, match="Nothing was released"):
        release(course.assignment("hw"), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_public_checks_may_pass_functions_and_their_advice_is_no_written_answer(make_course, tmp_path):
    call = "assert_close(student.{0}(lambda x: x + 1, 2.0), reference.{0}(lambda x: x + 1, 2.0))"
    checks = "".join(
        f"def test_{name}(student, reference, assert_close): {call.format(name)}\n"
        for name in ("once", "half")
    )
    questions = "".join(
        f"  {name}: {{points: 1, public: test_public.py::test_{name}, checks: test_hidden.py::test_{name}}}\n"
        for name in ("once", "half")
    )
    files = {
        "reference/hw.py": "def once(f, x): return f(x)\ndef half(f, x): return f(x) / 2\n",
        "assignments/hw/README.md": "# Steps",
        "assignments/hw/rubric.yaml": f"title: T\nquestions:\n{questions}  why: {{points: 1, written: true}}\n",
        "assignments/hw/checks/test_public.py": checks,
        "assignments/hw/checks/test_hidden.py": checks.replace("2.0", "5.0"),
    }
    write_files(directory := tmp_path / "out", build_handout_files(make_course(files).assignment("hw")))
    notebook = directory / "hw.ipynb"
    # With no `once`, its check never reaches the reference.
    solution = (
        notebook.read_text()
        .replace("def once", "def other")
        .replace("raise NotImplementedError", "return f(x) / 2")
    )
    notebook.write_text(solution)
    _, half_question, written_question = json.loads(
        run_check_script(directory, None, "--json", "--file", str(notebook))[1]
    )["questions"]
    assert (
        [check_result["verdict"] for check_result in half_question["checks"]],
        written_question["written"],
    ) == (["passed"], "")


def test_a_public_check_may_not_record_the_value_of_a_graded_variable(make_course):
    check_source = "(student, reference, assert_close): assert_close(student.share, reference.share)"
    files = SMALL_COURSE | {
        "reference/hw.py": "share = 2 / 7\n",
        "assignments/hw/rubric.yaml": SMALL_COURSE["assignments/hw/rubric.yaml"].replace("centre", "share"),
        "assignments/hw/checks/test_public.py": f"def test_a{check_source}",
        "assignments/hw/checks/test_hidden.py": f"def test_b{check_source}",
    }
    with pytest.raises(GraderError, match=r"could read the answer, `reference\.share`"):
        build_handout_files(make_course(files).assignment("hw"))


def test_inputs_of_hidden_checks_are_excluded(make_course):
    inputs = "{arguments: {x: {shape: [concealed]}}, public_draws: 0, public_cases: [[[1, 2]]]}"
    files = {name: text for name, text in SMALL_COURSE.items() if "checks" not in name}
    files["assignments/hw/rubric.yaml"] = f"title: T\nquestions:\n  centre: {{points: 1, inputs: {inputs}}}"
    assert (
        b"concealed"
        not in build_handout_files(make_course(files).assignment("hw"))["_grader/recording.pickle"]
    )


def test_releasing_again_removes_a_data_file_that_became_secret(make_course, tmp_path, monkeypatch):
    assignment = make_course(SMALL_COURSE | {"assignments/hw/data/labels.csv": "1"}).assignment("hw")
    new_files = {"_grader/recording.pickle": b""}
    write_files(tmp_path / "out/hw", new_files | {"labels.csv": b"1", "notes.txt": b"mine"})
    monkeypatch.setattr("grader.authoring.handout._require_audit", lambda assignment: None)
    monkeypatch.setattr("grader.authoring.handout.build_handout_files", lambda assignment: new_files)
    directory, *_ = release(assignment, tmp_path / "out")
    assert sorted(path.name for path in directory.iterdir()) == ["_grader", "notes.txt"]


def test_functions_that_call_a_wrong_one_are_not_blamed(directory):
    status, output = run_check_script(
        directory, CORRECT + "\ndef sigmoid(z):\n    return 1 / (1 + np.exp(z))\n"
    )
    assert status == 1
    dependent_output = output.partition("(predict_proba)")[2]
    assert dependent_output.count("cannot be checked yet") >= 3
    assert dependent_output.count("Fix `sigmoid` first") == dependent_output.count("Fix ")
    assert "Yours:" not in dependent_output


def test_an_earlier_report_is_replaced_or_deleted(directory):
    report_path = directory / "report.html"
    run_check_script(directory, SUMMED, "--html")
    assert "Fix this first" in report_path.read_text(encoding="utf-8")
    run_check_script(directory, CORRECT)
    assert "Fix this first" not in report_path.read_text(encoding="utf-8")
    assert run_check_script(directory, "%PDF-1.7\n", "--html")[0] == 2
    assert not report_path.exists()


def test_the_readme_says_how_to_start_and_what_to_hand_in(files):
    start, _, submission = files["README.md"].decode().partition("## Hand in")
    assert all(name in start and name in files for name in ("task.html", "requirements.txt", "check.py"))
    assert "`logreg.py` or `logreg.ipynb`" in submission
