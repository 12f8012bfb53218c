"""One submission: `grader check`, and the student's `check.py`."""

import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks import measure
from benchmarks.classes import Sample, generate_class, write_samples
from benchmarks.context import GRADER, MAIN_ASSIGNMENT, ROOT, BenchmarkContext, verify_scores
from benchmarks.measure import BenchmarkError, ResourceUsage
from benchmarks.peers.importing import Gradescope, Pytest
from benchmarks.peers.peer import Peer, to_script
from benchmarks.tables import Target, print_table


def run(context: BenchmarkContext) -> Iterator[Target]:
    # The first run of each command only fills the caches.
    samples = generate_class(MAIN_ASSIGNMENT, context.options.repeats + 1, context.options.seed)
    source, handout = context.make_directory(), context.handout.directory
    write_samples(samples, source)
    public_suite = context.suite._replace(checks=[check for check in context.suite.checks if check.public])

    def measure_check(sample: Sample) -> ResourceUsage:
        return measure.measure_command([GRADER, "check", MAIN_ASSIGNMENT, source / sample.file_name], ROOT)

    def measure_self_check(sample: Sample) -> ResourceUsage:
        (handout / f"{MAIN_ASSIGNMENT}.py").write_text(to_script(sample))
        return measure.measure_command(
            [sys.executable, "check.py"],
            handout,
            allowed_statuses=(0, 1) if sample.faulty_questions else (0,),
        )

    def make_peer_measurer(peer: Peer) -> Callable[[Sample], ResourceUsage]:
        directory = context.make_directory()

        def measure_peer(sample: Sample) -> ResourceUsage:
            peer_result = peer.grade([sample], directory)
            # Public checks may miss a mistake.
            if peer.suite is context.suite or not sample.faulty_questions:
                verify_scores(peer.title, peer_result.has_full_score, [sample])
            return peer_result.usage

        return measure_peer

    peer_grader = Gradescope(context.options.cache, context.suite, sklearn=True)
    commands = {
        "`grader check`": measure_check,
        peer_grader.title: make_peer_measurer(peer_grader),
        "`python check.py`": measure_self_check,
        "pytest on the public checks": make_peer_measurer(Pytest(context.options.cache, public_suite)),
    }
    rounds = [[command(sample) for command in commands.values()] for sample in samples]
    usages = numgrade_usage, gradescope, self_check, pytest = [
        measure.get_median_usage(u) for u in zip(*rounds[1:], strict=True)
    ]
    watch_seconds = statistics.median(_measure_watch_mode(handout, samples)[1:])
    rows: list[Sequence[str | float]] = [
        (title, 1000 * usage.cpu, 1000 * usage.wall) for title, usage in zip(commands, usages, strict=True)
    ]
    print_table(
        f"One submission to `{MAIN_ASSIGNMENT}`",
        ("Command", "CPU ms", "Wall ms"),
        [*rows, ("`check.py --watch`, from saving to the report", "", 1000 * watch_seconds)],
        f"Medians over {len(samples) - 1} submissions, about half of them wrong. Each command starts cold.",
    )
    description = f"of a cold `grader check` over {peer_grader.title}"
    yield Target(f"CPU {description}", "at most", 0.5, numgrade_usage.cpu / gradescope.cpu)
    yield Target(f"Wall time {description}", "at most", 0.5, numgrade_usage.wall / gradescope.wall)
    yield Target("Wall time of `check.py` over pytest", "at most", 1.5, self_check.wall / pytest.wall)
    yield Target(
        "Wall time of a re-run under `--watch` over pytest", "at most", 0.15, watch_seconds / pytest.wall
    )


def _measure_watch_mode(handout: Path, samples: Sequence[Sample]) -> list[float]:
    """Return the seconds from saving each submission to the end of its report."""
    with subprocess.Popen(
        [sys.executable, "check.py", "--watch"],
        cwd=handout,
        env=measure.build_environment(),
        stdout=subprocess.PIPE,
        # A shell starts a background job with SIGINT ignored, but SIGINT must stop this process.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:

        def wait_for_report() -> None:
            if not any(line.startswith(b"Watching for changes") for line in process.stdout or ()):
                raise BenchmarkError("`check.py --watch` ended early.")

        try:
            wait_for_report()
            latencies = []
            for number, sample in enumerate(samples):
                time.sleep(0.2 + 0.007 * number)  # So that saves fall at different points between two polls.
                draft = handout.with_name("draft")
                draft.write_text(to_script(sample))
                start = time.perf_counter()
                draft.replace(handout / f"{MAIN_ASSIGNMENT}.py")  # Atomic, so it starts exactly one run.
                wait_for_report()
                latencies.append(time.perf_counter() - start)
            return latencies
        finally:
            process.send_signal(signal.SIGINT)
