"""One end of a connection between the judge and a worker. Both ends run this code.

Control is on one end at a time. Every message that passes it carries the changes that the sender has made to
shared values, so both ends see the same values whenever they run.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import get_ident
from time import process_time  # A check may patch `time`.
from typing import Any, NamedTuple

from grader.rpc import codec
from grader.rpc.file_mirror import FileChange, FileMirror
from grader.rpc.identity_table import Entry, IdentityTable
from grader.rpc.linked_packer import LinkedPacker
from grader.rpc.linked_unpacker import LinkedUnpacker
from grader.rpc.messages import SharedState
from grader.rpc.object_table import ObjectTable
from grader.rpc.proxies import Remote

_FRAMES_PER_CALLBACK = 25


@contextmanager
def allow_nesting() -> Iterator[None]:
    """Keep the frames that a callback adds from counting against the recursion limit."""
    sys.setrecursionlimit(sys.getrecursionlimit() + _FRAMES_PER_CALLBACK)
    try:
        yield
    finally:
        sys.setrecursionlimit(sys.getrecursionlimit() - _FRAMES_PER_CALLBACK)


class PackedMessage(NamedTuple):
    encoded: bytes
    is_standalone: bool
    first_key: int
    updates: bytes
    detached_keys: list[int]
    file_changes: tuple[FileChange, ...]


class UnpackedMessage(NamedTuple):
    value: Any
    is_standalone: bool
    new_remotes: list[Remote]
    has_bytes: bool


class Connection:
    def __init__(
        self,
        forward: Callable[[Remote, str, Any, Any], Any],
        *,
        is_worker: bool,
        validate_export: Callable[[object], None] = lambda value: None,
        observe_text: Callable[[str], None] = lambda text: None,
    ) -> None:
        """`forward(remote, operation, args, kwargs)` performs each use of a proxy.

        `validate_export` gets each object that is about to be proxied, and `observe_text` each possible path.
        """
        self.observe_text = observe_text
        self.mirror, self._announced_root_count = FileMirror(), 0
        self._forward, self.is_worker, self.validate_export = forward, is_worker, validate_export
        self.values, self.objects = IdentityTable(), ObjectTable()
        self._busy_thread_id: int | None = None
        self.write_back = False  # Whether the check sees the changes that the solution makes to its inputs.
        self.has_changed_inputs = False  # Set on the worker's end.
        self.scan_seconds = 0.0  # The CPU time that the judge has spent looking for changes.

    @property
    def is_busy(self) -> bool:
        return self._busy_thread_id == get_ident()

    def forward(self, remote: Remote, operation: str, args: Any, kwargs: Any, /) -> Any:
        __tracebackhide__ = True
        if self.is_busy:
            raise codec.CodecError("a value needs the other process in order to be copied")
        return self._forward(remote, operation, args, kwargs)

    def pack(self, value: object, *, is_input: bool = False, as_proxy: bool = False) -> PackedMessage:
        """Encode `value` and the changes to shared values. Drop temporary references, then call `finish`."""
        values = self.values
        first_key = values.next_key
        detached_keys: list[int] = []
        packer = LinkedPacker(self, is_input)
        packer.proxied_function = value if as_proxy else None
        self._busy_thread_id = get_ident()
        try:
            changed_entries = self._find_changed_entries(detached_keys) if values.entries else []
            updates = b""
            if changed_entries:
                updates = LinkedPacker(self, False).encode(
                    tuple((e.key, e.kind.get_update(e.value, e.snapshot)) for e in changed_entries)
                )
            encoded = packer.encode(value)
            file_changes = self.mirror.find_changes() if self.mirror.roots else ()
        except BaseException as error:
            values.remove(range(first_key, values.next_key))
            if isinstance(error, RecursionError):
                raise codec.CodecError("it is nested too deeply") from None
            raise
        finally:
            self._busy_thread_id = None
        for entry in changed_entries:
            entry.snapshot = None
        return PackedMessage(encoded, packer.is_standalone, first_key, updates, detached_keys, file_changes)

    def _find_changed_entries(self, detached_keys: list[int]) -> list[Entry]:
        """Return the changed entries. Without `write_back`, changed inputs stop being shared instead."""
        if not self.is_worker:
            start_time = process_time()
            changed_entries = self.values.find_changed_entries()
            self.scan_seconds += process_time() - start_time
            return changed_entries
        changed_entries = self.values.find_changed_entries()
        inputs = [e for e in changed_entries if e.is_input and e.kind.has_changed_data(e.value, e.snapshot)]
        self.has_changed_inputs |= bool(inputs)
        if self.write_back or not inputs:
            return changed_entries
        inputs += [
            entry for entry in self.values.entries.values() if entry.is_input and entry.kind.is_container
        ]
        detached_keys += [entry.key for entry in inputs]
        self.values.remove(detached_keys)
        return [entry for entry in changed_entries if entry.key in self.values.entries]

    def finish(self, message: PackedMessage) -> tuple[bytes, SharedState]:
        """Return the standalone encoding of `message`, if it has one, and the state to send with it."""
        values = self.values
        released_keys = message.detached_keys + values.remove_unreferenced()
        if values.entries:
            self._take_snapshots()
        else:
            values.clear()
        needs_keys = values.entries or message.updates or not message.is_standalone
        state = SharedState(
            first_key=message.first_key if needs_keys else 0,
            linked_message=b"" if message.is_standalone else message.encoded,
            updates=message.updates,
            retains_values=bool(values.entries),
            released_keys=tuple(released_keys) if values.entries else (),
            released_handles=self.objects.remove_unreferenced(),
            mirror_roots=() if self.is_worker else tuple(self.mirror.roots[self._announced_root_count :]),
            file_changes=message.file_changes,
        )
        self._announced_root_count = len(self.mirror.roots)
        return message.encoded if message.is_standalone else b"", state

    def _take_snapshots(self) -> None:
        self._busy_thread_id = get_ident()
        try:
            self.values.take_missing_snapshots()
        finally:
            self._busy_thread_id = None

    def unpack(self, standalone: bytes, state: SharedState, *, is_input: bool = False) -> UnpackedMessage:
        """Apply the untrusted `state`, and decode the message that came with it. Raises CodecError."""
        values = self.values
        # A cached or recorded reply does not know the current key, but it also retains no value.
        if state.retains_values or state.updates or state.linked_message:
            values.next_key = state.first_key
        unpacker = LinkedUnpacker(self, False)
        self._busy_thread_id = get_ident()
        try:
            if self.is_worker:
                self.mirror.roots += state.mirror_roots
            if state.file_changes:
                self.mirror.apply_changes(state.file_changes)
            if state.updates:
                self._apply_updates(unpacker.decode(state.updates))
            unpacker.is_input, unpacker.is_standalone = is_input, not state.linked_message
            encoded = state.linked_message or standalone
            value = unpacker.decode(encoded) if encoded else None
            if state.retains_values:
                values.remove(state.released_keys)
                values.take_missing_snapshots()
            else:
                values.clear()
        except BaseException as error:
            values.clear()
            if isinstance(error, Exception) and not isinstance(error, codec.CodecError):
                raise codec.CodecError("it is malformed") from error
            raise
        finally:
            self._busy_thread_id = None
        self.objects.remove_exported(state.released_handles)
        return UnpackedMessage(value, unpacker.is_standalone, unpacker.new_remotes, unpacker.has_bytes)

    def _apply_updates(self, updates: Any) -> None:
        protects_inputs = not (self.is_worker or self.write_back)
        for key, update in tuple.__iter__(updates):
            entry = self.values.entries[key]
            entry.kind.apply_update(entry.value, update, protects_inputs and entry.is_input)
            entry.snapshot = None

    def close(self) -> None:
        self.values, self.objects = IdentityTable(), ObjectTable()
