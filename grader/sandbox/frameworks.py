"""Configures PyTorch and JAX for a process that has one core and can start no other process."""

import ctypes
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

FRAMEWORK_ENVIRONMENT = {
    # pandas uses pyarrow if it is installed, whose own allocator would reserve 1 GB of the memory limit.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "CUDA_VISIBLE_DEVICES": "",
    "JAX_PLATFORMS": "cpu",
    "PJRT_NPROC": "1",  # The size of each of XLA's thread pools.
    "TORCHDYNAMO_DISABLE": "1",  # `torch.compile` would run a C++ compiler.
}


def prepare_torch() -> None:
    """If torch is imported, finish its slow imports, and make DataLoader ignore `num_workers`."""
    if "torch" not in sys.modules:
        return
    import_module("torch._dynamo")  # The first optimizer imports it, which takes longer than torch itself.
    loader_class = sys.modules["torch"].utils.data.DataLoader

    def set_attribute(self: Any, name: str, value: object) -> None:
        original_set_attribute(self, name, 0 if name in ("num_workers", "timeout") else value)

    original_set_attribute, loader_class.__setattr__ = loader_class.__setattr__, set_attribute


def limit_jax_threads() -> None:
    """If jax is imported, pin this process to its current core: XLA's compiler starts threads per core."""
    if "jax" in sys.modules and sys.platform == "linux":
        with suppress(OSError):
            os.sched_setaffinity(0, {ctypes.CDLL(None).sched_getcpu()})


def is_fork_safe() -> bool:
    """Return False where there is no fork, or once JAX has started threads that a fork would wait for."""
    bridge = sys.modules.get("jax._src.xla_bridge")
    return hasattr(os, "fork") and not (bridge and bridge.backends_are_initialized())
