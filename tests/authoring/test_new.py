import json
import re
import shlex
from pathlib import Path
from typing import Any

import jsonschema
import msgspec
import numpy as np
import pytest
import yaml
from click.testing import CliRunner

from grader import Grader, Submission, load_course
from grader.authoring.schema import build_rubric_schema
from grader.cli import main
from grader.config.inputs import Inputs
from grader.config.yaml_reader import YamlDocument
from grader.execution.generated_checks import draw_arguments
from tests.conftest import ROOT


def run_cli(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture
def in_course(tmp_path, monkeypatch):
    run_cli("init", tmp_path / "no: name", "--empty")
    monkeypatch.chdir(tmp_path / "no: name")


def test_init_copies_the_course_with_a_seed_of_its_own(tmp_path):
    assert "as public as" in run_cli("init", tmp_path / "a")
    run_cli("init", tmp_path / "b", "--empty")
    bundled, first, second = map(load_course, (ROOT, tmp_path / "a", tmp_path / "b"))
    assert len({bundled.seed, first.seed, second.seed}) == 3
    assert (first.list_assignment_ids(), second.list_assignment_ids()) == (bundled.list_assignment_ids(), [])
    for id in first.list_assignment_ids():
        copy = first.assignment(id)
        assert copy.rubric == bundled.assignment(id).rubric
        schema = re.search(r"\$schema=(.*)", (copy.directory / "rubric.yaml").read_text(encoding="utf-8"))[1]
        assert json.loads((copy.directory / schema).read_bytes()) == build_rubric_schema()


@pytest.mark.parametrize("name", ["course.yaml", "reference/logreg.py"])
def test_init_overwrites_nothing(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert "already exists" in run_cli("init", tmp_path, status=1)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


def test_a_draft_grades_without_edits(in_course):
    Path("mine.py").write_text(
        "import numpy as np\n"
        "def _helper(x): return x\n"
        "def score(X, w, offset=1): return X @ w + offset\n"
        "def entropy(p): return -np.sum(p * np.log(p))\n"
        "def answer(): return 42\n"
    )
    assert "need inputs" not in run_cli("new", "hw", "--from", "mine.py")
    assignment = load_course().assignment("hw")
    assert assignment.rubric.get_points_by_question(None) == {"score": 34, "entropy": 33, "answer": 33}
    incorrect_source = Path("mine.py").read_bytes().replace(b"-np.sum", b"np.sum")
    with Grader(assignment, jobs=1, trusted=True) as grader:
        assert grader.grade(Submission("sample-01", {"hw.py": incorrect_source})).score == 67
    assert "already exists" in run_cli("new", "hw", status=1)
    Path("student_template/hw.py").unlink()
    assert "student_template" in run_cli("new", "hw", "--starter")


def test_a_draft_lists_inputs_that_were_not_inferred(in_course):
    Path("mine.py").write_text("def shout(text): return text.upper()\nclass Model:\n    def fit(self): ...\n")
    assert "before they can run: shout, Model." in run_cli("new", "hw", "--from", "mine.py")
    assert "write `use`" in run_cli("audit", "hw", status=1)


@pytest.mark.parametrize(
    ("id", "source", "expected"),
    [
        ("../hw", "def f(x): ...", "cannot name"),
        ("random", "def f(x): ...", "hide another module"),
        ("hw", "def f(x:", "mine.py:1"),
        ("hw", "x = 1", "no public function"),
    ],
)
def test_a_rejected_draft_writes_no_files(in_course, id, source, expected):
    Path("mine.py").write_text(source)
    original_paths = set(Path().rglob("*"))
    assert expected in run_cli("new", id, "--from", "mine.py", status=1)
    assert set(Path().rglob("*")) == original_paths


def test_described_inputs_are_drawn_as_described():
    arguments = {
        "X": ["n", "d"],
        "labels": {"shape": ["n"], "integer": True, "range": [0, "k-1"]},
        "k": {"size": "k"},
        "w": {"shape": ["d+1"], "range": [2, 3]},
        "mode": {"choice": ["a", "b"]},
        "fixed": {"value": ((1, 2), (3,))},
    }
    inputs = msgspec.convert({"arguments": arguments, "sizes": {"k": 3, "d": [2, 4]}}, Inputs)
    calls = [draw_arguments(inputs, np.random.default_rng(seed)) for seed in range(50)]
    for X, labels, k, w, _, fixed in calls:
        n, d = X.shape
        assert len({n, d, k}) == 3 and (labels.shape, w.shape, k) == ((n,), (d + 1,), 3)
        assert ((w >= 2) & (w <= 3)).all() and [part.tolist() for part in fixed] == [[1, 2], [3]]
    assert set(np.concatenate([call[1] for call in calls])) == {0, 1, 2}
    assert {call[4] for call in calls} == {"a", "b"}


def load_yaml_as_json(path):
    """Editors follow YAML 1.2, where `1e-6` is a number and a date is text."""
    return json.loads(json.dumps(YamlDocument(path, "rubric", Any).get_value()))


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("assignments/*/rubric.yaml")), ids=lambda path: path.parent.name
)
def test_the_schema_accepts_bundled_rubrics_and_rejects_a_typo(path):
    validator = jsonschema.Draft7Validator(build_rubric_schema())
    validator.check_schema(validator.schema)
    rubric = load_yaml_as_json(path)
    validator.validate(rubric | {"late": {"deadline": "31 March 2027"}})
    next(iter(rubric["questions"].values()))["pionts"] = 1
    assert not validator.is_valid(rubric)


def test_the_reference_page_names_every_key():
    schema, page = build_rubric_schema(), (ROOT / "docs/rubric.md").read_text(encoding="utf-8")
    keys = {key for part in (schema, *schema["definitions"].values()) for key in part["properties"]}
    assert {key for key in keys if f"`{key}`" not in page} == set()


def test_the_guide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide = (ROOT / "docs/authoring.md").read_text(encoding="utf-8")
    written, output = {}, ""
    for language, name, text in re.findall(r"(?ms)^```(\w+) ?(\S*)\n(.*?)^```", guide):
        if name:
            Path(name).write_text(text, encoding="utf-8")
            written[name] = text
        for program, *arguments in map(shlex.split, text.splitlines() if language == "sh" else ()):
            if program == "cd":
                monkeypatch.chdir(*arguments)
            else:
                output += run_cli(*arguments)
    assert "kmeans is fit to release" in output and "1 of 1 lose marks and are named" in output
    assert list(Path("handout").rglob("check.py"))
    del written["kmeans.py"]
    assert sum(len(text.splitlines()) for text in written.values()) <= 30
    jsonschema.validate(yaml.safe_load(written["assignments/kmeans/rubric.yaml"]), build_rubric_schema())


def test_a_notebook_is_drafted_and_audited(in_course):
    Path("mine.py").write_text(
        "# %%\nimport time\nend = time.process_time() + 0.3\nwhile time.process_time() < end:\n    pass\n"
        "else:\n    seven = 7\n"
        "# %%\n# BEGIN SOLUTION\nshare = 2 / seven\n# END SOLUTION\n"
        "# %% [markdown]\n# **Answer (why):** Because.\n"
    )
    run_cli("new", "hw", "--from", "mine.py")
    assert load_course().assignment("hw").rubric.questions["why"].written
    assert "share = ..." in Path("student_template/hw.ipynb").read_text()
    with Path("assignments/hw/rubric.yaml").open("a") as rubric:
        rubric.write("forbid: [pandas]\nlimits: {load_seconds: 2}\n")
    output = run_cli("audit", "hw", "--seeds", "0", status=1)
    assert "2 of 2 caught" in output and "a statement of the reference needs over 0.2 s" in output
    assert output.count("FAIL") == 1


def test_a_function_that_takes_a_function_gets_a_python_check(in_course):
    Path("mine.py").write_text(
        "def step(f, y): return y + f(y)\ndef twice(f, y): return step(f, step(f, y))\n"
    )
    assert "before they can run: step, twice." in run_cli("new", "hw", "--from", "mine.py")
    assert load_course().assignment("hw").rubric.questions["twice"].checks == "test_twice.py"


def test_a_drafted_figure_is_graded_by_its_data(in_course):
    source = (
        "import matplotlib.pyplot as plt\n"
        "# BEGIN SOLUTION\nfig, ax = plt.subplots()\nax.plot([1, 2], [3, 4])\n# END SOLUTION\n"
    )
    Path("mine.py").write_text(source)
    run_cli("new", "hw", "--from", "mine.py")
    with Grader(load_course().assignment("hw"), jobs=1, trusted=True) as grader:
        scores = [
            grader.grade(Submission("sample-01", {"hw.py": source.replace("4]", other).encode()})).score
            for other in ("4], 'r--'", "5]")
        ]
    assert scores == [100, 0]


@pytest.mark.parametrize("ending", ["", "return x"])
def test_described_inputs_of_a_function_that_works_in_place(make_course, ending):
    source = f"def double(x):\n    x *= 2\n    {ending}\n"
    question = "double: {points: 1, changing_inputs: expected, inputs: {arguments: {x: [n]}}}"
    files = {"reference/hw.py": source, "assignments/hw/rubric.yaml": f"title: T\nquestions:\n  {question}"}
    with Grader(make_course(files).assignment("hw"), jobs=1, trusted=True) as grader:
        scores = [
            grader.grade(Submission("sample-01", {"hw.py": text.encode()})).score
            for text in (source, source.replace("2", "3"))
        ]
    assert scores == [1, 0]
