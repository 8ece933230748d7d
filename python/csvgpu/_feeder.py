"""Sends bytes, or what a file object holds, to the program's stdin."""

import contextlib
import io
import os
import subprocess
import threading
from typing import Protocol, runtime_checkable

PIECE_BYTES = 1 << 20


@runtime_checkable
class Readable(Protocol):
    def read(self, size: int, /) -> bytes | str: ...


Data = bytes | bytearray | memoryview | Readable


def is_open_file(data: object, path: str) -> bool:
    """Whether `data` is a file object that reads the file at `path`."""
    try:
        return isinstance(data, io.IOBase) and os.path.samestat(os.fstat(data.fileno()), os.stat(path))
    except OSError:
        return False


class Feeder(threading.Thread):
    def __init__(self, data: Data) -> None:
        # It is no daemon, since Python aborts if it exits while such a thread is reading `sys.stdin`.
        super().__init__(daemon=False)
        self.file: Readable = data if isinstance(data, Readable) else io.BytesIO(data)
        # Text is sent as UTF-8.
        self.is_text = isinstance(self.file.read(0), str)
        self.failure: BaseException | None = None

    def feed(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self.start()

    def run(self) -> None:
        stdin = self.process.stdin
        assert stdin is not None
        # The program may stop reading, at a limit or an error.
        with contextlib.suppress(BrokenPipeError), stdin:
            while piece := self.next_piece():
                stdin.write(piece)
                stdin.flush()

    def next_piece(self) -> bytes:
        try:
            # `read1` gives what has arrived, where `read` would wait for a whole piece.
            file = self.file
            piece = file.read1(PIECE_BYTES) if isinstance(file, io.BufferedReader) else file.read(PIECE_BYTES)
            return piece.encode() if isinstance(piece, str) else bytes(piece)
        except BaseException as failure:  # noqa: BLE001 (the caller's thread raises it)
            # The program must be gone before its stdin ends, or it would take what it has for the whole input.
            self.failure = failure
            self.process.terminate()
            self.process.wait()
            return b""
