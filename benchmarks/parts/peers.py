"""`logreg` side by side with the other graders, on the same submissions and checks."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from benchmarks.context import MAIN_ASSIGNMENT, BenchmarkContext, verify_scores
from benchmarks.measure import compute_marginal_cpu
from benchmarks.peers.direct_calls import measure_direct_calls
from benchmarks.peers.importing import Gradescope, Pytest
from benchmarks.peers.kernels import Nbgrader, Otter
from benchmarks.peers.peer import Peer
from benchmarks.tables import Target, format_number, print_table


class PeerEntry(NamedTuple):
    peer_class: type[Peer]
    sklearn: bool
    sample_factor: int  # The class size, as a multiple of --sample.
    large_class_target: int = 0  # The minimum ratio of the peer's CPU time to ours; 0 for no target.
    small_class_target: int = 0


PEERS = (
    PeerEntry(Gradescope, sklearn=False, sample_factor=8, large_class_target=6),
    PeerEntry(Pytest, sklearn=False, sample_factor=2),
    PeerEntry(Gradescope, sklearn=True, sample_factor=1, large_class_target=50, small_class_target=10),
    PeerEntry(Otter, sklearn=False, sample_factor=1, large_class_target=60),
    PeerEntry(Otter, sklearn=True, sample_factor=1, large_class_target=60),
    PeerEntry(Nbgrader, sklearn=False, sample_factor=1, large_class_target=60),
    PeerEntry(Nbgrader, sklearn=True, sample_factor=1, large_class_target=60),
)


def run(context: BenchmarkContext) -> Iterator[Target]:
    context.warm_up(MAIN_ASSIGNMENT)
    classes = [
        context.get_graded_class(MAIN_ASSIGNMENT, size) for size in sorted(context.options.class_sizes)
    ]
    small, large = classes[0], classes[-1]
    cpu_seconds, has_full_score = measure_direct_calls(context.suite, large.samples)
    verify_scores("The direct calls", has_full_score, large.samples)
    direct_cpu = cpu_seconds / len(large.samples)

    def build_row(title: str, has_full_score: Mapping[str, bool], cpu: float) -> list[str | float]:
        counts = [len(has_full_score), len(has_full_score) - sum(has_full_score.values())]
        return [title, *counts, 1000 * cpu, 1000 * (cpu - direct_cpu), cpu / large.cpu_per_submission]

    rows = [build_row("The limit: direct calls", has_full_score, direct_cpu)]
    rows += [
        build_row("numgrade", each.has_full_score, each.cpu_per_submission) for each in reversed(classes)
    ]
    targets = []
    for entry in PEERS:
        peer = entry.peer_class(context.options.cache, context.suite, sklearn=entry.sklearn)
        samples = large.samples[: entry.sample_factor * context.options.sample]
        # The first run fills the caches. The second shows what a batch pays only once.
        _, one, many = (
            peer.grade(part, context.make_directory()) for part in (samples[:1], samples[:1], samples)
        )
        verify_scores(peer.title, many.has_full_score, samples)
        cpu = compute_marginal_cpu(one.usage, many.usage, len(samples))
        rows.append(build_row(peer.title, many.has_full_score, cpu))
        for graded_class, factor in (large, entry.large_class_target), (small, entry.small_class_target):
            description = f"CPU of {peer.title} over ours in a class of {len(graded_class.samples):,}"
            if factor:
                targets.append(Target(description, "at least", factor, cpu / graded_class.cpu_per_submission))
    print_table(
        f"Graders side by side on `{MAIN_ASSIGNMENT}`",
        ("Grader", "Submissions", "Wrong", "CPU ms each", "Above the limit, ms", "Times ours"),
        rows,
        f"All ran the same {len(context.suite.checks)} checks, and agree with the truth on who is right. "
        f"Ours is all of `grader grade`, confined by {large.confinement}, with diagnosis and reports. "
        "A peer grades the first submissions of the largest class, and is not charged for starting a batch."
        "\n\n"
        f"Our processes used {format_number(large.usage.cpu)} s of CPU on the largest class. "
        "The whole machine used "
        f"{format_number(large.usage.machine_cpu)} s meanwhile; if it was otherwise idle, "
        "the two should be close.",
    )
    yield from targets
