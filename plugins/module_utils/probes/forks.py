"""Runs each piece of work in a forked child of its own, and stops the ones that take too long or grow too big."""

from __future__ import annotations

import faulthandler
import json
import os
import resource
import select
import signal
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Callable, Iterable, Iterator, NamedTuple

Send = Callable[[Any], None]

_TICK = 0.05
# Time for a stopped child to say what it was doing.
_GRACE = 1.0


class Limits(NamedTuple):
    processes: int
    seconds: float
    memory_mb: int


@dataclass
class Child:
    item: str
    pid: int
    pipe: int
    started: float = field(default_factory=time.monotonic)
    output: bytearray = field(default_factory=bytearray)
    stopped_for: str | None = None  # "timeout" or "memory"
    stopped_at: float = 0.0
    wait_status: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0

    @property
    def messages(self) -> list[Any]:
        messages = []
        for line in self.output.split(b"\n"):
            with suppress(ValueError):  # a line of a stack, or one that the child's end cut short
                messages += [json.loads(line)] if line.startswith(b"{") else []
        return messages

    @property
    def last_stack(self) -> str:
        """What faulthandler wrote when the child crashed or was stopped, innermost frame first."""
        return b"\n".join(line for line in self.output.split(b"\n") if line.startswith(b"  File")).decode()


def in_children(work: Callable[[str, Send], None], items: Iterable[str], limits: Limits) -> Iterator[Child]:
    """Yields each child once it has ended. SIGTERM asks `work` to wind up; SIGKILL follows."""
    waiting = iter(items)
    running: dict[int, Child] = {}
    at_end_of_pipe: set[int] = set()
    try:
        while True:
            while len(running) < limits.processes and (item := next(waiting, None)) is not None:
                child = _start(work, item, limits)
                running[child.pipe] = child
            if not running:
                return
            pause = 0.001 if at_end_of_pipe else _TICK
            for pipe in select.select(list(running.keys() - at_end_of_pipe), [], [], pause)[0]:
                if not _read(running[pipe]):
                    at_end_of_pipe.add(pipe)
            for pipe, child in list(running.items()):
                if _has_ended(child):
                    at_end_of_pipe.discard(pipe)
                    yield running.pop(pipe)
                else:
                    _enforce(child, limits)
    finally:
        for child in running.values():
            _kill_group(child)


def _start(work: Callable[[str, Send], None], item: str, limits: Limits) -> Child:
    reader, writer = os.pipe()
    pid = os.fork()
    if pid:
        os.close(writer)
        os.set_blocking(reader, False)
        return Child(item, pid, reader)
    try:
        # A group of its own, so that whatever the work starts ends with it.
        os.setsid()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with open(os.devnull, "r+b") as nowhere:
            for descriptor in (0, 1, 2):
                os.dup2(nowhere.fileno(), descriptor)
        faulthandler.enable(writer, all_threads=False)
        faulthandler.register(signal.SIGTERM, writer, all_threads=False, chain=True)
        # Ends the child even if its parent has been killed.
        faulthandler.dump_traceback_later(limits.seconds + 5 * _GRACE, file=2, exit=True)
        own_pid = os.getpid()
        channel = open(writer, "w")  # noqa: SIM115

        def send(message: Any) -> None:
            if os.getpid() == own_pid:
                channel.write(f"\n{json.dumps(message)}\n")
                channel.flush()

        work(item, send)
        os._exit(0)
    finally:
        os._exit(1)


def _read(child: Child) -> bool:
    """False at the end of the pipe."""
    with suppress(BlockingIOError):
        while chunk := os.read(child.pipe, 1 << 16):
            child.output += chunk
        return False
    return True


def _has_ended(child: Child) -> bool:
    pid, child.wait_status, usage = os.wait4(child.pid, os.WNOHANG)
    if pid:
        child.seconds, child.cpu_seconds = time.monotonic() - child.started, usage.ru_utime + usage.ru_stime
        _kill_group(child)
        _read(child)
        os.close(child.pipe)
    return bool(pid)


def _enforce(child: Child, limits: Limits) -> None:
    now = time.monotonic()
    if child.stopped_for:
        if now - child.stopped_at > (_GRACE if child.stopped_for == "timeout" else _TICK):
            _kill_group(child)
        return
    if now - child.started > limits.seconds:
        child.stopped_for = "timeout"
    elif _resident_mb(child.pid) - _resident_mb(os.getpid()) > limits.memory_mb:
        child.stopped_for = "memory"
    if child.stopped_for:
        child.stopped_at = now
        os.kill(child.pid, signal.SIGTERM)


def _resident_mb(pid: int) -> float:
    # An address-space rlimit would break numpy and JVMs, which reserve far more than they touch.
    with suppress(OSError), open(f"/proc/{pid}/statm", "rb") as statm:
        return int(statm.read().split()[1]) * resource.getpagesize() / 2**20
    return 0.0


def _kill_group(child: Child) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
