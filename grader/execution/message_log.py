"""The raw messages of one check, which a second execution of that check can read in place of the process."""

from grader.sandbox.errors import ForkServerError, SandboxError
from grader.sandbox.process import SandboxProcess


class NondeterministicCheckError(BaseException):
    """A check sent a request that differs from the one in its log. The submission must be graded again."""


class MessageLog:
    """Requests and replies in turn. Until `index` reaches the end, the process is not used."""

    def __init__(self, process: SandboxProcess, max_bytes: int, max_message_count: int) -> None:
        self.messages: list[bytes] = []
        self.index = self.byte_count = 0
        # The messages alternate, and hold all that the check learned of the solution.
        self.is_complete = True
        self.has_diverged = False
        self._process, self._max_bytes, self._max_message_count = process, max_bytes, max_message_count
        self._error: BaseException | None = None  # Raised by the process after the last message.

    @property
    def is_rereading(self) -> bool:
        return self.index < len(self.messages)

    def send(self, message: bytes) -> None:
        if not self.is_rereading:
            self._append(message, is_request=True)
            self._process.send(message)
        elif self._read_next() != message:
            self.has_diverged = True
            raise NondeterministicCheckError

    def receive(self) -> bytes:
        if self.is_rereading:
            return self._read_next()
        if self._error:
            raise self._error
        self._append(message := self._process.receive(), is_request=False)
        return message

    def exchange(self, request: bytes) -> bytes | None:
        """Return the reply to `request`. After a timeout or a crash, return None, and keep the error.

        Call `rewind` before any other method.
        """
        self.messages.append(request)
        try:
            self._process.send(request)
            self.messages.append(reply := self._process.receive())
        except (SandboxError, ForkServerError) as error:
            self._error = error
            return None
        return reply

    def rewind(self) -> None:
        self.index, self.byte_count = 0, sum(map(len, self.messages))
        self.is_complete = self.byte_count <= self._max_bytes

    def _read_next(self) -> bytes:
        self.index += 1
        return self.messages[self.index - 1]

    def _append(self, message: bytes, *, is_request: bool) -> None:
        if self.is_complete:
            self.byte_count += len(message)
            self.messages.append(message)
            self.index += 1
            self.is_complete = (
                self.index % 2 == is_request
                and self.byte_count <= self._max_bytes
                and self.index <= self._max_message_count
            )
