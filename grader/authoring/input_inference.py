"""Finds inputs on which a solution's function runs, as a first draft of the rubric's `inputs`."""

import ast
import contextlib
import itertools
import multiprocessing
import os
import runpy
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import yaml

from grader.authoring.source import FunctionNode, Solution, list_required_parameters
from grader.config.inputs import Inputs

TIMEOUT_SECONDS = 10  # For each function, in case a guess makes it loop.
_MAX_ATTEMPTS = 1500
_VECTOR_SPECS = ["[n]", "[d]"]
_MATRIX_SPECS = ["[n, d]", "[k, d]", "[n, n]"]
_LABEL_SPECS = ["{shape: [n], choice: [0, 1]}"]
_INTEGER_SPECS = ["{integer: true, range: [1, 4]}"]
_FRACTION_SPECS = ["{range: [0.1, 1]}"]
_POSITIVE_VECTOR_SPECS = ["{shape: [n], range: [0.1, 1]}"]
_ALL_SPECS = (
    _VECTOR_SPECS + _MATRIX_SPECS + _POSITIVE_VECTOR_SPECS + _LABEL_SPECS + _FRACTION_SPECS + _INTEGER_SPECS
)
_SPECS_BY_ANNOTATION = {"int": _INTEGER_SPECS, "float": _FRACTION_SPECS, "bool": ["{choice: [true, false]}"]}


class InferredInputs(NamedTuple):
    arguments: dict[str, str]  # YAML, by parameter.
    is_runnable: bool


def infer_inputs(path: Path, names: list[str]) -> dict[str, InferredInputs]:
    """Try likely inputs on the instructor's own solution, in a process that can be stopped."""
    solution, inferred_inputs = Solution(path), {}
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as temporary_directory, contextlib.ExitStack() as stack:
        pool = None
        for name in names:
            candidates = dict(_iter_candidate_specs(solution.functions[name]))
            pool = pool or stack.enter_context(context.Pool(1, os.chdir, (temporary_directory,)))
            try:
                working_specs = pool.apply_async(_search_inputs, (str(path.resolve()), name, candidates)).get(
                    TIMEOUT_SECONDS
                )
            except multiprocessing.TimeoutError:
                pool.terminate()
                working_specs = pool = None
            default_specs = {parameter: options[0] for parameter, options in candidates.items()}
            inferred_inputs[name] = InferredInputs(
                default_specs if working_specs is None else working_specs, working_specs is not None
            )
    return inferred_inputs


def _iter_candidate_specs(function: FunctionNode) -> Iterator[tuple[str, list[str]]]:
    """Yield descriptions for each parameter without a default, the likeliest first."""
    for parameter in list_required_parameters(function):
        name, annotation = parameter.arg, ast.unparse(parameter.annotation or ast.Constant(""))
        name_parts = set(name.lower().split("_"))
        if annotation in _SPECS_BY_ANNOTATION:
            yield name, _SPECS_BY_ANNOTATION[annotation]
            continue
        if name[0].isupper() or name_parts & {"points", "data", "matrix"}:
            preferred_specs = _MATRIX_SPECS
        elif name_parts & {"y", "labels", "label", "classes"}:
            preferred_specs = _LABEL_SPECS
        elif name_parts & {"n", "k", "steps", "iters", "iterations", "count", "num", "degree"}:
            preferred_specs = _INTEGER_SPECS
        elif name_parts & {"rate", "lr", "alpha", "lam", "tol", "eps", "cost", "threshold", "h", "dt"}:
            preferred_specs = _FRACTION_SPECS
        else:
            preferred_specs = []
        yield name, list(dict.fromkeys(preferred_specs + _ALL_SPECS))


def _search_inputs(path: str, name: str, candidates: dict[str, list[str]]) -> dict[str, str] | None:
    import numpy as np

    from grader.execution.generated_checks import draw_arguments

    sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    try:
        function = runpy.run_path(path)[name]
    except BaseException:
        return None
    warnings.simplefilter("error", RuntimeWarning)  # Such as the logarithm of a negative number.
    parsed_specs = {text: yaml.safe_load(text) for options in candidates.values() for text in options}
    for combination in itertools.islice(_iter_combinations_by_rank(list(candidates.values())), _MAX_ATTEMPTS):
        arguments = {
            parameter: parsed_specs[text] for parameter, text in zip(candidates, combination, strict=True)
        }
        inputs = msgspec.convert({"arguments": arguments}, Inputs)
        with contextlib.suppress(Exception):
            for seed in range(20):
                function(*draw_arguments(inputs, np.random.default_rng(seed)))
            return dict(zip(candidates, combination, strict=True))
    return None


def _iter_combinations_by_rank(options: list[list[Any]]) -> Iterator[tuple[Any, ...]]:
    """Yield every combination, in order of the sum of its members' ranks."""

    def iter_with_rank_sum(remaining_options: list[list[Any]], rank_sum: int) -> Iterator[tuple[Any, ...]]:
        if not remaining_options:
            yield from [()] if rank_sum == 0 else []
            return
        for rank, option in enumerate(remaining_options[0][: rank_sum + 1]):
            yield from (
                (option, *tail) for tail in iter_with_rank_sum(remaining_options[1:], rank_sum - rank)
            )

    for rank_sum in range(sum(map(len, options)) + 1):
        yield from iter_with_rank_sum(options, rank_sum)
