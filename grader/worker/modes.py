"""The modes of libraries that `with` blocks set, such as `torch.no_grad()`. A call carries the caller's."""

import sys
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

import numpy as np

WATCH_RANDOM_MODE = "watch_random"  # The check has seeded or read a global generator.
_NUMPY_ERRORS = ("divide", "over", "under", "invalid")
_NULL_CONTEXT = nullcontext()


def get_modes() -> tuple[str, ...]:
    modes = [kind for kind, action in np.geterr().items() if action == "raise"]
    if torch := sys.modules.get("torch"):
        modes += ["no_grad"] * (not torch.is_grad_enabled())
        modes += ["inference"] * torch.is_inference_mode_enabled()
        modes += ["torch_float64"] * (torch.get_default_dtype() is torch.float64)
    if (jax := sys.modules.get("jax")) and jax.config.jax_enable_x64:
        modes.append("jax_float64")
    return tuple(modes)


def apply_modes(modes: tuple[str, ...]) -> AbstractContextManager[object]:
    """Return a context manager that has entered `modes`, and leaves them on exit."""
    torch = sys.modules.get("torch")
    if modes in ((), (WATCH_RANDOM_MODE,)) and (torch is None or torch.is_grad_enabled()):
        return _NULL_CONTEXT
    stack = ExitStack()
    errors: dict[str, Any] = {kind: "raise" for kind in _NUMPY_ERRORS if kind in modes}
    stack.enter_context(np.errstate(**errors))
    if torch:
        stack.enter_context(torch.inference_mode("inference" in modes))
        stack.enter_context(torch.set_grad_enabled("no_grad" not in modes))
        if "torch_float64" in modes:
            stack.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(torch.float64)
    if "jax_float64" in modes and (jax := sys.modules.get("jax")):
        stack.enter_context(jax.enable_x64(True))
    return stack
