"""The objects that one end of a connection has exported, and its proxies for those of the other end."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

_ALWAYS_SCANNED_COUNT = 64  # More proxies are scanned only when their number has doubled.


class ObjectTable:
    def __init__(self) -> None:
        self.exported: dict[int, Any] = {}
        self.named_handles: set[int] = set()  # Exported by name, so the other end has no reason to use them.
        self.class_nodes: dict[int, list[object]] = {}  # The encoded description of each exported class.
        self.imported: dict[int, Any] = {}
        self.imported_classes: dict[int, type] = {}  # These are never released.
        self.imported_handles: dict[int, int] = {}  # By the `id` of the proxy.
        self._exported_handles: dict[int, int] = {}  # By the `id` of the object.
        self.last_handle = 0
        self.is_release_deferred: Callable[[], bool] = lambda: False
        self._retained_count = 0

    def export(self, value: object) -> int:
        if (handle := self._exported_handles.get(id(value))) is None:
            handle = self._exported_handles[id(value)] = self.last_handle = self.last_handle + 1
            self.exported[handle] = value
        return handle

    def remove_exported(self, handles: Iterable[int]) -> None:
        for handle in handles:
            if handle in self.exported and handle not in self.class_nodes:
                del self._exported_handles[id(self.exported.pop(handle))]

    def add_imported(self, handle: int, proxy: object) -> None:
        self.imported[handle], self.imported_handles[id(proxy)] = proxy, handle

    def find_unreferenced(self) -> tuple[int, ...]:
        return tuple([handle for handle in self.imported if sys.getrefcount(self.imported[handle]) <= 2])

    def remove_unreferenced(self) -> tuple[int, ...]:
        """Remove the proxies to which nothing else refers, and return their handles."""
        if not self.imported or _ALWAYS_SCANNED_COUNT < len(self.imported) < 2 * self._retained_count:
            return ()
        handles = () if self.is_release_deferred() else self.find_unreferenced()
        for handle in handles:
            self.imported_handles.pop(id(self.imported.pop(handle)), None)
        self._retained_count = len(self.imported)
        return handles
