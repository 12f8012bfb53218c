"""The mutable values of which both ends of a connection hold a copy, under keys that both ends share.

An entry lasts until either end drops its copy, so a call that keeps no argument leaves the table empty.
"""

import sys
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from grader.rpc import memory_views
from grader.rpc.mutable_values import ARRAY, TENSOR, MutableKind

_MAX_RELEASE_PASSES = 3


class Entry(Struct, eq=False):
    key: int
    value: Any
    kind: MutableKind
    is_input: bool  # A check passed it to the solution, or it is a view of such a value.
    snapshot: Any = None  # Its content when the two ends last agreed.
    own_reference_count: int = 2  # What `sys.getrefcount(entry.value)` gives if nothing else refers to it.
    memory_id: int = 0  # Set when it is indexed by its memory.


class IdentityTable:
    def __init__(self) -> None:
        self.entries: dict[int, Entry] = {}
        self.entries_by_id: dict[int, Entry] = {}
        self._entries_by_memory: dict[int, dict[int, Entry]] | None = None  # Built when it is first needed.
        self.next_key = 0

    def add(self, value: object, kind: MutableKind, is_input: bool) -> Entry:
        key, value_id = self.next_key, id(value)
        if key in self.entries or value_id in self.entries_by_id:
            raise ValueError("the key or the value is already in the table")
        self.entries[key] = self.entries_by_id[value_id] = entry = Entry(key, value, kind, is_input)
        if self._entries_by_memory is not None:
            _index_by_memory(self._entries_by_memory, entry)
        self.next_key = key + 1
        return entry

    def remove(self, keys: Iterable[int]) -> None:
        for key in keys:
            if key in self.entries:
                self._remove_entry(self.entries[key])

    def _remove_entry(self, entry: Entry) -> None:
        del self.entries[entry.key], self.entries_by_id[id(entry.value)]
        if entry.memory_id and self._entries_by_memory:
            group = self._entries_by_memory[entry.memory_id]
            del group[entry.key]
            if not group:
                del self._entries_by_memory[entry.memory_id]
        entry.value = entry.snapshot = None

    def clear(self) -> None:
        self.entries.clear()
        self.entries_by_id.clear()
        self._entries_by_memory, self.next_key = None, 0

    def find_changed_entries(self) -> list[Entry]:
        return [
            entry for entry in self.entries.values() if entry.kind.has_changed(entry.value, entry.snapshot)
        ]

    def take_missing_snapshots(self) -> None:
        for entry in self.entries.values():
            if entry.snapshot is None:
                entry.snapshot = entry.kind.take_snapshot(entry.value)

    def remove_unreferenced(self) -> list[int]:
        """Remove the entries whose values nothing else in this process can reach, and return their keys."""
        keys: list[int] = []
        for _ in range(_MAX_RELEASE_PASSES):  # Removing a container or a view frees what it refers to.
            removed_count = len(keys)
            for entry in list(self.entries.values()):
                is_unreferenced = sys.getrefcount(entry.value) <= entry.own_reference_count
                if is_unreferenced and not entry.kind.is_memory_shared(entry.value):
                    keys.append(entry.key)
                    self._remove_entry(entry)
            if len(keys) == removed_count or not self.entries:
                break
        return keys

    def find_view(self, value: object) -> tuple[Entry, tuple[Any, ...]] | None:
        """Return an entry whose memory contains the array or tensor `value`, and the layout within it."""
        if self._entries_by_memory is None:
            self._entries_by_memory = {}
            for entry in self.entries.values():
                _index_by_memory(self._entries_by_memory, entry)
        for entry in self._entries_by_memory.get(memory_views.get_memory_id(value), {}).values():
            if layout := memory_views.describe_view(value, entry.value):
                return entry, layout
        return None


def _index_by_memory(index: dict[int, dict[int, Entry]], entry: Entry) -> None:
    if entry.kind in (ARRAY, TENSOR) and (memory_id := memory_views.get_memory_id(entry.value)):
        entry.memory_id = memory_id
        index.setdefault(memory_id, {})[entry.key] = entry
