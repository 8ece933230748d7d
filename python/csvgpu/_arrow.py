"""The program's table as pyarrow's: whole, in shared memory, or as a stream."""

import ctypes
import io
import os

import pyarrow

from ._arguments import Options
from ._program import Inputs, Run
from ._results import MachineError

IMPORT = ["import", "--format=arrow-stream"]
END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
CLOSE_ON_EXEC = 1


def memory_file() -> io.FileIO:
    """Unlike a file in /dev/shm, it has no name, and no limit but memory. Not every Python has `os.memfd_create`."""
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"csvgpu", CLOSE_ON_EXEC)
    if descriptor < 0:
        raise MachineError(f"cannot get shared memory: {os.strerror(ctypes.get_errno())}")
    return io.FileIO(descriptor, "r+")


def read_table(inputs: Inputs, options: Options) -> pyarrow.Table:
    with memory_file() as memory:
        with Run([*IMPORT, "--shared-memory"], inputs, options, stdout=memory) as run:
            run.finish()
        # The table's buffers keep the mapping after the file is closed.
        with pyarrow.memory_map(f"/proc/self/fd/{memory.fileno()}") as mapped:
            return pyarrow.ipc.open_stream(mapped.read_buffer()).read_all()


class CheckedStream(io.BufferedIOBase):
    """The program's stdout. Its last read waits for the program, so no reader can take a failure for the table's end."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.last_bytes = b""
        self.failure: Exception | None = None
        self.has_ended = False

    def readable(self) -> bool:
        return True

    def read(self, size: int) -> pyarrow.Buffer:  # type: ignore[override]
        if self.failure:
            raise self.failure
        if self.has_ended:
            return pyarrow.allocate_buffer(0)
        try:
            return self.read_and_check(size)
        except BaseException as error:
            self.failure = error if isinstance(error, Exception) else MachineError("csvgpu was interrupted")
            self.run.close()
            raise

    def read_and_check(self, size: int) -> pyarrow.Buffer:
        stdout = self.run.stdout
        assert isinstance(stdout, io.BufferedReader)
        # Arrow's pool uses its pages again, where each large `bytes` would fault in new ones.
        room = pyarrow.allocate_buffer(size)
        data = room[: stdout.readinto(room)]
        self.last_bytes = (self.last_bytes + data[-len(END_OF_STREAM) :].to_pybytes())[-len(END_OF_STREAM) :]
        if len(data) < size or (self.last_bytes == END_OF_STREAM and not stdout.peek()):
            self.run.finish()
            self.run.close()
            self.has_ended = True
        return data

    def close(self) -> None:
        self.run.close()
        super().close()


class Reader(pyarrow.ipc.RecordBatchStreamReader):  # type: ignore[misc]
    """Closing it ends the program."""

    def __init__(self, inputs: Inputs, options: Options) -> None:
        self.stream = CheckedStream(Run(IMPORT, inputs, options))
        super().__init__(self.stream)

    def close(self) -> None:
        self.stream.close()
        super().close()
