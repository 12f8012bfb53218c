"""Length-prefixed messages over a stream socket: a four-byte length, then the payload."""

import socket
from collections.abc import Callable

MAX_MESSAGE_BYTES = 256 << 20
_HEADER_BYTES = 4
_CHUNK_BYTES = 1 << 16


class MessageTooLargeError(ValueError):
    """A message is longer than MAX_MESSAGE_BYTES."""


class Channel:
    """On a socket that does not block, `wait(writing)` is called before each read and after a short write."""

    def __init__(self, connection: socket.socket, wait: Callable[[bool], None] = lambda writing: None):
        self._connection = connection
        self._wait = wait
        self._buffer = bytearray()

    def send(self, message: bytes) -> None:
        if len(message) > MAX_MESSAGE_BYTES:
            raise MessageTooLargeError(f"a message may have at most {MAX_MESSAGE_BYTES >> 20} MB")
        header = len(message).to_bytes(_HEADER_BYTES)
        for part in (header + message,) if len(message) < _CHUNK_BYTES else (header, message):
            sent_bytes = self._send_partial(part)
            while sent_bytes < len(part):
                self._wait(True)
                sent_bytes += self._send_partial(memoryview(part)[sent_bytes:])

    def receive(self) -> bytes:
        """Return the next message. Raise EOFError if the peer has closed the connection."""
        if not self._buffer:
            chunk = self._receive_chunk()
            if len(chunk) == _HEADER_BYTES + int.from_bytes(chunk[:_HEADER_BYTES]):
                return chunk[_HEADER_BYTES:]
            self._buffer += chunk
        self._fill_buffer(_HEADER_BYTES)
        end = _HEADER_BYTES + int.from_bytes(self._buffer[:_HEADER_BYTES])
        if end > _HEADER_BYTES + MAX_MESSAGE_BYTES:
            raise MessageTooLargeError(f"a message may have at most {MAX_MESSAGE_BYTES >> 20} MB")
        self._fill_buffer(end)
        message = bytes(memoryview(self._buffer)[_HEADER_BYTES:end])
        del self._buffer[:end]
        return message

    def _send_partial(self, data: bytes | memoryview) -> int:
        try:
            return self._connection.send(data)
        except BlockingIOError:
            return 0
        except ConnectionError as error:
            raise EOFError from error

    def _fill_buffer(self, size: int) -> None:
        # The buffer grows with the bytes received, never with the length that a header declares.
        while len(self._buffer) < size:
            self._buffer += self._receive_chunk()

    def _receive_chunk(self) -> bytes:
        while True:
            self._wait(False)
            try:
                chunk = self._connection.recv(_CHUNK_BYTES)
            except BlockingIOError:
                continue
            except ConnectionError as error:
                raise EOFError from error
            if not chunk:
                raise EOFError
            return chunk
