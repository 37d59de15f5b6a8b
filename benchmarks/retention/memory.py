"""Watches what a playbook's modules take on the host."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_START_OF_A_MODULE = b"/bin/sh\0-c"


def _megabytes(pid: int, on_host: bool = False) -> float:
    """Of the modules among the process's descendants, and of all below them. A shared page counts once."""
    total = 0.0
    with suppress(OSError, IndexError):
        on_host = on_host or Path(f"/proc/{pid}/cmdline").read_bytes().startswith(_START_OF_A_MODULE)
        if on_host:
            total += int(re.findall(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[0]) / 1000
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(_megabytes(int(child), on_host) for child in children.read_text().split())
    return total


@contextmanager
def host_memory() -> Iterator[list[float]]:
    """Afterwards the result holds a sample, in megabytes, for each second."""
    samples, done = [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(1):
            samples.append(_megabytes(os.getpid()))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()
