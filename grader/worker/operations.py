"""The operations that a proxy can request on a remote object."""

import copy
import inspect
import math
import operator
import os
import pickle
import types
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from grader.rpc.codec_stdlib import get_class_member
from grader.rpc.exceptions import get_mro_names
from grader.rpc.special_methods import OPERATION_BY_METHOD
from grader.worker import figures


def _make_method_caller(name: str) -> Callable[..., Any]:
    """Return a function that calls the special method `name` as the interpreter does, on the class."""

    def call_method(target: object, /, *args: object, **kwargs: object) -> Any:
        if (method := get_class_member(type(target), name)) is None:
            return NotImplemented
        bind = get_class_member(type(method), "__get__")
        return (bind(method, target, type(target)) if bind else method)(*args, **kwargs)

    return call_method


def _describe_signature(function: Any) -> tuple[list[tuple[Any, ...]], dict[str, object]]:
    """Return the name, kind and options of each parameter, and the options of the signature."""

    def get_options(source: object, *names: str) -> dict[str, object]:
        return {
            name: value for name in names if (value := getattr(source, name)) is not inspect.Signature.empty
        }

    signature = inspect.signature(function)
    parameters = [
        (parameter.name, int(parameter.kind), get_options(parameter, "default", "annotation"))
        for parameter in signature.parameters.values()
    ]
    return parameters, get_options(signature, "return_annotation")


def _derive_class(base: type, name: str, bases: Any, members: dict[str, Any], /, **options: Any) -> type:
    return types.new_class(name, bases, options, lambda namespace: namespace.update(members))


def _convert_to_array(value: object, dtype: Any = None, copy: bool | None = None) -> Any:
    return np.array(value, dtype, copy=copy)


def _run_awaitable(awaitable: Any) -> Any:
    """Run `awaitable` to completion in a new event loop, even while another is running."""
    import asyncio

    async def wait() -> Any:
        return await awaitable

    with ExitStack() as stack:
        if running_loop := asyncio._get_running_loop():
            if task := asyncio.current_task():
                asyncio._leave_task(running_loop, task)
                stack.callback(asyncio._enter_task, running_loop, task)
            asyncio._set_running_loop(None)
            stack.callback(asyncio._set_running_loop, running_loop)
        return stack.enter_context(closing(asyncio.new_event_loop())).run_until_complete(wait())


OPERATIONS: dict[str, Callable[..., Any]] = {
    **{operation: _make_method_caller(name) for name, operation in OPERATION_BY_METHOD.items()},
    **{
        function.__name__: function
        for function in (
            *(
                bool,
                hash,
                repr,
                str,
                format,
                bytes,
                len,
                iter,
                next,
                reversed,
                int,
                float,
                complex,
                round,
                abs,
            ),
            *(
                dir,
                getattr,
                math.trunc,
                math.floor,
                math.ceil,
                os.fspath,
                copy.copy,
                copy.deepcopy,
                copy.replace,
            ),
            *(operator.call, operator.contains, operator.getitem, operator.setitem, operator.delitem),
        )
    },
    "set": setattr,
    "delete": delattr,
    "array": _convert_to_array,
    "await": _run_awaitable,
    "backward": operator.call,
    "derive": _derive_class,
    "pickle": pickle.dumps,
    "unpickle": lambda value_type, data: pickle.loads(data),
    "instance": lambda value_type, value: isinstance(value, value_type),
    "subclass": lambda base, value_type: issubclass(value_type, base),
    "members": lambda value_type: dict(vars(value_type)),
    "source": inspect.getsourcelines,
    "type_names": lambda value: list(get_mro_names(type(value))),
    "parameters": _describe_signature,
    "figure_data": figures.describe_figure,
    "figure_pixels": figures.render_pixels,
}
