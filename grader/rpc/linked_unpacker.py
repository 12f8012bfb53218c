"""Decodes the untrusted messages of `linked_packer`, and updates the connection's tables."""

from collections import deque
from typing import Any

import msgspec

from grader.rpc import autograd, codec, codec_tensors, library_names, memory_views
from grader.rpc.codec_stdlib import get_data_base
from grader.rpc.exceptions import build_exception
from grader.rpc.linked_packer import MAX_LINKED_DEPTH, TRANSPARENT_TAGS, Endpoint
from grader.rpc.mutable_values import ARRAY, KINDS_BY_TYPE, TENSOR, get_mutable_kind
from grader.rpc.proxies import REMOTE_KEY, Proxy, ProxyClass, Remote, is_proxy
from grader.rpc.proxy_classes import ClassDescription, build_proxy_class

_MAX_CLASS_COUNT = 5000
_LINK_TAGS = frozenset({"known", "library", "read_only", "view", "graph", "class", "object"})
_decode_description = msgspec.msgpack.Decoder(ClassDescription).decode


class LinkedUnpacker(codec.Unpacker):
    max_depth = MAX_LINKED_DEPTH

    def __init__(self, endpoint: Endpoint, is_input: bool) -> None:
        super().__init__(self._resolve_own_object)
        self._endpoint, self._values, self._objects = endpoint, endpoint.values, endpoint.objects
        self.is_input = is_input
        self._is_tracking = True
        self.new_remotes: list[Remote] = []
        self.is_standalone = True
        self.has_bytes = False  # The message holds a bytes value, other than as the part of another value.

    def _resolve_own_object(self, ref: codec.ObjectRef) -> object:
        if not ref.owned_by_receiver:
            raise codec.CodecError("it is malformed")
        self.is_standalone = False
        return self._objects.exported[ref.handle]

    def unpack(self, node: Any, depth: int) -> Any:
        if type(node) is not list or (tag := node[0]) == "float64":
            return super().unpack(node, depth)
        if depth >= codec.MAX_DEPTH:
            self.is_standalone = False
        if tag == "array" and self._is_tracking:
            self._values.add(array := self.unpack_array(*node[1:]), ARRAY, self.is_input)
            return array
        if tag == "tuple":
            return tuple(self.unpack_items(node[1:], depth))
        if tag in _LINK_TAGS:
            self.is_standalone = False
            return getattr(self, f"_unpack_{tag}")(depth + 1, *node[1:])
        if not self._is_tracking:
            return super().unpack(node, depth)
        if tag in ("list", "dict", "deque"):
            value: Any = [] if tag == "list" else {} if tag == "dict" else deque(maxlen=node[2])
            self._values.add(value, KINDS_BY_TYPE[type(value)], self.is_input)
            if len(node) > 1:
                (value.update if tag == "dict" else value.extend)(super().unpack(node, depth))
            return value
        self._is_tracking = tag in TRANSPARENT_TAGS
        had_bytes = self.has_bytes or tag in ("bytes", "bytearray")
        value = super().unpack(node, depth)
        self._is_tracking, self.has_bytes = True, had_bytes or (self.has_bytes and tag != "tensor")
        if tag != "ref" and (kind := get_mutable_kind(value, tag)):
            self._values.add(value, kind, self.is_input)
        return value

    def _unpack_parts(self, node: Any, depth: int, *, is_tracking: bool = True) -> tuple[Any, ...]:
        was_tracking, self._is_tracking = self._is_tracking, is_tracking
        parts = self.unpack(node, depth)
        self._is_tracking = was_tracking
        if type(parts) is not tuple:
            raise codec.CodecError("it is malformed")
        return parts

    def _unpack_known(self, depth: int, key: int) -> object:
        if not self._is_tracking:
            raise codec.CodecError("it is malformed")
        return self._values.entries[key].value

    def _unpack_library(self, depth: int, handle: int, name: str) -> object:
        if not self._endpoint.is_worker:
            raise codec.CodecError("it is malformed")
        try:
            value = library_names.import_value(name)
        except (ImportError, AttributeError) as error:
            raise codec.CodecError(f"`{name.replace(':', '.')}` cannot be imported in the sandbox") from error
        self._objects.add_imported(handle, value)
        return value

    def _unpack_read_only(self, depth: int, node: Any) -> object:
        [array] = self._unpack_parts(node, depth, is_tracking=False)
        if node[1][0] != "array":
            raise codec.CodecError("it is malformed")
        array.flags.writeable = False
        self._values.add(array, ARRAY, self.is_input)
        return array

    def _unpack_view(self, depth: int, base_node: Any, attributes: Any, offset: int, *layout: Any) -> object:
        base = self._values.entries_by_id[id(self.unpack(base_node, depth))]
        self.charge_elements(memory_views.get_broadcast_size(base.value, layout[0]))
        view = memory_views.build_view(base.value, int.__int__(offset), *layout)
        if base.kind is TENSOR:
            view = codec_tensors.set_tensor_attributes(view, *self._unpack_parts(attributes, depth))
        elif attributes is not True:
            view.flags.writeable = False
        self._values.add(view, base.kind, base.is_input)
        return view

    def _unpack_graph(self, depth: int, data_node: Any, graph_node: Any) -> object:
        [data] = self._unpack_parts(data_node, depth, is_tracking=False)
        function, leaves = self._unpack_parts(graph_node, depth)
        remote = object.__getattribute__(function, "__dict__")[REMOTE_KEY]

        def run_backward(gradient: Any, retained_proxy: object = function) -> Any:
            return remote.perform("backward", gradient)

        tensor = autograd.attach_graph(data, run_backward, leaves)
        self._values.add(tensor, TENSOR, self.is_input)
        return tensor

    def _create_remote(self, handle: int) -> Remote:
        self.new_remotes.append(remote := Remote(self._endpoint, int.__int__(handle)))
        if not 0 < handle < 2**62:
            raise codec.CodecError("it is malformed")
        return remote

    def _unpack_class(self, depth: int, handle: int, description: bytes, *base_nodes: Any) -> type:
        classes = self._objects.imported_classes
        if handle not in classes:
            if len(classes) >= _MAX_CLASS_COUNT or len(base_nodes) > 32:
                raise codec.SizeLimitError
            bases = [
                base
                for base in self.unpack_items(list(base_nodes), depth)
                if issubclass(type(base), ProxyClass)
            ]
            classes[handle] = build_proxy_class(
                _decode_description(description),
                bases,
                self._create_remote(handle),
                is_trusted=self._endpoint.is_worker,
            )
            if is_proxy(classes[handle]):
                self._objects.imported_handles[id(classes[handle])] = handle
        return classes[handle]

    def _unpack_object(
        self, depth: int, handle: int, class_node: Any, hash_value: int | None, data_node: Any = None
    ) -> object:
        if class_node[0] != "class":
            raise codec.CodecError("it is malformed")
        proxy_class: Any = self.unpack(class_node, depth)
        proxy = self._objects.imported.get(handle)
        if issubclass(proxy_class, BaseException):
            parts = self._unpack_parts(data_node, depth)
            return (
                proxy if proxy is not None else self._add_proxy(handle, build_exception(proxy_class, *parts))
            )
        base: Any = get_data_base(proxy_class)
        if base in KINDS_BY_TYPE:
            proxy = proxy if proxy is not None else self._add_proxy(handle, base.__new__(proxy_class))
            if self._is_tracking:
                self._values.add(proxy, KINDS_BY_TYPE[base], self.is_input).own_reference_count += 1
            [data] = self._unpack_parts(data_node, depth, is_tracking=self._is_tracking)
            KINDS_BY_TYPE[base].apply_update(proxy, data, False)
            return proxy
        arguments = self._unpack_parts(data_node, depth, is_tracking=self._is_tracking) if base else ()
        if base and tuple(map(type, arguments)) != (base,):
            raise codec.CodecError("it is malformed")
        if (proxy := self._objects.imported.get(handle)) is None:
            proxy = self._add_proxy(handle, (base or object).__new__(proxy_class, *arguments))
        if hash_value is not None and issubclass(type(proxy), Proxy):
            object.__getattribute__(proxy, "__dict__")[REMOTE_KEY].hash = int.__int__(hash_value)
        return proxy

    def _add_proxy(self, handle: int, proxy: object) -> object:
        remote = self._create_remote(handle)
        if issubclass(type(type(proxy)), ProxyClass):
            object.__getattribute__(proxy, "__dict__")[REMOTE_KEY] = remote
        self._objects.add_imported(handle, proxy)
        return proxy
