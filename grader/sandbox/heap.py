"""Keeps a fork from writing to the fork server's heap, since the kernel copies each page that it writes to.

Python writes to an object's page to count a reference to it, and to put a new object in a free block nearby.
"""

import ctypes
import gc
import sys
from collections import deque
from itertools import filterfalse
from types import CodeType

_BLOCK_SIZES = range(16, 513, 16)  # Those of Python's small-object allocator.
_UNUSED_RUN_BYTES = 12 << 10  # So many adjacent free bytes show that the allocator has started an empty pool.
_MAX_FILLED_BLOCKS = 100_000  # Of each size.


def seal_heap() -> None:
    """Make the existing objects immortal, and allocate the free blocks between them for good."""
    # The public `PyUnstable_SetImmortal` accepts only an object with one reference.
    if hasattr(ctypes.pythonapi, "_Py_SetImmortal"):
        _immortalize_objects()
        _fill_free_blocks()


def _immortalize_objects() -> None:
    set_immortal = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("_Py_SetImmortal", ctypes.pythonapi))
    gc.unfreeze()
    objects = gc.get_objects()
    while objects:
        deque(map(set_immortal, objects), maxlen=0)
        referents = gc.get_referents(*objects)
        referents += [value.co_consts for value in objects if type(value) is CodeType]
        # The table of interned strings keeps its own record of which ones are immortal.
        objects = [value for value in filterfalse(sys._is_immortal, referents) if type(value) is not str]
        objects = list(dict(zip(map(id, objects), objects, strict=True)).values())
    gc.freeze()


def _fill_free_blocks() -> None:
    allocate = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.c_size_t)(("PyObject_Malloc", ctypes.pythonapi))
    for size in _BLOCK_SIZES:
        run_start = run_end = 0
        for _ in range(_MAX_FILLED_BLOCKS):
            if (address := allocate(size)) != run_end:
                run_start = address
            run_end = address + size
            if run_end - run_start >= _UNUSED_RUN_BYTES:
                break
