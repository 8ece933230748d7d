"""Times whole processes."""

import argparse
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Timing:
    seconds: list[float]
    stdout: bytes

    def __str__(self) -> str:
        return f"{statistics.median(self.seconds):.2f} s ({min(self.seconds):.2f} to {max(self.seconds):.2f})"


def timed(command: list[str], runs: int, out: Path, status: int = 0, limit: float | None = None) -> Timing:
    """Whole-process wall time. Raises if the command ends with another status."""
    timing = Timing([], b"")
    for _ in range(runs):
        shutil.rmtree(out, ignore_errors=True)
        out.unlink(missing_ok=True)
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, check=False, timeout=limit)
        timing.seconds.append(time.perf_counter() - start)
        if done.returncode != status:
            raise RuntimeError(done.stderr.decode(errors="replace").strip()[-200:].replace("\n", " "))
        timing.stdout = done.stdout
    return timing


def peer_timed(command: list[str], out: Path, options: argparse.Namespace) -> Timing | str:
    """Or why there is no time."""
    try:
        return timed(command, options.peer_runs, out, limit=options.peer_limit)
    except subprocess.TimeoutExpired:
        return f"stopped after {options.peer_limit:g} s"
    except RuntimeError as error:
        return f"failed: {error}"
