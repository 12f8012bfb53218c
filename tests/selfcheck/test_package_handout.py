"""The starter and the handout of an assignment whose reference is a directory."""

import json
import subprocess
import sys

import pytest

from grader.authoring.audit import audit
from grader.authoring.files import write_files
from grader.authoring.handout import build_handout_files
from grader.authoring.package_starter import generate_package_starter
from grader.models.errors import CourseError, GraderError

RELU = """def relu(x):
    \"\"\"Return the positive part of x.\"\"\"
    # BEGIN SOLUTION
    return max(add(x, 0), 0) * (1 if x else 1 + 0)
    # END SOLUTION
"""
# `tensor` is both a submodule and a function, and `toolz` is also an installed library.
PACKAGE = {
    "__init__.py": "from .tensor import Tensor, tensor\n",
    "tensor.py": "class Tensor:\n    def __init__(self, value): self.value = value\n"
    "def tensor(value): return Tensor(value)\n",
    "operators.py": "_ZERO = 0\ndef add(a, b): return a + b + _ZERO\n",
    "nn/__init__.py": "",
    "nn/layers.py": f"from toolz.operators import add\n{RELU}",
    "tests/test_old.py": "SECRET_CASE = 1\n",
    "notes.txt": "SECRET_NOTE\n",
}
FILES = {
    "assignments/hw/rubric.yaml": """
        title: Package
        submission: toolz.py
        questions:
          activation: {points: 2, checks: test_hidden.py, public: test_public.py}
    """,
    "assignments/hw/README.md": "Write `relu`.",
    "assignments/hw/checks/test_public.py": """
        from toolz.nn.layers import *
        from toolz.tensor import Tensor

        def test_relu(reference): assert relu(Tensor(2).value) == reference.nn.layers.relu(2)
    """,
    "assignments/hw/checks/test_hidden.py": """
        from toolz.nn.layers import relu

        def test_secret_input(): assert relu(-73519) == 0
    """,
}


def make_assignment(make_course, package, files=FILES):
    return make_course(files | {f"reference/hw/{name}": text for name, text in package.items()}).assignment(
        "hw"
    )


def test_handout_has_the_starter_and_no_secret(make_course, tmp_path):
    files = build_handout_files(make_assignment(make_course, PACKAGE))
    modules = {name.removeprefix("toolz/") for name in files if name.startswith("toolz/")}
    assert modules == PACKAGE.keys() - {"tests/test_old.py", "notes.txt"}
    for secret in (b"SECRET_", b"73519", b"test_secret_input", b"max(add("):
        assert [name for name in files if secret in files[name] and "_grader/grader/" not in name] == []
    assert b"toolz" not in files["requirements.txt"]
    write_files(tmp_path, files)
    process = subprocess.run([sys.executable, "check.py", "--json"], cwd=tmp_path, capture_output=True)
    [check] = json.loads(process.stdout)["questions"][0]["checks"]
    assert (check["verdict"], check["location"]["file"]) == ("failed", "toolz/nn/layers.py")


def test_package_with_no_markers_gives_only_stubs(make_course):
    layers = "from ..operators import add, _ZERO\ndef _clip(x): return 42\ndef relu(x): return 42\n"
    starter = generate_package_starter(make_assignment(make_course, PACKAGE | {"nn/layers.py": layers}))
    assert (
        starter["toolz/operators.py"].split()
        == b"_ZERO = ... def add(a, b): raise NotImplementedError".split()
    )
    assert not any(b"return" in text or b"_clip" in text for text in starter.values())


def test_variable_of_a_submodule_is_not_recorded(make_course):
    check = "def test_zero(student, reference): assert student.operators._ZERO == reference.operators._ZERO"
    files = FILES | {"assignments/hw/checks/test_public.py": check}
    with pytest.raises(CourseError, match=r"could read the answer, `reference\.operators\._ZERO`"):
        build_handout_files(make_assignment(make_course, PACKAGE, files))


def test_listed_function_needs_markers(make_course):
    rubric = FILES["assignments/hw/rubric.yaml"].replace("points: 2", "points: 2, names: [operators.add]")
    with pytest.raises(CourseError, match=r"`operators\.add` is graded but has no marks"):
        generate_package_starter(
            make_assignment(make_course, PACKAGE, FILES | {"assignments/hw/rubric.yaml": rubric})
        )


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"backup.py": RELU.replace("SOLUTION", "")}, "backup.py contains the reference's `relu`"),
        ({"nn/layers.py": "def relu(x): return max(x, 0)", "other.py": RELU}, "full marks for 'activation'"),
    ],
)
def test_solution_in_an_unmarked_module_stops_the_release(make_course, changes, reason):
    with pytest.raises(GraderError, match=reason):
        build_handout_files(make_assignment(make_course, PACKAGE | changes))


def make_assignment_with_tracks(make_course, default_track):
    """Return an assignment whose `advanced` track alone tests `operators.py`, which has no markers."""
    files = FILES | {
        "assignments/hw/rubric.yaml": f"""
            title: Package
            submission: toolz.py
            tracks: [core, advanced]
            default_track: {default_track}
            questions:
              activation: {{points: {{core: 2}}, checks: test_hidden.py, public: test_public.py}}
              addition: {{points: {{advanced: 2}}, checks: test_add.py}}
        """,
        "assignments/hw/checks/test_add.py": """
            from toolz.operators import add

            def test_add(): assert add(1, 2) == 3
        """,
    }
    return make_assignment(make_course, PACKAGE, files)


def test_starter_must_be_unsolved_on_every_track(make_course):
    with pytest.raises(GraderError, match="full marks for 'addition'"):
        build_handout_files(make_assignment_with_tracks(make_course, "core"))


def test_audit_grades_the_questions_of_every_track(make_course):
    audit_result = audit(make_assignment_with_tracks(make_course, "null"), jobs=1)
    assert audit_result.fit, audit_result.text()
    assert "it passes every check, and earns 4" in audit_result.text()
