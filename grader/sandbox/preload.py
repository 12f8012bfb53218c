"""Does once, in the fork server, what every process would otherwise do on first use.

Most of a fresh process's time goes on copying the pages that it writes to. Python writes to bytecode as it
specialises it, and numpy fills caches.
"""

import json
import sys
from collections.abc import Iterator

import numpy as np
from msgspec import msgpack

from grader.loader.import_system import ImportSystem
from grader.rpc import codec
from grader.rpc.connection import Connection
from grader.rpc.load_plan import LoadPlan
from grader.rpc.messages import LoadRequest, Reply, Request
from grader.worker import request_loop

_WARM_UP_ITERATIONS = 12  # Python specialises a function after about as many calls.
_SAMPLE_SUBMISSION = '''"""A typical submission."""
import math
import numpy as np
from numpy import exp

SMALL = 1e-12

def first(x: np.ndarray, scale=1.0):
    """A docstring."""
    x = np.asarray(x, dtype=float)
    return np.where(x >= 0, 1 / (1 + exp(-np.abs(x))), np.clip(np.log(x * x + SMALL), -scale, scale))

def second(x, count=2):
    y = np.hstack([np.ones((len(x), 1)), np.array(x)]) @ np.zeros(3)
    y += np.column_stack([np.ones(len(x)), x]).sum(axis=1) + np.c_[x, x].mean(axis=1)
    rows = [math.exp(-value) for value in np.dot(first(x).T, y - np.arange(count))]
    return -np.mean(np.maximum(y, 0) ** 2), float(np.sum(y)), (y > 0).astype(int), rows
'''
_SAMPLE_DEMONSTRATION = """
data = np.ones((2, 2))
for step in range(3):
    print(second(data))
if __name__ == "__main__":
    print(first(data))
"""
_PLAN = LoadPlan("a.py", ("first", "second"), forbid=("other",))


class _SampleJudge:
    """A channel that sends what a judge would, and answers each callback with its first argument."""

    def __init__(self, load_request: LoadRequest) -> None:
        self._requests = self._iter_requests(load_request)
        self._connection = Connection(lambda *args: None, is_worker=False)
        self._reply = Reply("value")

    def send(self, message: bytes) -> None:
        self._reply = msgpack.decode(message, type=Reply)

    def receive(self) -> bytes:
        if self._reply.kind == "call_back":
            answer = Reply("value", codec.encode(codec.decode(self._reply.value)[0][0]))
            return msgpack.encode(Request("answer", payload=msgpack.encode(answer)))
        if request := next(self._requests, None):
            return msgpack.encode(request)
        raise EOFError

    def _iter_requests(self, load_request: LoadRequest) -> Iterator[Request]:
        yield Request("load", payload=msgpack.encode(load_request), seed=1)
        connection, matrix = self._connection, np.ones((2, 2))
        for operation, name, args in [
            *[("call", "second", (matrix,)), ("call", "second", (matrix, 2))] * 2,
            *[("call", "first", (matrix[0].copy(), 0.5)), ("call", "first", (1.5,))] * 2,
            ("parameters", "first", ()),
        ]:
            payload, state = connection.finish(connection.pack((args, {}), is_input=True))
            yield Request(operation, 0, (name,), payload, 1, state=state)
            connection.unpack(self._reply.value, self._reply.state)


def warm_up() -> None:
    script = _SAMPLE_SUBMISSION + _SAMPLE_DEMONSTRATION
    cells = [{"cell_type": "code", "source": [text]} for text in ["%time 1", *script.split("\n\n")]]
    submissions = [
        {"a.py": _SAMPLE_SUBMISSION.encode()},
        {"a.py": script.encode()},
        {"a.ipynb": json.dumps({"cells": cells, "nbformat": 4}).encode()},
    ]
    streams = sys.stdout, sys.stderr
    for index in range(_WARM_UP_ITERATIONS):
        callbacks = {"first": 1} if index % 2 else {}
        files = submissions[index % len(submissions)]
        request_loop.serve(_SampleJudge(LoadRequest(files, {}, _PLAN, callbacks, {}, True)))
    sys.stdout, sys.stderr = streams
    ImportSystem.uninstall()
