import collections
import datetime
import decimal
import fractions
import pathlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import optimize, sparse

from grader.rpc import codec
from tests.rpc.helpers import frame_message

deterministic_settings = settings(derandomize=True, database=None, deadline=None, max_examples=150)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
values = st.recursive(
    scalars | st.complex_numbers(allow_nan=False) | st.fractions() | st.frozensets(st.integers()),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(scalars, inner),
    max_leaves=12,
)


def round_trip(value):
    return codec.decode(codec.encode(value))


@deterministic_settings
@given(values)
def test_plain_values_round_trip_with_the_same_type(value):
    assert round_trip(value) == value
    assert type(round_trip(value)) is type(value)


@deterministic_settings
@given(
    arrays.arrays(
        st.sampled_from(["?", "i1", "u8", ">i4", "f2", "f4", "f8", "c16"]),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_arrays_round_trip_and_are_writable(array):
    copy = round_trip(array.T)
    np.testing.assert_array_equal(copy, array.T)
    assert (copy.shape, copy.dtype.kind, copy.flags.writeable) == (array.T.shape, array.dtype.kind, True)


@deterministic_settings
@given(values, st.data())
def test_a_corrupted_message_is_decoded_or_rejected(value, data):
    message = bytearray(codec.encode([value, np.arange(3.0)]))
    for _ in range(3):
        message[data.draw(st.integers(0, len(message) - 1))] = data.draw(st.integers(0, 255))
    try:
        decoded = codec.decode(bytes(message))
    except codec.CodecError:
        return
    assert codec.is_plain_data(codec.encode(decoded))


@pytest.mark.parametrize(
    "value",
    [
        [0.5] * 100,
        list(range(100)),
        [2**70] * 100,
        [1, 1.0] * 50,
        np.float32(0.5),
        np.True_,
        decimal.Decimal("0.1"),
        fractions.Fraction(1, 3),
        datetime.datetime(2027, 1, 2, 3, 4),
        pathlib.Path("data.csv"),
        slice(1, None),
    ],
    ids=lambda value: type(value).__name__,
)
def test_other_values_keep_their_types(value):
    assert repr(round_trip(value)) == repr(value)


def test_library_objects_decode_to_their_data():
    assert round_trip(optimize.OptimizeResult(success=True)).success
    assert round_trip(collections.Counter("abb")).most_common(1) == [("b", 2)]
    matrix = sparse.csr_matrix([[0, 2.0], [1, 0]])
    assert (type(round_trip(matrix)), round_trip(matrix).toarray().tolist()) == (
        type(matrix),
        [[0, 2], [1, 0]],
    )
    assert round_trip(collections.namedtuple("Fit", "w loss")(1, 2)).loss == 2
    assert round_trip(np.array(["a", "bc"])).tolist() == ["a", "bc"]
    generator = np.random.default_rng(3)
    assert round_trip(generator).random() == generator.random()


COLUMNS = {
    "numbers": np.array([1.5, 2.5, np.nan], np.float32),
    "text": ["a", None, "c"],
    "objects": pd.Index(["a", "b", "c"], dtype=object),
    "nullable": pd.array([1, None, 3], "Int16"),
    "categories": pd.Categorical(["s", "l", None], ["s", "m", "l"], ordered=True),
    "bins": pd.cut([1, 5, 9], 2),
    "days": pd.date_range("2020-01-01", periods=3, unit="s"),
    "zoned": pd.date_range("2020-03-28", periods=3, tz="Europe/Paris"),
    "spans": pd.to_timedelta([1, None, 3], "h"),
    "months": pd.period_range("2020-01", periods=3, freq="M"),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_pandas_keeps_its_types(name):
    index = pd.Index(COLUMNS[name], name="key")
    series = pd.Series(COLUMNS[name], name=name)
    frame = pd.DataFrame({name: COLUMNS[name], "n": [1, 2, 3]})
    pd.testing.assert_series_equal(round_trip(series), series, check_index_type=True)
    for table in frame, frame.set_axis(index), frame.set_index([name, "n"]), frame.set_axis(index).T:
        pd.testing.assert_frame_equal(round_trip(table), table)
    assert repr(round_trip(list(series))) == repr(list(series))


def test_a_subclass_loses_its_behaviour():
    class AlwaysEqualFloat(float):
        def __eq__(self, other):
            return True

    assert round_trip(AlwaysEqualFloat(1.0)) != 2.0


def encode_with_tag(tag, *parts):
    packer = codec.Packer()
    return frame_message(packer.pack_items(tag, parts, 0), b"".join(packer.buffers))


def make_nested_value(depth):
    value = 0
    for _ in range(depth):
        value = ["list", value]
    return value


@pytest.mark.parametrize(
    "message",
    [
        b"",
        b"\xff\xff\xff\xff",
        frame_message(make_nested_value(100)),
        (10**5).to_bytes(4, "big") + b"\x91" * 10**5,
        frame_message(["array", "|O", [1], "C"], b"\0" * 8),
        frame_message(["array", "<f8", [10**12], "C"]),
        frame_message(["array", "<f8", [10**12, 0], "C"]),
        frame_message(["array", "<f8", [-1], "C"], b"\0" * 8),
        frame_message(["array", "<U1", [1], "C"], b"\xff" * 4),
        encode_with_tag("sparse", np.ones(1), (np.array([9]), np.array([9])), (2, 2), "csr", True),
        encode_with_tag("sparse", np.ones(1), (np.array([0]), np.array([0])), (10**12, 2), "csr", True),
        codec.encode({index * (2**61 - 1) for index in range(1000)}),
        frame_message(["fraction", ["int", ["bytes", "|u1", [10**5], "C"]], 3], b"\1" * 10**5),
        frame_message(["range_index", 0, 10**15, 1, None]),
        frame_message(["typed", ["list", 1], "datetime64[ns, dateutil//dev/zero]"]),
        frame_message(["zoned", ["array", "<M8[s]", [0], "C"], "../../../dev/zero"]),
        frame_message(["categories", ["list", 5], ["list", "a"], False]),
        frame_message(["eval", "1"]),
        frame_message({"a": 1}),
    ],
    ids=range(19),
)
def test_hostile_messages_are_refused(message):
    with pytest.raises(codec.CodecError):
        codec.decode(message)


def test_a_cycle_and_an_object_cannot_be_sent():
    cycle = []
    cycle.append(cycle)
    for value in cycle, object():
        with pytest.raises(codec.CodecError):
            codec.encode(value)
