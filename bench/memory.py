"""Measures a process's peak memory."""

import subprocess
import threading
import time
from pathlib import Path


def peak_memory(command: list[str]) -> str:
    """From a run of its own: anonymous memory, which includes what is pinned, and the GPU's, context and all."""
    gpu = [0]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:

        def watch_gpu() -> None:
            query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--id=0"]
            while process.poll() is None:
                gpu.append(int(subprocess.check_output(query)))

        watcher = threading.Thread(target=watch_gpu if Path("/dev/nvidiactl").exists() else None)
        watcher.start()
        host = 0
        while process.poll() is None:
            try:
                lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            except OSError:
                break
            host = max(host, sum(int(line.split()[1]) for line in lines if line.startswith(("RssAnon", "RssShmem"))))
            time.sleep(0.005)
        watcher.join()
    return f"host {host // 1024} MiB, GPU {max(gpu)} MiB"
