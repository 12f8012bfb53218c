"""`multiprocessing.Pool` and `ProcessPoolExecutor` for a process that may start no other.

Each task runs when it is submitted, so results do not depend on scheduling. As with real workers,
arguments and results are pickled, and changes to the task's module globals stay in the pool.
"""

import concurrent.futures
import concurrent.futures.process
import copy
import io
import multiprocessing
import multiprocessing.context
import pickle
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from multiprocessing.pool import Pool, ThreadPool
from types import FunctionType
from typing import Any, Self

_Function = Callable[..., Any]
_SYNCHRONIZATION_CLASSES = ("Lock", "RLock", "Semaphore", "BoundedSemaphore", "Condition", "Event", "Barrier")


def _transfer_value(value: Any) -> Any:
    """Return `value` as another process would receive it. The grader's own functions are not copied."""
    engine_objects: list[object] = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, item: object) -> int | None:
            module = item.__module__ if isinstance(item, FunctionType) else type(item).__module__
            if not str(module).startswith("grader."):
                return None
            engine_objects.append(item)
            return len(engine_objects) - 1

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, index: int) -> object:
            return engine_objects[index]

    Pickler(buffer := io.BytesIO()).dump(value)
    return Unpickler(io.BytesIO(buffer.getvalue())).load()


def _copy_global(value: object) -> object:
    if isinstance(value, list | dict | set | deque | sys.modules["numpy"].ndarray):
        with suppress(Exception):
            return copy.deepcopy(value)
    return value


class InlineExecutor(Executor):
    def __init__(
        self,
        max_workers: int | None = None,
        mp_context: object = None,
        initializer: _Function | None = None,
        initargs: Iterable[object] = (),
        *,
        max_tasks_per_child: int | None = None,
    ) -> None:
        if max_workers is not None and max_workers < 1:
            raise ValueError("the number of workers must be at least 1")
        self._max_workers = max_workers or multiprocessing.cpu_count()
        self._worker_globals: dict[int, dict[str, object]] = {}  # By the `id` of a module's namespace.
        self._is_shut_down = False
        if initializer:
            self._call_in_worker(initializer, initargs, {})

    def submit[T](self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        if self._is_shut_down:
            raise RuntimeError("cannot schedule new futures after shutdown")
        future: Future[T] = Future()
        try:
            future.set_result(
                _transfer_value(self._call_in_worker(*_transfer_value((function, args, kwargs))))
            )
        except Exception as error:
            future.set_exception(error)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._is_shut_down = True

    def _call_in_worker(self, function: _Function, args: Iterable[object], kwargs: dict[str, Any]) -> Any:
        namespace = getattr(function.func if isinstance(function, partial) else function, "__globals__", {})
        if not hasattr(namespace.get("__loader__"), "source_module"):  # Not the student's module.
            return function(*args, **kwargs)
        if id(namespace) not in self._worker_globals:
            names = (name for name in namespace if not name.startswith("__"))
            self._worker_globals[id(namespace)] = {name: _copy_global(namespace[name]) for name in names}
        parent_globals = dict(namespace)
        namespace.update(self._worker_globals[id(namespace)])
        try:
            return function(*args, **kwargs)
        finally:
            self._worker_globals[id(namespace)] = dict(namespace)
            for name in namespace.keys() - parent_globals.keys():
                del namespace[name]
            namespace.update(parent_globals)


class _AsyncResult:
    def __init__(
        self, compute: Callable[[], object], callback: _Function | None, error_callback: _Function | None
    ):
        self._future: Future[object] = Future()
        try:
            self._future.set_result(compute())
        except Exception as error:
            self._future.set_exception(error)
            if error_callback:
                error_callback(error)
        else:
            if callback:
                callback(self._future.result())

    def get(self, timeout: float | None = None) -> object:
        return self._future.result()

    def wait(self, timeout: float | None = None) -> None:
        pass

    def ready(self) -> bool:
        return True

    def successful(self) -> bool:
        return self._future.exception() is None


class InlinePool:
    def __init__(
        self,
        processes: int | None = None,
        initializer: _Function | None = None,
        initargs: Iterable[object] = (),
        maxtasksperchild: int | None = None,
        context: object = None,
    ) -> None:
        self._executor = InlineExecutor(processes, None, initializer, initargs)
        self._processes, self._is_running = self._executor._max_workers, True

    def _submit(
        self, func: _Function, args: Iterable[object], kwds: dict[str, Any] | None = None
    ) -> Future[Any]:
        if not self._is_running:
            raise ValueError("Pool not running")
        return self._executor.submit(func, *args, **kwds or {})

    def apply(self, func: _Function, args: Iterable[object] = (), kwds: dict[str, Any] | None = None) -> Any:
        return self._submit(func, args, kwds).result()

    def starmap(self, func: _Function, iterable: Iterable[Any], chunksize: int | None = None) -> list[Any]:
        return [self.apply(func, args) for args in iterable]

    def map(self, func: _Function, iterable: Iterable[object], chunksize: int | None = None) -> list[Any]:
        return self.starmap(func, zip(iterable))

    def imap(self, func: _Function, iterable: Iterable[object], chunksize: int = 1) -> Iterator[Any]:
        """Run each task when its result is read, since `iterable` may be endless."""
        return map(Future.result, map(partial(self._executor.submit, func), iterable))

    imap_unordered = imap

    def apply_async(
        self,
        func: _Function,
        args: Iterable[object] = (),
        kwds: dict[str, Any] | None = None,
        callback: _Function | None = None,
        error_callback: _Function | None = None,
    ) -> _AsyncResult:
        return _AsyncResult(self._submit(func, args, kwds).result, callback, error_callback)

    def starmap_async(
        self,
        func: _Function,
        iterable: Iterable[Any],
        chunksize: int | None = None,
        callback: _Function | None = None,
        error_callback: _Function | None = None,
    ) -> _AsyncResult:
        return _AsyncResult(partial(self.starmap, func, iterable), callback, error_callback)

    def map_async(
        self, func: _Function, iterable: Iterable[object], *args: Any, **kwargs: Any
    ) -> _AsyncResult:
        return self.starmap_async(func, zip(iterable), *args, **kwargs)

    def close(self) -> None:
        self._is_running = False

    terminate = close

    def join(self) -> None:
        if self._is_running:
            raise ValueError("Pool is still running")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def replace_process_pools() -> None:
    """Install the inline pools, and thread locks for multiprocessing's, which would need shared memory."""

    def create_pool(cls: type, *args: Any, **kwargs: Any) -> object:
        # ThreadPool is a subclass, and needs the real implementation.
        return object.__new__(cls) if issubclass(cls, ThreadPool) else InlinePool(*args, **kwargs)

    Pool.__new__ = create_pool  # type: ignore[method-assign, assignment]
    for module in (concurrent.futures, concurrent.futures.process):
        vars(module)["ProcessPoolExecutor"] = InlineExecutor
    for name in _SYNCHRONIZATION_CLASSES:
        vars(multiprocessing)[name] = getattr(threading, name)
        setattr(multiprocessing.context.BaseContext, name, staticmethod(getattr(threading, name)))
