"""The functions that stand for the reference's in follow-through, by calling the judge."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.rpc import codec
from grader.rpc.exceptions import rebuild_exception
from grader.rpc.messages import PURE_CALL_OPERATION, Reply
from grader.rpc.mutable_values import GENERATOR, KINDS_BY_TYPE
from grader.rpc.proxies import Remote

_MAX_CACHED_BYTES = 1 << 20


class PureCallback:
    """Calls a pure function of the judge. With plain data it needs no shared state, and caches results."""

    def __init__(self, remote: Remote, send_callback: Callable[[Reply], Reply]) -> None:
        self._remote, self._send_callback = remote, send_callback
        self.clear_cache()

    def clear_cache(self) -> None:
        self._answers: dict[bytes, Reply] = {}  # By the encoded arguments.
        self._cached_bytes = 0

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        if payload := _encode_plain_arguments(args, kwargs):
            # A loss and its gradient often make the same call, and so do two training runs.
            if (answer := self._answers.get(payload)) is None:
                if self._cached_bytes > _MAX_CACHED_BYTES:
                    self.clear_cache()
                callback = Reply("call_back", payload, self._remote.handle, operation=PURE_CALL_OPERATION)
                answer = self._answers[payload] = self._send_callback(callback)
                self._cached_bytes += len(payload) + len(answer.value)
            if answer.raised:
                raise rebuild_exception(answer.raised)
            if answer.kind == "value":
                return codec.decode(answer.value)
        return self._remote.perform("call", *args, **kwargs)


def _encode_plain_arguments(args: tuple[object, ...], kwargs: dict[str, object]) -> bytes | None:
    has_generator = GENERATOR in map(KINDS_BY_TYPE.get, map(type, (*args, *kwargs.values())))
    if has_generator or "torch" in sys.modules:  # A tensor may have a graph.
        return None
    try:
        return codec.encode((args, kwargs))
    except codec.CodecError:
        return None


def make_replacement(name: str, callback: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function or method that replaces the graded `name`, by calling `callback`."""

    def function(*args: object, **kwargs: object) -> Any:
        has_matrix = np.matrix in map(type, args)
        result = callback(*(map(_to_plain_array, args) if has_matrix else args), **kwargs)
        return (
            result.view(np.matrix)
            if has_matrix and type(result) is np.ndarray and result.ndim == 2
            else result
        )

    def method(self: Any, /, *args: object, **kwargs: object) -> Any:
        attributes = {key: _to_plain_array(value) for key, value in vars(self).items()}
        returns_self, value, attributes = callback(attributes, tuple(map(_to_plain_array, args)), kwargs)
        vars(self).update(attributes)
        return self if returns_self else value

    replacement = method if "." in name else function
    replacement.__name__ = name.rpartition(".")[2]
    return replacement


def _to_plain_array(value: object) -> object:
    """Return an ndarray for an np.matrix, whose `*` means something else to the reference."""
    return np.asarray(value) if type(value) is np.matrix else value
