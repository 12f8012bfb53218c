"""Fault localisation on a corpus of real submissions, which `--corpus` names."""

import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.context import ROOT, BenchmarkContext
from benchmarks.corpus import read_program, sample_programs, write_assignment
from benchmarks.measure import BenchmarkError, measure_command
from benchmarks.tables import Target, print_table
from grader.models.result import QuestionResult, Result

_NAMED_KINDS = ("mistake", "missing", "syntax", "forbidden", "blocked")


def _grade_programs(
    context: BenchmarkContext, course: Path, question: Path, programs: Mapping[str, bytes], *options: str
) -> tuple[dict[str, Result], float]:
    """Return the result of each of `programs` by file name, and the CPU seconds of the whole run."""
    directory = context.make_directory() / question.name
    directory.mkdir()
    for name, content in programs.items():
        (directory / name).write_bytes(content)
    usage = measure_command([sys.executable, "-m", "benchmarks.corpus", course, directory, *options], ROOT)
    results = {
        name: Result.from_json((directory / name).with_suffix(".json").read_bytes()) for name in programs
    }
    return results, usage.cpu


def _apply_patch(context: BenchmarkContext, name: str, content: bytes, patch: str) -> bytes:
    path = context.make_directory() / name
    path.write_bytes(content)
    process = subprocess.run(["patch", "--binary", "-s", path], input=patch.encode(), capture_output=True)
    if process.returncode:
        raise BenchmarkError(f"The patch of {name} does not apply: {process.stdout.decode()}")
    return path.read_bytes()


def _get_failed_questions(result: Result) -> list[QuestionResult]:
    return [question for question in result.questions if (question.score or 0) < question.max_score]


def _reports_mistake(result: Result) -> bool:
    return any(q.patch or any(f.kind == "mistake" for f in q.findings) for q in result.questions)


def _measure_question(context: BenchmarkContext, course: Path, question: Path) -> tuple[Counter[str], float]:
    """Return the counts for one question of the corpus, and the CPU seconds that the search added."""
    size, seed = context.options.corpus_sample, context.options.seed
    correct_paths = sample_programs(question, "correct", size, seed)
    paths = (*sample_programs(question, "wrong", size, seed), *correct_paths)
    programs = {path.name: read_program(question, path) for path in paths}
    results, cpu = _grade_programs(context, course, question, programs)
    _, cpu_without_search = _grade_programs(context, course, question, programs, "--no-search")
    counts = Counter(right=len(correct_paths))
    counts["accused"] = sum(_reports_mistake(results[path.name]) for path in correct_paths)
    patched_programs, patched_questions = {}, {}
    for name, result in results.items():
        counts["held"] += result.status != "graded"
        if failed := _get_failed_questions(result):
            counts["failing"] += 1
            counts["explained"] += all(any(f.kind in _NAMED_KINDS for f in q.findings) for q in failed)
            counts["with lines"] += any(q.patch for q in failed)
        for item in (item for item in result.questions if item.patch):
            patched_programs[f"{item.id}_{name}"] = _apply_patch(context, name, programs[name], item.patch)
            patched_questions[f"{item.id}_{name}"] = item.id
    patched_results, _ = _grade_programs(context, course, question, patched_programs, "--no-search")
    for name, result in patched_results.items():
        counts["patches"] += 1
        still_failed = [item.id for item in _get_failed_questions(result)]
        counts["full marks"] += result.status == "graded" and patched_questions[name] not in still_failed
    return counts, cpu - cpu_without_search


def run(context: BenchmarkContext) -> Iterator[Target]:
    if (corpus := context.options.corpus) is None:
        print("`repair` was skipped: it needs `--corpus DIR`.\n")
        return
    questions = sorted(path.parent for path in corpus.absolute().glob("*/code"))
    questions = [path for path in questions if path.name in (context.options.assignments or [path.name])]
    if not questions:
        raise BenchmarkError(f"{corpus} has no directory such as question_1/code.")
    course = context.make_directory()
    measurements = {}
    for question in questions:
        write_assignment(question, course, context.options.seed)
        measurements[question.name] = _measure_question(context, course, question)
    total = sum((counts for counts, _ in measurements.values()), Counter[str]())
    total_cpu = sum(cpu for _, cpu in measurements.values())
    columns = ("failing", "explained", "with lines", "patches", "full marks", "right", "accused", "held")
    print_table(
        "Fault localisation",
        ("Question", *map(str.capitalize, columns), "Search CPU s per failing submission"),
        [
            (name, *(counts[column] for column in columns), cpu / max(counts["failing"], 1))
            for name, (counts, cpu) in (measurements | {"All": (total, total_cpu)}).items()
        ],
        "A submission is explained if each question that it fails has a named cause or verified lines.",
    )
    failing_count = max(total["failing"], 1)
    yield Target("Failing submissions explained, %", "at least", 70, 100 * total["explained"] / failing_count)
    yield Target("Patches without full marks", "at most", 0, total["patches"] - total["full marks"])
    yield Target("Right programs told of a mistake", "at most", 0, total["accused"])
    yield Target("Search CPU s per failing submission", "at most", 0.3, total_cpu / failing_count)
