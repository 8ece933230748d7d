"""Sends bytes, or what a file object holds, to the program's stdin."""

import atexit
import contextlib
import io
import os
import socket
import subprocess
import threading
from collections.abc import Iterator
from typing import Protocol, runtime_checkable

from ._results import UsageError

PIECE_BYTES = 1 << 20


@runtime_checkable
class Readable(Protocol):
    def read(self, size: int, /) -> bytes | str: ...


Data = bytes | bytearray | memoryview | Readable


def refuse_to_overwrite(data: object, path: object) -> None:
    """Raises if `data` is a file object that reads the file at `path`. The program sees only its bytes."""
    if hasattr(data, "fileno") and isinstance(path, str | bytes | os.PathLike):
        with contextlib.suppress(OSError, AttributeError):
            if os.path.samestat(os.fstat(data.fileno()), os.stat(path)):
                name = os.fsdecode(path)
                raise UsageError(f"{name} is an input, and would be overwritten\n  hint: write somewhere else")


class Feeder(threading.Thread):
    def __init__(self, data: Data) -> None:
        super().__init__(daemon=True)
        self.file: Readable = data if isinstance(data, Readable) else io.BytesIO(data)
        # Text is sent as UTF-8.
        self.is_text = isinstance(self.file.read(0), str)
        self.failure: BaseException | None = None

    @contextlib.contextmanager
    def connect(self) -> Iterator[socket.socket]:
        """The program's stdin. Unlike a pipe, a socket can be ended while a forked process still holds a copy of it."""
        self.own_end, self.programs_end = socket.socketpair()
        self.own_end.setblocking(True)
        self.programs_end.setblocking(True)
        with self.own_end, self.programs_end:
            yield self.programs_end

    def feed(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self.programs_end.close()
        atexit.register(self.end_before_python)
        self.start()

    def end_before_python(self) -> None:
        """Python aborts if it exits while a thread is reading `sys.stdin`."""
        self.process.terminate()
        self.join()

    def run(self) -> None:
        try:
            self.send_all()
        except BaseException as failure:  # noqa: BLE001 (the caller's thread raises it)
            # Its stdin is left open, or it would take what it has for the whole input.
            self.failure = failure
            self.process.terminate()
        atexit.unregister(self.end_before_python)

    def send_all(self) -> None:
        while piece := self.next_piece():
            try:
                self.own_end.sendall(piece)
            except ConnectionError:
                return  # The program has stopped reading, at a limit or an error.
        self.own_end.shutdown(socket.SHUT_WR)

    def next_piece(self) -> bytes:
        # `read1` gives what has arrived, where `read` would wait for a whole piece.
        file = self.file
        piece = file.read1(PIECE_BYTES) if isinstance(file, io.BufferedReader) else file.read(PIECE_BYTES)
        return piece.encode() if isinstance(piece, str) else bytes(piece)
