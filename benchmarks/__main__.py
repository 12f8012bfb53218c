"""Measure numgrade, beside other graders, and print the figures as Markdown. It needs Linux.

The exit status is 1 if a command fails or a grader's marks disagree with the submissions' labels.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from benchmarks.context import ROOT, BenchmarkContext, Options
from benchmarks.measure import BenchmarkError, build_environment
from benchmarks.parts import (
    authoring,
    batch,
    host,
    imported,
    lab,
    peers,
    plain_pytest,
    questions,
    repair,
    scale,
    single,
)
from benchmarks.tables import Target, describe_hardware, print_targets
from grader.models.errors import GraderError


def run_service_benchmark(context: BenchmarkContext) -> Iterable[Target]:
    size = context.options.uploads
    _run_module(
        "service",
        f"--size={size}",
        f"--seconds={58 * size / 500}",
        template="## The service\n\n```text\n{}```\n",
    )
    return ()


def run_staff_benchmark(context: BenchmarkContext) -> Iterable[Target]:
    _run_module("staff_pages", f"--size={4 * context.options.uploads}")
    return ()


def _run_module(name: str, *arguments: str, template: str = "{}") -> None:
    """Run benchmarks.`name` in a subprocess, since it needs the extra `server`, and print its output."""
    command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
    process = subprocess.run(command, cwd=ROOT, env=build_environment(), stdout=subprocess.PIPE, text=True)
    print(template.format(process.stdout), flush=True)
    if process.returncode:
        raise BenchmarkError(f"benchmarks.{name} failed, or missed its target.")


PARTS: dict[str, Callable[[BenchmarkContext], Iterable[Target]]] = {
    "peers": peers.run,
    "imported": imported.run,
    "single": single.run,
    "batch": batch.run,
    "scale": scale.run,
    "questions": questions.run,
    "pytest": plain_pytest.run,
    "lab": lab.run,
    "authoring": authoring.run,
    "repair": repair.run,
    "host": host.run,
    "service": run_service_benchmark,
    "staff": run_staff_benchmark,
}


def _make_min_int_parser(minimum: int) -> Callable[[str], int]:
    def parse_count(text: str) -> int:
        if int(text) < minimum:
            raise argparse.ArgumentTypeError(f"must be at least {minimum}")
        return int(text)

    return parse_count


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    at_least_one, at_least_two = _make_min_int_parser(1), _make_min_int_parser(2)
    add("parts", nargs="*", metavar="PART", default=list(PARTS), help="which parts to run")
    add(
        "--class-sizes",
        nargs="+",
        type=at_least_two,
        metavar="N",
        help="for `peers`; `batch` takes the largest",
    )
    add("--sample", type=at_least_two, metavar="N", help="how many submissions the slowest peers grade")
    add("--sizes", nargs="+", type=at_least_one, metavar="N", help="for `scale`")
    add("--longest", type=float, metavar="SECONDS", help="`scale` skips slower classes, but for logreg's")
    add(
        "--assignments",
        nargs="+",
        metavar="ID",
        help="else `scale` takes all but network, `authoring` logreg",
    )
    add("--lab-size", type=at_least_one, metavar="N", help="submissions for `lab`")
    add("--repeats", type=at_least_one, metavar="N", help="submissions for `single` and `host`")
    add(
        "--uploads",
        type=at_least_two,
        metavar="N",
        help="for `service`, at 500 a minute; `staff` has 4N students",
    )
    add("--corpus", type=Path, metavar="DIR", help="for `repair` and `pytest`")
    add("--corpus-sample", type=at_least_one, metavar="N", help="right and wrong programs of each question")
    add("--seed", type=int, help="of the generated classes")
    add("--cache", type=Path, metavar="DIR", help="where the peers are installed")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "numgrade-benchmarks"
    parser.set_defaults(**asdict(Options(cache)))
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _build_parser()
    options = vars(parser.parse_args(arguments))
    parts = options.pop("parts")
    if unknown := [name for name in parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]}. The parts are: {', '.join(PARTS)}")
    print(f"{describe_hardware()}\n", flush=True)
    targets: list[Target] = []
    failed_parts = []
    with tempfile.TemporaryDirectory(prefix="numgrade-benchmarks-") as temporary_directory:
        context = BenchmarkContext(Options(**options), Path(temporary_directory))
        for name in parts:
            start = time.monotonic()
            try:
                targets += PARTS[name](context)
            except (BenchmarkError, GraderError) as error:  # The remaining parts still run.
                failed_parts.append(name)
                print(f"`{name}` failed. {error}", file=sys.stderr)
            print(f"`{name}` took {time.monotonic() - start:.0f} s.", file=sys.stderr)
        if targets:
            print_targets(targets)
    if failed_parts:
        print(f"**Failed: {', '.join(failed_parts)}.**")
    return 1 if failed_parts else 0


if __name__ == "__main__":
    sys.exit(main())
