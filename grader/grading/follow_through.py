"""Substitutes the reference's implementation for a student's earlier, failed functions."""

import types
from collections.abc import Callable, Iterable, Mapping
from itertools import zip_longest
from typing import Any

import numpy as np

from grader.diagnosis.baseline import Baseline, resolve_dotted_name
from grader.execution.call_log import is_name_or_member, names_overlap
from grader.execution.comparison import to_numeric_array
from grader.execution.load_job import AnswerCache, Replacements
from grader.rpc import codec
from grader.rpc.load_plan import LoadSummary

ReplacedNames = Mapping[str, bool]  # Maps each name to whether the student's version returns column vectors.


def build_replacement(
    reference: types.ModuleType | None, name: str, baseline: Baseline
) -> "CoercingWrapper | bytes | None":
    """Return a callback wrapper or an encoded value for `name`, or None if it cannot be replaced."""
    value = resolve_dotted_name(reference, name)
    if value is None or isinstance(value, type):
        return None
    if not callable(value):
        return None if "." in name else _try_encode(value)
    owner = resolve_dotted_name(reference, name.rpartition(".")[0]) if "." in name else None
    return CoercingWrapper(value, name, baseline, owner if isinstance(owner, type) else None)


class CoercingWrapper:
    """Wraps a reference function to accept lists and column vectors, as the comparison does.

    A student who stores vectors as columns passes columns and expects columns back.
    """

    def __init__(
        self, function: Callable[..., Any], name: str, baseline: Baseline, owner: type | None
    ) -> None:
        self._function, self._owner = function, owner
        self.answers = AnswerCache(), AnswerCache()  # Indexed by `returns_columns`.
        self._parameters = list(baseline.parameters.get(name, ()))
        self._ndims_by_parameter: dict[
            str, set[int | None]
        ] = {}  # The `ndim` values seen in the checks' calls.
        for call in (call for calls in baseline.calls.values() for call in calls):
            if call.call_record.label == name and call.call_record.operation == "call":
                args, kwargs = call.call_record.decode_arguments()
                for key, value in (dict(zip(self._parameters, args, strict=False)) | kwargs).items():
                    self._ndims_by_parameter.setdefault(key, set()).add(
                        value.ndim if type(value) is np.ndarray else None
                    )

    def make_callback(self, returns_columns: bool) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            self_args, args = (args[:1], args[1:]) if self._owner else ((), args)
            named_args = list(zip_longest(args, self._parameters[: len(args)]))
            positional_args = [self._coerce_argument(value, key) for value, key in named_args]
            keyword_args = {key: self._coerce_argument(value, key) for key, value in kwargs.items()}
            result = self._function(
                *self_args,
                *(value for value, _ in positional_args),
                **{k: v for k, (v, _) in keyword_args.items()},
            )
            as_column = returns_columns or any(
                was_column for _, was_column in (*positional_args, *keyword_args.values())
            )
            return (
                result[:, None] if as_column and type(result) is np.ndarray and result.ndim == 1 else result
            )

        return _wrap_method(self._owner, call) if self._owner else call

    def _coerce_argument(self, value: Any, key: str) -> tuple[Any, bool]:
        ndims = self._ndims_by_parameter.get(key, {None}) - {None}
        if ndims and (isinstance(value, list | tuple) or hasattr(value, "to_numpy")):
            value = value if to_numeric_array(value) is None else np.asarray(value)
        if ndims == {1} and type(value) is np.ndarray and value.ndim == 2 and 1 in value.shape:
            return value.ravel(), value.shape[1] == 1
        return value, False


def _wrap_method(owner: type, method: Callable[..., Any]) -> Callable[..., Any]:
    def call(attributes: dict[str, Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            instance = owner()
        except TypeError:  # `__init__` needs arguments; use the student's attributes instead.
            instance = object.__new__(owner)
        old_attributes = {name: value for name, value in attributes.items() if not hasattr(owner, name)}
        vars(instance).update(old_attributes)
        encoded_attributes = {name: _try_encode(value) for name, value in old_attributes.items()}
        result = method(instance, *args, **kwargs)
        new_attributes = {name: (value, _try_encode(value)) for name, value in vars(instance).items()}
        changed_attributes = {
            name: value
            for name, (value, data) in new_attributes.items()
            if data and data != encoded_attributes.get(name)
        }
        return result is instance, None if result is instance else result, changed_attributes

    return call


def _try_encode(value: object) -> bytes | None:
    try:
        return codec.encode(value)
    except codec.CodecError:
        return None


def build_replacements(
    available: Mapping[str, CoercingWrapper | bytes], replaced_names: ReplacedNames, baseline: Baseline
) -> Replacements:
    selected = {name: available[name] for name in replaced_names}
    wrappers = {name: value for name, value in selected.items() if isinstance(value, CoercingWrapper)}
    is_pure = baseline.cache is not None and not (
        baseline.nondeterministic_names or baseline.mutating_questions
    )
    return Replacements(
        {name: wrapper.make_callback(replaced_names[name]) for name, wrapper in wrappers.items()},
        {name: value for name, value in selected.items() if isinstance(value, bytes)},
        pure=is_pure,
        key=tuple(replaced_names.items()),
        answers={
            name: wrapper.answers[replaced_names[name]] for name, wrapper in wrappers.items() if is_pure
        },
    )


def find_failed_dependencies(
    failed_names: Iterable[str], question_names: tuple[str, ...], labels: set[str], summary: LoadSummary
) -> list[str]:
    """Return the `failed_names` that a question's code or checks may reach, excluding its own
    `question_names`.
    """
    reachable_names = labels | {
        other for name in question_names for other in summary.dependencies.get(name, ())
    }
    return [
        name
        for name in failed_names
        if any(is_name_or_member(label, name) for label in reachable_names)
        and not any(names_overlap(name, question_name) for question_name in question_names)
    ]
