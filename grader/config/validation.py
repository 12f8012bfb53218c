"""Validation that involves several rubric keys, or the files that a rubric refers to."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec import UNSET

from grader.config.assignment import KeyPath
from grader.config.data_files import validate_data
from grader.config.forbid_entries import validate_entry
from grader.config.inputs import Argument, Inputs, parse_size_term
from grader.config.metric_score import PREDICTION_METRIC_NAMES
from grader.config.policies import LatePolicy
from grader.config.rubric import Question, Rubric
from grader.config.yaml_reader import YamlDocument
from grader.models.errors import format_suggestion

Problems = Iterator[tuple[KeyPath, str]]


def validate_rubric(document: YamlDocument[Rubric], rubric: Rubric, directory: Path, reference: Path) -> None:
    """Add errors to `document`, except those that would only follow from an existing error."""
    problems = [
        *validate_data(rubric.data, directory / "data"),
        *_validate_submission_name(rubric.submission),
        *_validate_forbid(rubric.forbid),
        *_validate_run_mode(rubric, directory),
        *_validate_predictions(rubric),
    ]
    if document.is_valid_at("tracks"):
        problems += _validate_tracks(rubric)
        if not problems and document.is_valid_at("questions"):
            problems += _validate_track_totals(rubric)
    for key, question in rubric.questions.items():
        if document.is_valid_at("questions", key):
            question_problems = _validate_question(key, question, reference)
            problems += [(("questions", key, *key_path), text) for key_path, text in question_problems]
    for key_path, text in problems:
        document.add_error(key_path, text)


def _validate_run_mode(rubric: Rubric, directory: Path) -> Problems:
    run, has_forbid = rubric.run, rubric.forbid or any(q.forbid for q in rubric.questions.values())
    if run == "cells" and not any((directory / "notebooks").glob("*.ipynb")):
        yield ("run",), "`run: cells` needs the notebooks that students get. Put them in notebooks/."
    elif run in ("cells", "script") and has_forbid:
        yield ("run",), f"`forbid` is not enforced with `run: {run}`. Remove it, or test for it in a check."
    if run != "cells" and rubric.cell_seed:
        yield ("cell_seed",), "`cell_seed` needs `run: cells`."


def _validate_predictions(rubric: Rubric) -> Problems:
    for key, score in rubric.prediction_scores.items():
        key_path, config, question = ("questions", key, "score"), score.predictions, rubric.questions[key]
        assert config
        if score.metric not in PREDICTION_METRIC_NAMES:
            hint = format_suggestion(score.metric, PREDICTION_METRIC_NAMES)
            yield (*key_path, "metric"), f"`predictions` has no metric '{score.metric}'. {hint}"
        if config.labels not in rubric.data.judge:
            yield (
                key_path,
                f"list '{config.labels}' under `data: judge:`, where students' code cannot read it.",
            )
        if config.ids and config.ids not in rubric.data.students:
            yield key_path, f"list '{config.ids}' under `data: students:`."
        if not re.fullmatch(r"[^/\\]+\.csv", config.file):
            yield key_path, f"'{config.file}' cannot be handed in. Give a file name that ends in .csv."
        if question.checks or question.public:
            yield key_path, f"'{key}' has `predictions`, and checks too. Make it two questions."


def validate_time_zones(document: YamlDocument[Any], late: LatePolicy, timezone: str | None) -> None:
    if timezone or (late.deadline and late.deadline.tzinfo):
        return
    times: dict[KeyPath, Any] = {("deadline",): late.deadline}
    times |= {("extensions", student): time for student, time in (late.extensions or {}).items()}
    for key_path, time in times.items():
        if time and not time.tzinfo:
            hint = "Set `timezone` in course.yaml, or add an offset such as +01:00."
            document.add_error(("late", *key_path), f"this time has no zone. {hint}")


def _validate_forbid(entries: tuple[str, ...]) -> Problems:
    for index, entry in enumerate(entries):
        if problem := validate_entry(entry):
            yield ("forbid", index), problem


def _validate_submission_name(name: str) -> Problems:
    path = PurePosixPath(name)
    if name and (path.suffix not in (".py", ".ipynb") or path.name != name or "\\" in name):
        yield ("submission",), f"'{name}' cannot be handed in. Give a file name that ends in .py or .ipynb."


def _validate_tracks(rubric: Rubric) -> Problems:
    def format_unknown_track(track: str) -> str:
        hint = format_suggestion(track, rubric.tracks) if rubric.tracks else "List it under `tracks`."
        return f"unknown track '{track}'. {hint}"

    for index, track in enumerate(rubric.tracks):
        if track.lower() in map(str.lower, rubric.tracks[:index]):
            yield ("tracks", index), f"the track '{track}' is listed twice. Keep one."
    if rubric.default_track is not None and rubric.default_track not in rubric.tracks:
        yield ("default_track",), format_unknown_track(rubric.default_track)
    for key, question in rubric.questions.items():
        for track in question.points if isinstance(question.points, dict) else ():
            if track not in rubric.tracks:
                yield ("questions", key, "points", track), format_unknown_track(track)


def _validate_track_totals(rubric: Rubric) -> Problems:
    totals = {track: rubric.get_max_score(track) for track in rubric.tracks}
    if len(set(totals.values())) > 1:
        totals_text = ", ".join(f"{track} {total:g}" for track, total in totals.items())
        yield ("tracks",), f"the tracks' totals differ: {totals_text}. Change points until they are equal."


def _validate_question(key: str, question: Question, reference: Path) -> Problems:
    has_checks = question.checks or question.public or question.inputs is not None
    has_checks = has_checks or (question.score is not None and question.score.predictions is not None)
    yield from _validate_forbid(question.forbid)
    if question.score and (problem := question.score.validate_thresholds()):
        yield ("score", "thresholds"), problem
    if question.score and (question.written or question.inputs or question.credit != "partial"):
        yield ("score",), "`score` cannot be combined with `written`, `inputs` or `credit`. Remove one."
    if question.points == {}:
        yield ("points",), f"'{key}' is set on no track. Give it points."
    if question.written and has_checks:
        yield ("written",), f"'{key}' is written, and has checks too. Make it two questions."
    elif not question.written and not has_checks:
        yield (), f"nothing marks '{key}'. Give it `checks`, `inputs` or `written: true`."
    elif question.inputs is not None:
        name = question.names[0] if question.names else key
        for key_path, text in (
            *_validate_inputs(question.inputs),
            *_validate_signature(question.inputs, name, reference),
        ):
            yield ("inputs", *key_path), text


def _validate_inputs(inputs: Inputs) -> Problems:
    if not inputs.cases and not (inputs.arguments and inputs.draws):
        yield (), "these inputs make no hidden check. Give `arguments` or `cases`."
    used_sizes = inputs.get_size_ranges()
    for name, size in inputs.sizes.items():
        if name not in used_sizes:
            yield (
                ("sizes", name),
                f"no argument uses the size '{name}'. {format_suggestion(name, used_sizes)}",
            )
        elif isinstance(size, tuple) and size[0] > size[1]:
            yield ("sizes", name), f"the size '{name}' runs backwards. Put the lowest first."
    for name, argument in inputs.get_argument_specs().items():
        if problem := _validate_argument(argument, inputs):
            yield ("arguments", name), f"'{name}' {problem}"


def _validate_argument(argument: Argument, inputs: Inputs) -> str | None:
    is_random = argument.range is not None or argument.integer
    fixed = [argument.size is not None, argument.value is not UNSET]
    if sum([is_random, bool(argument.choice), *fixed]) > 1 or (argument.shape and any(fixed)):
        return "is described in two ways. Keep one of `range`, `choice`, `size` and `value`."
    for term in argument.get_size_terms():
        if parse_size_term(term) is None:
            return f"has the size '{term}'. Write a name, or a name and a number such as k-1."
    for bound in argument.range or ():
        size = parse_size_term(bound) if isinstance(bound, str) else None
        if size and size[0] not in inputs.get_size_ranges():
            return f"has the unknown size '{size[0]}' in its range. Use it in a shape, or add it to `sizes`."
    low, high = argument.range or (0, 1)
    if not isinstance(low, str) and not isinstance(high, str) and low > high:
        return "has a range that runs backwards. Put the lowest first."
    return None


def _validate_signature(inputs: Inputs, name: str, reference: Path) -> Problems:
    """Arguments are passed by position, since students may rename them, so their order must be right."""
    label = f"reference/{reference.name}"
    if not reference.is_file():
        yield (), f"`inputs` needs a reference to compare with. Add {label}."
        return
    try:
        body = ast.parse(reference.read_bytes()).body
    except (SyntaxError, ValueError):
        return  # The judge reports it, with its line.
    function = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}.get(name)
    if function is None or function.args.vararg:
        return
    parameters = [argument.arg for argument in (*function.args.posonlyargs, *function.args.args)]
    required_count = len(parameters) - len(function.args.defaults)
    argument_names = list(inputs.arguments)
    signature_text = f"{name} in {label} takes ({', '.join(parameters)})"
    if argument_names and (
        argument_names != parameters[: len(argument_names)] or len(argument_names) < required_count
    ):
        yield ("arguments",), f"{signature_text}. List those, in that order."
    for key, cases in (("cases", inputs.cases), ("public_cases", inputs.public_cases)):
        for index, case in enumerate(cases):
            if not required_count <= len(case) <= len(parameters):
                yield (
                    (key, index),
                    f"{signature_text}, and this case has {len(case)}. Give one item for each.",
                )
