"""Obfuscated copies are reported, and independent work is not."""

import ast
import random
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from benchmarks.classes import generate_class
from grader.loader.documents import read_document
from grader.models.result import Source
from grader.similarity import compute_fingerprint, compute_starter_fingerprint, find_similar_pairs
from grader.similarity.fingerprints import MAX_FEATURES, Features
from tests.similarity.obfuscations import obfuscate

STDLIB_MODULES = """argparse calendar configparser difflib ftplib imaplib inspect ipaddress mailbox optparse
    pdb pickle shutil smtplib statistics tarfile _pydecimal"""


def compute_fingerprints(programs):
    return {student: compute_fingerprint([Source("a.py", code)]) for student, code in programs.items()}


def generate_programs(size, seed, **options):
    samples = generate_class("logreg", size, seed, **options)
    return {sample.student: read_document(sample.file_name, sample.content).code for sample in samples}


@pytest.fixture(scope="module")
def stdlib_programs():
    """190 programs of three functions each, from the standard library instead of our generator."""
    directory = Path(sysconfig.get_path("stdlib"))
    trees = [ast.parse((directory / f"{name}.py").read_bytes()) for name in STDLIB_MODULES.split()]
    functions = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    function_sources = [ast.unparse(node) for node in functions if 3 <= len(node.body) <= 10]
    sampled_sources = random.Random(0).sample(function_sources, 3 * 190)
    return {f"s{number}": "\n".join(sampled_sources[number::190]) for number in range(190)}


def find_planted_pairs(fingerprints, starter=b""):
    """Return the similar pairs, except those between two standard-library programs."""
    pairs = find_similar_pairs(fingerprints, starter)
    return [pair for pair in pairs if not (pair.first[1:].isdigit() and pair.second[1:].isdigit())]


def count_detected_copies(programs, seed):
    rng = random.Random(seed)
    copies = {
        f"{student}-copy": obfuscate(programs[student], rng) for student in rng.sample(sorted(programs), 10)
    }
    pairs = find_similar_pairs(compute_fingerprints(programs | copies))
    return sum(pair.second == f"{pair.first}-copy" for pair in pairs[:15])


@pytest.mark.parametrize("seed", range(3))
def test_obfuscated_copies_rank_first(seed):
    assert count_detected_copies(generate_programs(190, seed), seed) >= 9


def test_copies_are_found_in_code_of_another_kind(stdlib_programs):
    assert count_detected_copies(stdlib_programs, 0) >= 9


@pytest.mark.parametrize("wrong_share", [0, 0.5])
@pytest.mark.parametrize("seed", range(2))
def test_textbook_solutions_yield_no_pairs(seed, wrong_share):
    programs = generate_programs(200, seed, wrong_share=wrong_share, textbook=True)
    assert find_similar_pairs(compute_fingerprints(programs)) == []


def test_common_features_are_ignored(stdlib_programs):
    others = dict(list(stdlib_programs.items())[1:40])
    copies = {f"same-{n}": stdlib_programs["s0"] for n in range(20)}
    assert find_planted_pairs(compute_fingerprints(others | copies)) == []


def test_cluster_is_reported_as_spanning_pairs(stdlib_programs):
    copies = {f"ring-{n}": obfuscate(stdlib_programs["s0"], random.Random(n)) for n in range(8)}
    pairs = find_planted_pairs(compute_fingerprints(stdlib_programs | copies))
    assert len(pairs) == 8
    assert {student for pair in pairs for student in (pair.first, pair.second)} == {"s0", *copies}


def test_starter_code_is_ignored(stdlib_programs, make_course):
    rubric = "title: A\nquestions:\n  essay: {points: 1, written: true}\n"
    course = make_course(
        {"assignments/a/rubric.yaml": rubric, "student_template/a.py": stdlib_programs["s0"]}
    )
    fingerprints = compute_fingerprints(stdlib_programs | {"untouched": stdlib_programs["s0"]})
    assert len(find_planted_pairs(fingerprints)) == 1
    assert find_planted_pairs(fingerprints, compute_starter_fingerprint(course.assignment("a"))) == []


def test_a_broken_notebook_is_compared_and_its_lines_are_marked(stdlib_programs):
    cells = [
        Source("a.ipynb", "%pip install x", 1),
        Source("a.ipynb", f"%%time\ndef f(:\n    1\n{stdlib_programs['s0']}", 2),
    ]
    [pair] = find_planted_pairs(compute_fingerprints(stdlib_programs) | {"z": compute_fingerprint(cells)})
    assert (pair.first, pair.second) == ("s0", "z")
    assert len(pair.first_lines) > 5
    assert pair.second_lines == {(1, line + 3) for _, line in pair.first_lines}


@pytest.mark.parametrize("size", [0, 1, 2, 3])
def test_tiny_class_yields_no_pairs(size):
    programs = {str(number): "x = f(1) + 2" for number in range(size)}
    assert find_similar_pairs(compute_fingerprints(programs)) == []


def test_code_is_never_run(tmp_path):
    assert compute_fingerprint([Source("a.py", f"open({str(tmp_path / 'ran')!r}, 'w')")])
    assert not list(tmp_path.iterdir())


HOSTILE = {
    "brackets": "(" * 10**6,
    "deep": "x = " + "1 + " * 900 + "1",
    "deeper": "x = " + "-" * 50_000 + "1",
    "attributes": "x" + ".a" * 40_000,
    "many": "".join(f"x = f({n}) + {n}\n" for n in range(10**5)),
    "broken": "def (:\n" * 10**4,
    "doubling": "x = 1\n" + "x = x + x\n" * 2000,
    "odd": "x = '\\d' is 1\n\0\ny = 9 ** 9 ** 9 + 1e999 + 1j\nz = '\ud800'",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_code_has_a_bounded_fingerprint(name):
    sources = [Source("a.py", "y = g(1) * 2"), Source("b.py", HOSTILE[name])]
    assert 0 < len(Features.unpack(compute_fingerprint(sources)).hashes) <= MAX_FEATURES


def test_a_fingerprint_is_the_same_in_another_process():
    code = "def f(a):\n    return [max(a.b, None, 'c') for _ in a if a > 1.5]"
    script = (
        "import sys; from grader.models.result import Source; from grader.similarity import "
        "compute_fingerprint;"
        "print(compute_fingerprint([Source('a.py', sys.argv[1])]).hex())"
    )
    output = subprocess.run([sys.executable, "-c", script, code], capture_output=True, text=True, check=True)
    assert bytes.fromhex(output.stdout) == compute_fingerprint([Source("a.py", code)]) != b""
