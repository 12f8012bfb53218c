"""Make every source of random numbers deterministic, including an unseeded `default_rng()`."""

import hashlib
import random
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any

import numpy as np
import numpy.random.bit_generator

from grader.loader.random_state import get_random_state, set_random_state
from grader.rpc import codec

_seed_numpy, _seed_python, _seed_instance = np.random.seed, random.seed, random.Random.seed
_get_numpy_state, _get_python_state = np.random.get_state, random.getstate
SEED_RANGE = 2**32  # numpy's global generator takes no larger seed.
_entropy = [0, 0]  # Replaces the operating system's entropy: [seed, number of draws].
seed_call_count = 0  # How often a check has seeded a global generator itself.
_counter_patches: ExitStack | None = None  # Set while calls are counted.
_counts_torch = False


def _generate_random_bits(bit_count: int) -> int:
    _entropy[1] += 1
    byte_count = bit_count // 8 + 1
    return int.from_bytes(hashlib.shake_128(repr(_entropy).encode()).digest(byte_count)) >> (
        8 * byte_count - bit_count
    )


def patch_entropy_source() -> None:
    def seed_deterministically(self: random.Random, a: Any = None, version: int = 2) -> None:
        _seed_instance(self, _generate_random_bits(64) if a is None else a, version)

    numpy.random.bit_generator.randbits = _generate_random_bits  # type: ignore[attr-defined]
    random.Random.seed = seed_deterministically  # type: ignore[method-assign]
    random.seed = random._inst.seed


def _count_calls(module: object, *names: str) -> None:
    """Count calls of the seeding functions `names`: a check expects the solution to share that state."""

    def wrap(seed_function: Callable[..., object]) -> Callable[..., object]:
        @wraps(seed_function)
        def counting_seed(*args: Any, **kwargs: Any) -> object:
            global seed_call_count
            seed_call_count += 1
            return seed_function(*args, **kwargs)

        return counting_seed

    assert _counter_patches
    for name in names:
        _counter_patches.callback(setattr, module, name, getattr(module, name))
        setattr(module, name, wrap(getattr(module, name)))


def get_seed_call_count() -> int:
    global _counts_torch, seed_call_count
    if _counter_patches and not _counts_torch and (torch := sys.modules.get("torch")):
        _counts_torch = True
        seed_call_count += 1  # A check that has just imported it may have seeded it.
        for module in (torch, torch.random):
            _count_calls(module, "manual_seed", "set_rng_state")
    return seed_call_count


@contextmanager
def deterministic_randomness() -> Iterator[None]:
    """Seed the judge's generators, so that even numbers that checks draw on import are deterministic."""
    global _counter_patches, _counts_torch
    saved_state, randbits = get_state(), numpy.random.bit_generator.randbits  # type: ignore[attr-defined]
    patch_entropy_source()
    try:
        with ExitStack() as _counter_patches:
            _count_calls(np.random, "seed", "set_state", "get_state")
            _count_calls(random, "seed", "setstate", "getstate")
            reseed(0)
            yield
    finally:
        _counter_patches, _counts_torch = None, False
        random.seed = _seed_python
        random.Random.seed = _seed_instance  # type: ignore[method-assign]
        numpy.random.bit_generator.randbits = randbits  # type: ignore[attr-defined]
        set_state(saved_state)


def reseed(seed: int | bytes) -> None:
    """Reset all generators from `seed`: an integer, or the bytes that `encode_state` returned."""
    if isinstance(seed, bytes):
        set_state(codec.decode(seed))
    else:
        _seed_numpy(seed)
        _seed_python(seed)
        _entropy[:] = seed, 0
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(seed)


def get_state() -> tuple[Any, ...]:
    return get_random_state(), tuple(_entropy)


def set_state(saved_state: tuple[Any, ...]) -> None:
    random_state, _entropy[:] = saved_state
    set_random_state(random_state)


def get_state_digest() -> int:
    """Return a positive number that identifies the state of numpy's and Python's global generators."""
    _, key, position, *_rest = _get_numpy_state()
    return 1 + zlib.crc32(key.tobytes() + repr((position, hash(_get_python_state()[1]))).encode())


def follow_solution(digest: int) -> None:
    """Change the global generators, since the solution has changed its own to the state with `digest`.

    A check can then tell that they were used, and the solution cannot choose the check's next numbers.
    """
    seed = zlib.crc32(repr((digest, _entropy[0])).encode())
    _seed_numpy(seed)
    _seed_python(seed)


def encode_state(entropy_offset: int) -> bytes:
    """Encode the state. `entropy_offset` keeps unseeded generators from repeating when a check reseeds."""
    random_state, (seed, draw_count) = get_state()
    return codec.encode((random_state, (seed, draw_count + (entropy_offset << 32))))
