"""A few forked processes that each run one function on request.

With 128 threads in one interpreter, handing its lock around costs more than the file calls do. The standard pools
would leave their processes behind, with our locks, if we were killed; these end when their pipe does.
"""

from __future__ import annotations

import multiprocessing
import queue
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Callable, Generic, TypeVar

from ...errors import ToolkitError

Order = TypeVar("Order")
Result = TypeVar("Result")


class Crew(Generic[Order, Result]):
    def __init__(self, size: int, work: Callable[[Order], Result]) -> None:
        """Make it before any thread is started."""
        self._pipes: list[Connection] = []
        self._idle: queue.SimpleQueue[Connection] = queue.SimpleQueue()
        self._processes = []
        for _ in range(size):
            ours, theirs = multiprocessing.Pipe()
            self._pipes.append(ours)
            self._idle.put(ours)
            self._processes.append(multiprocessing.get_context("fork").Process(target=self._serve, args=(theirs, work)))
            self._processes[-1].start()
            theirs.close()

    def do(self, order: Order) -> Result:
        pipe = self._idle.get()
        try:
            pipe.send(order)
            result: Result = pipe.recv()
            return result
        except (EOFError, OSError):
            raise ToolkitError("A process that was removing logs has died.") from None
        finally:
            self._idle.put(pipe)

    def dismiss(self) -> None:
        for pipe in self._pipes:
            pipe.close()
        for process in self._processes:
            process.kill()  # it is idle, but would not see its pipe end if a later fork holds a copy
            process.join()

    def _serve(self, pipe: Connection, work: Callable[[Order], Result]) -> None:
        for inherited in self._pipes:
            inherited.close()
        with suppress(EOFError, OSError):
            while True:
                pipe.send(work(pipe.recv()))
