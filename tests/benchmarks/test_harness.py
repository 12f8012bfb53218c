import sys
from dataclasses import replace

import pytest

if sys.platform != "linux":
    pytest.skip("the benchmarks need Linux", allow_module_level=True)

from benchmarks import measure
from benchmarks.classes import generate_class
from benchmarks.context import BenchmarkContext, Options, verify_scores
from benchmarks.measure import BenchmarkError
from benchmarks.peers.direct_calls import measure_direct_calls
from benchmarks.tables import Target, print_targets

# The grandchild starts to work only when both of its ancestors have ended.
ORPHAN = """
import os, time
ended, alive = os.pipe()
if os.fork() == 0 and os.fork() == 0:
    os.close(alive)
    os.read(ended, 1)
    while time.process_time() < 0.2:
        pass
"""


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    return BenchmarkContext(Options(tmp_path_factory.mktemp("peers")), tmp_path_factory.mktemp("scratch"))


def measure_python(code, directory, **options):
    return measure.measure_command([sys.executable, "-IS", "-c", code], directory, **options)


def test_an_orphans_cpu_time_is_counted(tmp_path):
    assert measure_python(ORPHAN, tmp_path).cpu >= 0.2


def test_core_count_sets_the_cpu_affinity(tmp_path):
    measure_python(
        "import os; open('cores', 'w').write(str(len(os.sched_getaffinity(0))))", tmp_path, core_count=1
    )
    assert (tmp_path / "cores").read_text() == "1"


def test_a_failed_command_raises(tmp_path):
    with pytest.raises(BenchmarkError, match=r"status 1:\nno such course"):
        measure_python("raise SystemExit('no such course')", tmp_path)


def test_scores_are_verified_against_the_labels(context):
    graded = context.get_graded_class("logreg", 4)
    assert sorted(graded.has_full_score.values()) == [False, False, True, True]
    assert graded.usage.peak_mb > 20

    correct_sample = next(sample for sample in graded.samples if not sample.faulty_questions)
    with pytest.raises(BenchmarkError, match=f"1 of 1 submissions: {correct_sample.student}"):
        verify_scores(
            "ours", graded.has_full_score, [replace(correct_sample, faulty_questions=frozenset({"predict"}))]
        )
    with pytest.raises(BenchmarkError, match="4 of 4"):
        verify_scores("a peer that graded nobody", {}, graded.samples)


def test_the_peers_checks_agree_with_the_labels(context):
    samples = generate_class("logreg", 60, seed=2)
    seconds, has_full_score = measure_direct_calls(context.suite, samples)
    assert has_full_score == {sample.student: not sample.faulty_questions for sample in samples}
    assert seconds > 0


def test_each_target_is_printed_with_its_measurement(capsys):
    print_targets([Target("Speed", "at least", 30, 29.5), Target("Memory", "at most", 1000, 412.3)])
    assert capsys.readouterr().out.splitlines()[4:6] == [
        "| Speed | at least 30 | 29.5 | **missed** |",
        "| Memory | at most 1,000 | 412 | met |",
    ]
