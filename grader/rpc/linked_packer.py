"""Messages that depend on the state of a connection: they keep identity, and hold proxies.

Both ends add the mutable values of a message to their identity tables in the same order, so a message with
only new, listed values is also a standalone message.
"""

import os
from collections import deque
from contextlib import suppress
from functools import cache
from typing import Any, Protocol

import msgspec
import numpy as np

from grader.rpc import autograd, codec, codec_arrays, codec_tensors, library_names, memory_views
from grader.rpc.codec_stdlib import BASE_COPIERS, get_data_base
from grader.rpc.exceptions import decompose_exception
from grader.rpc.identity_table import IdentityTable
from grader.rpc.mutable_values import ARRAY, KINDS_BY_TYPE, TENSOR, get_mutable_kind
from grader.rpc.object_table import ObjectTable
from grader.rpc.proxies import Forwarder, is_proxy
from grader.rpc.proxy_classes import describe_class, is_library_class

MAX_LINKED_DEPTH = 200
_IMMUTABLE_TYPE_FLAG = 1 << 8
_MAX_CAUSE_DEPTH = 8
_UNTRACKED_TYPES = frozenset({*codec.PRIMITIVE_TYPES, int, str, bytes, tuple, np.float64})
# The parts of these values keep their identity. The parts of any other are temporary copies.
TRANSPARENT_TAGS = frozenset(
    {"tuple", "list", "dict", "set", "frozenset", "deque", "counter", "ordered_dict", "defaultdict"}
    | {"slice", "objects", "tensor"}
)


def _encode_description(value_type: type) -> bytes:
    return msgspec.msgpack.encode(describe_class(value_type))


_encode_cached_description = cache(_encode_description)


class Endpoint(Forwarder, Protocol):
    is_worker: bool  # The other end is the judge, which is trusted.
    values: IdentityTable
    objects: ObjectTable

    def validate_export(self, value: object, /) -> None: ...
    def observe_text(self, text: str, /) -> None: ...


class LinkedPacker(codec.Packer):
    max_depth = MAX_LINKED_DEPTH

    def __init__(self, endpoint: Endpoint, is_input: bool) -> None:
        super().__init__()
        self._endpoint, self._values, self._objects = endpoint, endpoint.values, endpoint.objects
        self.is_input = is_input
        self._is_tracking = True
        self._needs_hashes = False  # An object may be a key, which the receiver must hash while decoding.
        self.proxied_function: object = None  # It is not sent by name, even if it is on the allow-list.
        self.is_standalone = True

    def pack_items(self, tag: str, items: Any, depth: int) -> list[object]:
        if depth >= codec.MAX_DEPTH:
            self.is_standalone = False
        if tag in TRANSPARENT_TAGS or not self._is_tracking:
            return super().pack_items(tag, items, depth)
        self._is_tracking = False
        node = super().pack_items(tag, items, depth)
        self._is_tracking = True
        return node

    def pack(self, value: Any, depth: int) -> object:
        value_type = type(value)
        if value_type in _UNTRACKED_TYPES:
            if value_type is str and os.sep in value:
                self._endpoint.observe_text(value)
            return super().pack(value, depth)
        if self._is_tracking and (entry := self._values.entries_by_id.get(id(value))):
            return self._link("known", entry.key)
        is_own_array = value_type is np.ndarray and value.base is None and value.flags.writeable
        if is_own_array and self._is_tracking and (dtype_code := codec_arrays.encode_dtype(value.dtype)):
            self._values.add(value, ARRAY, self.is_input)  # By far the most common case.
            return self.pack_array("array", value, dtype_code)
        if (handle := self._objects.imported_handles.get(id(value))) is not None:
            return self._link("ref", True, handle)
        if value_type in (dict, set, frozenset) and value and not set(map(type, value)) <= {str, int}:
            self._needs_hashes = True
        if not self._is_tracking:
            return super().pack(value, depth)
        if value_type in (list, dict, deque):  # Added first, since they can contain themselves.
            self._values.add(value, KINDS_BY_TYPE[value_type], self.is_input)
            return super().pack(value, depth)
        if value_type is np.ndarray:
            if not is_own_array and (node := self._pack_linked_array(value, depth)):
                return node
        elif codec_tensors.is_listed_tensor(value):
            return self._pack_linked_tensor(value, depth)
        packed: Any = super().pack(value, depth)
        if packed[0] != "object" and (kind := get_mutable_kind(value, packed[0])):
            self._values.add(value, kind, self.is_input)
        return packed

    def decompose(self, value: Any) -> tuple[Any, ...] | None:
        return None if value is self.proxied_function else codec.decompose_value(value)

    def _link(self, *node: object) -> list[object]:
        self.is_standalone = False
        return list(node)

    def _pack_parts(self, parts: tuple[object, ...], depth: int, *, is_tracking: bool = True) -> object:
        was_tracking, self._is_tracking = self._is_tracking, is_tracking
        node = self.pack(parts, depth)
        self._is_tracking = was_tracking
        return node

    def _pack_linked_array(self, value: Any, depth: int) -> list[object] | None:
        is_input, base_node = self.is_input, None
        # The judge never sends a base, since the rest of it may be hidden data.
        if (
            self._endpoint.is_worker
            and memory_views.has_retained_base(value)
            and not self._values.find_view(value)
        ):
            base_node = self.pack(value.base, depth + 1)
        if view := self._values.find_view(value):
            base, layout = view
            node = self._link("view", base_node or ["known", base.key], value.flags.writeable, *layout)
            is_input = base.is_input
        elif value.flags.writeable or not codec_arrays.encode_dtype(value.dtype):
            return None
        else:
            node = self._link("read_only", self._pack_parts((value,), depth, is_tracking=False))
        self._values.add(value, ARRAY, is_input)
        return node

    def _pack_linked_tensor(self, value: Any, depth: int) -> list[object]:
        is_input = self.is_input
        if value.grad_fn is not None:
            function = autograd.GradientFunction(value)
            data_node = self._pack_parts((value.detach(),), depth, is_tracking=False)
            node = self._link("graph", data_node, self._pack_parts((function, function.leaves), depth))
        elif view := self._values.find_view(value):
            base, layout = view
            attributes = self._pack_parts(codec_tensors.get_tensor_attributes(value), depth)
            node, is_input = self._link("view", ["known", base.key], attributes, *layout), base.is_input
        else:
            node = self.pack_items("tensor", codec_tensors.decompose_tensor(value), depth)
        self._values.add(value, TENSOR, is_input)
        return node

    def pack_object(self, value: Any, depth: int) -> object:
        if codec_tensors.is_jax_tracer(value):
            raise codec.CodecError("a JAX transformation cannot trace a function of another process")
        if not (self._endpoint.is_worker or is_proxy(value)) and (
            name := library_names.get_importable_name(value)
        ):
            self._objects.named_handles.add(handle := self._objects.export(value))
            return self._link("library", handle, name)
        if issubclass(type(value), type):
            return self._pack_class(value)
        self._endpoint.validate_export(value)
        hash_value = None
        if self._needs_hashes:
            with suppress(Exception):
                hash_value = hash(value)
        node = self._link("object", self._objects.export(value), self._pack_class(type(value)), hash_value)
        if issubclass(type(value), BaseException):
            parts = decompose_exception(value, with_causes=depth < _MAX_CAUSE_DEPTH)
            return [*node, self._pack_parts(parts, depth + 1)]
        if base := get_data_base(type(value)):
            is_tracked = base in KINDS_BY_TYPE and self._is_tracking
            if is_tracked:
                self._values.add(value, KINDS_BY_TYPE[base], self.is_input)
            return [
                *node,
                self._pack_parts((BASE_COPIERS[base](value),), depth + 1, is_tracking=self._is_tracking),
            ]
        return node

    def _pack_class(self, value_type: type) -> list[object]:
        self.is_standalone = False
        if is_proxy(value_type) and id(value_type) in self._objects.imported_handles:
            raise codec.CodecError("an instance of the other process's class was created with `__new__`")
        handle = self._objects.export(value_type)
        if handle not in self._objects.class_nodes:
            bases = [self._pack_class(base) for base in value_type.__bases__ if not is_library_class(base)]
            is_immutable = value_type.__flags__ & _IMMUTABLE_TYPE_FLAG
            description = (_encode_cached_description if is_immutable else _encode_description)(value_type)
            self._objects.class_nodes[handle] = ["class", handle, description, *bases]
        return self._objects.class_nodes[handle]
