"""The state of the global random generators, in a form that is cheap to send and to compare."""

import random
import struct
import sys
from typing import Any

import numpy as np

RandomState = tuple[Any, Any, Any]  # Of Python, numpy and PyTorch. None leaves that generator as it is.
# The judge replaces these functions, to count the calls that a check makes.
_get_numpy_state, _get_python_state = np.random.get_state, random.getstate
_set_numpy_state, _set_python_state = np.random.set_state, random.setstate
_KEY_LENGTH = 624  # Of the Mersenne Twister, in words.
_PYTHON_KEY_FORMAT = struct.Struct(f"{_KEY_LENGTH + 1}I")  # The last word is the position.


def get_random_state() -> RandomState:
    (version, python_key, gauss), (name, key, *numpy_rest) = _get_python_state(), _get_numpy_state()
    torch = sys.modules.get("torch")
    return (
        (version, _PYTHON_KEY_FORMAT.pack(*python_key), gauss),
        (name, np.asarray(key).tobytes(), *numpy_rest),
        torch.default_generator.get_state().numpy().tobytes() if torch else None,
    )


def set_random_state(state: RandomState) -> None:
    """`state` may be untrusted. An invalid one raises an exception."""
    python_state, numpy_state, torch_state = state
    if python_state:
        version, key, gauss = python_state
        _set_python_state((version, _PYTHON_KEY_FORMAT.unpack(key), gauss))
    if numpy_state:
        name, key, position, *rest = numpy_state
        if type(position) is not int or not 0 <= position <= _KEY_LENGTH:  # numpy would read outside the key.
            raise ValueError("the position of numpy's generator is out of range")
        legacy_state: Any = (name, np.frombuffer(key, np.uint32).tolist(), position, *rest)
        _set_numpy_state(legacy_state)  # It reads a list far faster than an array.
    if torch_state and (torch := sys.modules.get("torch")):
        torch.default_generator.set_state(torch.frombuffer(bytearray(torch_state), dtype=torch.uint8))
