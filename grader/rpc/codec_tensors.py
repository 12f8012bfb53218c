"""Encode and decode PyTorch tensors and JAX arrays. Each library is imported only when a value needs it."""

import ctypes
import math
import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from grader.rpc.codec_arrays import validate_shape

_DTYPE_NAMES = (
    *("bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)
_MAX_RAW_COPY_BYTES = 1 << 20
_KEY_IMPLEMENTATIONS = ("threefry2x32", "rbg", "unsafe_rbg")


def is_listed_tensor(value: Any) -> bool:
    """Return whether `value` is a dense CPU tensor or parameter, and not a subclass."""
    torch = sys.modules.get("torch")
    return (
        torch is not None
        and (type(value) is torch.Tensor or type(value) is torch.nn.Parameter)
        and value.layout is torch.strided
        and value.is_cpu
        and not value.is_nested
        and _get_dtype_name(value.dtype) in _DTYPE_NAMES
        and not torch._C._functorch.is_functorch_wrapped_tensor(value)
    )


@cache
def _get_dtype_name(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def get_tensor_bytes(tensor: Any) -> bytes:
    """Return the elements of the listed `tensor`, in row-major order."""
    is_literal = tensor.is_contiguous() and not (tensor.is_conj() or tensor.is_neg())
    # A conversion to numpy costs five times this copy. A lazy tensor of zeros has no address.
    if is_literal and tensor.nbytes <= _MAX_RAW_COPY_BYTES and (address := tensor.data_ptr()):
        return ctypes.string_at(address, tensor.nbytes)
    torch = sys.modules["torch"]
    if tensor.dtype is torch.bfloat16:  # numpy has no such type.
        tensor = tensor.detach().resolve_neg().view(torch.int16)
    return tensor.numpy(force=True).tobytes()  # type: ignore[no-any-return]


def get_tensor_attributes(tensor: Any) -> tuple[bool, bool, Any]:
    """Return the arguments with which `set_tensor_attributes` reproduces `tensor` from its data."""
    is_parameter = type(tensor) is sys.modules["torch"].nn.Parameter
    return tensor.requires_grad, is_parameter, tensor.grad if tensor.is_leaf else None


def set_tensor_attributes(data: Any, requires_grad: bool, is_parameter: bool, gradient: Any) -> Any:
    torch = sys.modules["torch"]
    tensor = torch.nn.Parameter(data, requires_grad) if is_parameter else data.requires_grad_(requires_grad)
    if gradient is not None:
        tensor.grad = require_tensor(gradient)
    return tensor


def require_tensor(value: object) -> Any:
    if not is_listed_tensor(value):
        raise TypeError("the value is not a tensor")
    return value


def to_numpy(value: Any) -> Any:
    """Return the elements of `value` as an ndarray if it is a tensor, and otherwise `value` itself."""
    torch = sys.modules.get("torch")
    if torch is None or not issubclass(type(value), torch.Tensor):
        return value
    return (value.float() if value.dtype is torch.bfloat16 else value).numpy(force=True)


def decompose_tensor(tensor: Any) -> tuple[Any, ...]:
    """Return the arguments of `_build_tensor`. They are flat, since each tuple takes time to encode."""
    axes = None if tensor.is_contiguous() else tensor.dim_order()
    data = tensor.detach().permute(axes) if axes else tensor
    dtype_name = _get_dtype_name(tensor.dtype)
    return get_tensor_bytes(data), dtype_name, axes, *get_tensor_attributes(tensor), *data.shape


def decompose_value(value: Any, value_type: type) -> tuple[Any, ...] | None:
    """Return the tag and the arguments from which `BUILDERS` reconstructs `value`, or None."""
    if torch := sys.modules.get("torch"):
        if is_listed_tensor(value):
            return "tensor", *decompose_tensor(value)
        if value_type is torch.Size:
            return "torch_size", tuple(value)
        if value_type is torch.device:
            return "torch_device", str(value)
        if value_type is torch.Generator and value.device.type == "cpu":
            return "torch_generator", get_tensor_bytes(value.get_state())
    if (jax := sys.modules.get("jax")) and value_type.__module__.startswith("jax"):
        if value_type.__name__ == "PRNGKeyArray" and not is_jax_tracer(data := jax.random.key_data(value)):
            return "jax_key", np.asarray(data).tobytes(), data.shape, str(jax.random.key_impl(value))
        if value_type.__name__ == "ArrayImpl" and value.dtype.name in _DTYPE_NAMES:
            return "jax_array", np.asarray(value).tobytes(), value.dtype.name, value.shape, value.weak_type
    return None


def is_jax_tracer(value: object) -> bool:
    jax = sys.modules.get("jax")
    return jax is not None and issubclass(type(value), jax.core.Tracer)


def _get_dtype(library: Any, name: str) -> Any:
    return getattr(library, _DTYPE_NAMES[_DTYPE_NAMES.index(name)])


def _build_tensor(
    data: bytes,
    dtype_name: str,
    axes: Any,
    requires_grad: bool,
    is_parameter: bool,
    gradient: Any,
    *sizes: Any,
) -> Any:
    torch = sys.modules.get("torch") or import_module("torch")
    dtype, shape = _get_dtype(torch, dtype_name), validate_shape(sizes)
    data = bytes.__bytes__(data)
    if len(data) != math.prod(shape) * dtype.itemsize:
        raise ValueError("the size of the data differs from the shape")
    if dtype is torch.bool:
        data = (np.frombuffer(data, np.uint8) != 0).tobytes()
    with torch.inference_mode(False) if torch.is_inference_mode_enabled() else nullcontext():
        tensor = torch.empty(shape, dtype=dtype, device="cpu")
        ctypes.memmove(tensor.data_ptr(), data, len(data))
        if axes is not None:
            axes = validate_shape(axes)
            tensor = tensor.permute([axes.index(axis) for axis in range(len(shape))]).clone()
        return set_tensor_attributes(tensor, requires_grad, is_parameter, gradient)


def _build_torch_generator(state: bytes) -> Any:
    torch = import_module("torch")
    return torch.Generator().set_state(torch.frombuffer(bytearray(bytes.__bytes__(state)), dtype=torch.uint8))


def _build_jax_array(data: bytes, dtype_name: str, shape: Any, is_weak: bool) -> Any:
    jax = import_module("jax")
    dtype = np.dtype(_get_dtype(jax.numpy, dtype_name))
    array = np.frombuffer(bytes.__bytes__(data), dtype).reshape(validate_shape(shape))
    if is_weak and array.ndim == 0:
        return jax.numpy.asarray(array.item())
    with jax.enable_x64(True), jax.ensure_compile_time_eval():
        return jax.device_put(array.view(np.uint8) != 0 if dtype_name == "bool" else array.copy())


def _build_jax_key(data: bytes, shape: Any, implementation: str) -> Any:
    name = _KEY_IMPLEMENTATIONS[_KEY_IMPLEMENTATIONS.index(implementation)]
    return import_module("jax").random.wrap_key_data(
        _build_jax_array(data, "uint32", shape, False), impl=name
    )


def _get_empty_array_cost(data: bytes, dtype_name: str, shape: Any, *parts: object) -> int:
    return 20 + (math.prod(size or 1 for size in validate_shape(shape)) if 0 in shape else 0)


def _get_empty_tensor_cost(data: bytes, *parts: object) -> int:
    return _get_empty_array_cost(data, "", parts[5:])


BUILDERS: dict[str, Callable[..., object]] = {
    "tensor": _build_tensor,
    "torch_size": lambda sizes: import_module("torch").Size(map(int.__int__, tuple.__iter__(sizes))),
    "torch_device": lambda name: import_module("torch").device(str.__str__(name)),
    "torch_generator": _build_torch_generator,
    "jax_array": _build_jax_array,
    "jax_key": _build_jax_key,
}
BUILD_COSTS: dict[str, Callable[..., int]] = {
    "tensor": _get_empty_tensor_cost,
    "jax_array": _get_empty_array_cost,
    "jax_key": lambda data, shape, implementation: _get_empty_array_cost(data, "", shape),
}
