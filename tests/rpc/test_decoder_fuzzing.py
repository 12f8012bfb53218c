"""Whatever a worker sends, the judge's end decodes it or raises CodecError, and keeps the check's inputs."""

import collections
import contextlib
import datetime
import enum

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy import sparse

from grader.rpc.codec import CodecError
from grader.rpc.connection import Connection
from grader.rpc.messages import SharedState
from tests.rpc.helpers import frame_message


class Stack(list):
    pass


class DomainError(ValueError):
    pass


SAMPLES = [
    [Stack([1]), collections.namedtuple("Pair", "a b")(1, [2]), enum.Enum("Colour", "RED").RED, iter([])],
    [DomainError("a", [1]), KeyError("a"), {object(): len}, collections.defaultdict(list), range(3), 10**30],
    [np.array(["a"]), np.zeros(1, "i4,f4"), np.ma.masked_less([1], 2), np.array([None]), np.float32],
    [np.random.default_rng(0), sparse.csr_array([[1.0]]), datetime.datetime(2027, 1, 1, tzinfo=datetime.UTC)],
    [pd.DataFrame({"a": pd.Categorical(["x"])}), np.broadcast_to(np.ones(1), (2, 2))],
]
TAGS = "known ref view graph class object library read_only name array list dict tuple objects sparse record"
fragments = st.recursive(
    st.sampled_from([*TAGS.split(), "|O", "|b1", "<f8", "os:system", "builtins:eval", None, True, 0.5, b""])
    | st.sampled_from([0, 1, 2, 3, -1, -8, 8, 2**31, 2**62]),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=6,
)


def refuse_request(*args):
    raise AssertionError("decoding used a proxy")


def connect(argument):
    """Return the two ends of a connection, and the worker's copy of `argument`."""
    judge, worker = Connection(refuse_request, is_worker=False), Connection(refuse_request, is_worker=True)
    return (
        judge,
        worker,
        worker.unpack(*judge.finish(judge.pack(argument, is_input=True)), is_input=True).value,
    )


def find_positions(node):
    for index, child in enumerate(node):
        yield node, index
        if isinstance(child, list):
            yield from find_positions(child)


def corrupt_message(message, data):
    end = 4 + int.from_bytes(message[:4])
    header = msgspec.msgpack.decode(message[4:end])
    positions = list(find_positions(header))
    for _ in range(data.draw(st.integers(1, 3))):
        parent, index = positions[data.draw(st.integers(0, len(positions) - 1))]
        parent[index] = data.draw(fragments)
    return frame_message(header, message[end:])


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.integers(0, len(SAMPLES) - 1), st.booleans(), st.data())
def test_corrupted_reply_is_decoded_or_rejected(sample_index, corrupts_updates, data):
    argument = [np.arange(4.0)]
    judge, worker, copy = connect(argument)
    worker.write_back = True  # The judge must not rely on the worker for this.
    copy[0][0] = 9
    copy.append(copy[0][::-2])
    _, state = worker.finish(worker.pack((copy, SAMPLES[sample_index])))
    field = "updates" if corrupts_updates else "linked_message"
    with contextlib.suppress(CodecError):
        judge.unpack(b"", replace(state, **{field: corrupt_message(getattr(state, field), data)}))
    assert [array.tolist() for array in argument] == [[0, 1, 2, 3]]


@pytest.mark.parametrize(
    "node",
    [
        ["library", 1, "os:system"],
        ["name", "builtins:eval"],
        ["name", "numpy:load"],
        ["ref", True, 99],
        ["view", ["known", 0], True, 8, [4], [8], "<f8"],
        ["view", ["known", 0], True, 0, [2], [-8], "<f8"],
        ["view", ["known", 0], True, 0, [10**12], [0], "<f8"],
        ["view", ["known", 0], True, 0, [1], [8], "|O"],
    ],
    ids=str,
)
def test_reference_outside_the_allowed_values_is_rejected(node):
    argument = np.arange(4.0)
    judge, _, _ = connect(argument)
    with pytest.raises(CodecError):
        judge.unpack(b"", SharedState(first_key=1, linked_message=frame_message(node)))


def test_file_outside_the_mirrored_directory_is_rejected(tmp_path):
    judge, _, _ = connect(None)
    judge.mirror.roots.append(str(tmp_path / "mirrored"))
    for path in (tmp_path / "other", tmp_path / "mirrored" / ".." / "other"):
        with pytest.raises(CodecError):
            judge.unpack(b"", SharedState(file_changes=((str(path), b"text"),)))
    assert list(tmp_path.iterdir()) == []
