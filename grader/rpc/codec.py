"""Values as tagged plain data. Decoding runs no code and takes memory in proportion to the message.

A message is the length of a msgpack header, the header, and then the bytes of its arrays in order.
In the header every list is `[tag, ...]`. The messages of this module are standalone: they decode without a
connection, as call logs and recordings need. `linked_packer` adds identity and proxies.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import chain
from types import FunctionType
from typing import Any, NamedTuple

import msgspec
import numpy as np

from grader.rpc import codec_arrays, codec_pandas, codec_stdlib, codec_tensors, library_names
from grader.rpc.proxies import is_proxy

MAX_DEPTH = 40
MAX_HEADER_BYTES = 8 << 20
MAX_ARRAY_BYTES = 200 << 20
PRIMITIVE_TYPES = frozenset({float, bool, type(None)})  # Encoded without a tag.
_LEAF_TYPES = PRIMITIVE_TYPES | {int, str}  # These decode to themselves.
_LONG_LIST_LENGTH = 64  # Longer lists of floats or ints are encoded as arrays.
_LONG_TEXT_LENGTH = 4096  # Longer text is encoded as bytes, outside the header.
_VALUE_CODECS = (codec_tensors, codec_stdlib, codec_arrays, codec_pandas)
_pack_header = msgspec.msgpack.Encoder().encode
_unpack_header = msgspec.msgpack.Decoder().decode


class CodecError(Exception):
    """A value cannot be sent, or a message is malformed."""


class SizeLimitError(CodecError):
    def __init__(self) -> None:
        super().__init__("it is too large")


class ObjectRef(NamedTuple):
    """A reference to an object that stays in its own process."""

    owned_by_receiver: bool
    handle: int


def _reject_value(value: object) -> Any:
    raise CodecError(f"a {type(value).__name__} is not plain data")


def encode(value: object, export: Callable[[Any], ObjectRef] = _reject_value) -> bytes:
    """Encode `value`, with a subclass of a built-in type as its base. `export` gets each other object."""
    return Packer(export).encode(value)


def decode(message: bytes, resolve: Callable[[ObjectRef], object] = _reject_value) -> Any:
    """Decode the untrusted `message` into new objects. `resolve` is called for each ObjectRef."""
    return Unpacker(resolve).decode(message)


def is_plain_data(message: bytes) -> bool:
    """Return whether `message` is empty or contains no ObjectRef."""
    refs: list[ObjectRef] = []
    if message:
        decode(message, refs.append)
    return not refs


def decompose_value(value: object) -> tuple[Any, ...] | None:
    """Return the tag and the parts of `value` if its exact type is listed, and otherwise None."""
    if is_proxy(value):
        return None
    for value_codec in () if type(value) is FunctionType else _VALUE_CODECS:
        if parts := value_codec.decompose_value(value, type(value)):
            return parts  # type: ignore[no-any-return]
    name = library_names.get_safe_name(value)
    return ("name", name) if name else None


class Packer:
    max_depth = MAX_DEPTH

    def __init__(self, export: Callable[[Any], ObjectRef] = _reject_value) -> None:
        self.export = export
        self.buffers: list[bytes] = []
        self.buffer_bytes = 0
        self.item_count = 0

    def encode(self, value: object) -> bytes:
        header = _pack_header(self.pack(value, 0))
        if len(header) > MAX_HEADER_BYTES:
            raise SizeLimitError
        message = b"".join([len(header).to_bytes(4, "big"), header, *self.buffers])
        self.buffers.clear()
        return message

    def pack_items(self, tag: str, items: Iterable[object], depth: int) -> list[object]:
        if depth >= self.max_depth:
            raise CodecError("it is nested too deeply")
        packed: list[object] = [tag]
        for item in items:
            is_leaf = type(item) in PRIMITIVE_TYPES or (type(item) is int and item.bit_length() < 64)
            packed.append(item if is_leaf else self.pack(item, depth + 1))
        self.item_count += len(packed)
        if self.item_count > MAX_HEADER_BYTES:
            raise SizeLimitError
        return packed

    def pack_array(self, tag: str, array: Any, dtype_code: object) -> list[object]:
        self.buffer_bytes += array.nbytes
        if self.buffer_bytes > MAX_ARRAY_BYTES:
            raise SizeLimitError
        order = "F" if array.ndim > 1 and array.flags.fnc else "C"
        self.buffers.append(array.tobytes(order))
        return [tag, dtype_code, array.shape, order]

    def pack(self, value: Any, depth: int) -> object:
        value_type = type(value)
        if value_type is np.ndarray and (dtype_code := codec_arrays.encode_dtype(value.dtype)):
            return self.pack_array("array", value, dtype_code)
        if value_type in PRIMITIVE_TYPES:
            return value
        if value_type is np.float64:
            return ["float64", float(value)]
        if value_type is int and -(2**63) <= value < 2**63:
            return value
        if value_type is tuple:
            return self.pack_items("tuple", value, depth)
        if value_type is str and value.isascii() and len(value) < _LONG_TEXT_LENGTH:
            return value
        if value_type is list:
            if len(value) > _LONG_LIST_LENGTH and set(map(type, value)) in ({float}, {int}):
                array = np.array(value)
                if array.dtype == np.dtype(type(value[0])):
                    return self.pack_array("numbers", array, array.dtype.str)
            return self.pack_items("list", value, depth)
        if value_type is dict:
            return self.pack_items("dict", chain.from_iterable(value.items()), depth)
        if value_type is set or value_type is frozenset:
            return self.pack_items(value_type.__name__, value, depth)
        if value_type is bytes:
            return self.pack_array("bytes", np.frombuffer(value, np.uint8), "|u1")
        if issubclass(value_type, np.generic) and codec_arrays.is_listed_scalar(value):
            array = np.asarray(value)
            return self.pack_array("scalar", array, codec_arrays.encode_dtype(array.dtype))
        if parts := self.decompose(value):
            return self.pack_items(parts[0], parts[1:], depth)
        return self.pack_object(value, depth)

    def decompose(self, value: Any) -> tuple[Any, ...] | None:
        if type(value) is defaultdict and not library_names.get_safe_name(value.default_factory):
            return "base", dict(value)
        return decompose_value(value)

    def pack_object(self, value: Any, depth: int) -> object:
        """Pack `value`, whose exact type is not listed."""
        if parts := codec_stdlib.decompose_subclass(value):
            return self.pack_items(parts[0], parts[1:], depth)
        return self.pack_items("ref", self.export(value), depth)


class Unpacker:
    max_depth = MAX_DEPTH

    def __init__(self, resolve: Callable[[ObjectRef], object] = _reject_value) -> None:
        self.resolve = resolve

    def decode(self, message: bytes) -> Any:
        self.message = message
        self.offset = 4 + int.from_bytes(message[:4], "big")
        self.element_budget = 1 << 20  # Elements that may be allocated without matching bytes in the message.
        if self.offset > 4 + MAX_HEADER_BYTES:
            raise SizeLimitError
        try:
            return self.unpack(_unpack_header(message[4 : self.offset]), 0)
        except CodecError:
            raise
        except Exception as error:
            raise CodecError("it is malformed") from error

    def charge_elements(self, element_count: int) -> None:
        self.element_budget -= max(element_count, 0)
        if self.element_budget < -4 * len(self.message):
            raise SizeLimitError

    def unpack_items(self, nodes: list[Any], depth: int) -> list[Any]:
        if depth >= self.max_depth:
            raise CodecError("it is nested too deeply")
        return [node if type(node) in _LEAF_TYPES else self.unpack(node, depth + 1) for node in nodes]

    def unpack(self, node: Any, depth: int) -> Any:
        if type(node) is not list:
            if type(node) in _LEAF_TYPES:
                return node
            raise CodecError("it is malformed")
        tag = node[0]
        if tag == "array":
            return self.unpack_array(*node[1:])
        if tag == "tuple":
            return tuple(self.unpack_items(node[1:], depth))
        if tag in _FROM_ARRAY:
            return _FROM_ARRAY[tag](self.unpack_array(*node[1:]))
        if tag == "float64":
            return np.float64(float(node[1]))
        parts = self.unpack_items(node[1:], depth)
        if tag in CONTAINER_BUILDERS:
            return CONTAINER_BUILDERS[tag](parts)
        if tag == "ref":
            return self.resolve(msgspec.convert(parts, ObjectRef))
        if tag in _BUILD_COSTS:
            self.charge_elements(_BUILD_COSTS[tag](*parts))
        return _BUILDERS[tag](*parts)

    def unpack_array(self, dtype_code: object, sizes: list[int], order: Any) -> Any:
        dtype, shape = codec_arrays.decode_dtype(dtype_code), codec_arrays.validate_shape(sizes)
        if 0 in shape or not dtype.itemsize:
            self.charge_elements(math.prod(size or 1 for size in shape))
        array = np.ndarray(shape, dtype, self.message, self.offset, None, order).copy(order)
        self.offset += array.nbytes
        if dtype.kind in "bUV":
            codec_arrays.validate_elements(array)
        return array


def _reject_hash_collisions(keys: list[Any]) -> list[Any]:
    """Return `keys`, or raise CodecError if many share a hash: inserting them would take quadratic time."""
    if len(keys) > _LONG_LIST_LENGTH and max(Counter(map(hash, keys)).values()) > _LONG_LIST_LENGTH:
        raise CodecError("it is malformed")
    return keys


_FROM_ARRAY: dict[str, Callable[[Any], object]] = {
    "scalar": lambda array: array.reshape(())[()],
    "numbers": lambda array: array.ravel().tolist(),
    "bytes": lambda array: array.tobytes(),
}
CONTAINER_BUILDERS: dict[str, Callable[[list[Any]], Any]] = {
    "list": list,
    "set": lambda parts: set(_reject_hash_collisions(parts)),
    "frozenset": lambda parts: frozenset(_reject_hash_collisions(parts)),
    "dict": lambda parts: (
        dict(zip(_reject_hash_collisions(parts[::2]), parts[1::2], strict=True)) if parts else {}
    ),
}
_BUILDERS: dict[str, Callable[..., object]] = {
    "name": library_names.resolve_safe_name,
    **{tag: build for value_codec in _VALUE_CODECS for tag, build in value_codec.BUILDERS.items()},
}
# The elements to charge for a value that is slow to build, or larger than its parts.
_BUILD_COSTS: dict[str, Callable[..., int]] = {
    tag: get_cost for value_codec in _VALUE_CODECS for tag, get_cost in value_codec.BUILD_COSTS.items()
}
