"""Logs on a disk or a network mount, where the cost is round trips and the cure is many at once."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Iterator, List, Optional, Sequence, Tuple

from ...errors import ToolkitError
from .crew import Crew
from .shapes import Pattern, Shape
from .store import Claim, Outcome
from .walk import TO_PASS, Walk, entries, open_folder

THREADS_PER_PROCESS = 16

# Each claim with what is spared in its folder, and whether this is a dry run.
Order = Tuple[List[Tuple[Claim, Optional[Shape]]], bool]


class Disk:
    def __init__(self, root: str, threads: int) -> None:
        self.name = root
        try:
            self._root = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise ToolkitError(
                f"Cannot open the log folder {root}: {error.strerror}. Check airflow_home, airflow_log_dir and "
                "airflow_user, or set retention_rows_only if this site has no log files."
            ) from None
        self._processes = max(1, threads // THREADS_PER_PROCESS)
        self._pool = ThreadPoolExecutor(threads // self._processes)
        # For the one run with thousands of mapped tasks. Its work never waits for more work, so it cannot deadlock.
        self._wide_pool = ThreadPoolExecutor(min(threads, 32))
        self._parents: set[Pattern] = set()
        self._crew = Crew(self._processes if self._processes > 1 else 0, self._carry_out)

    def names(self, folder: Pattern, most: int) -> list[str] | None:
        try:
            with self._opened(folder) as handle:
                found = entries(handle, most + 1)
        except OSError:
            return None
        return [entry.name for entry in found] if len(found) <= most else None

    def folders(self, folder: Pattern) -> dict[str, float]:
        found = {}
        with suppress(OSError), self._opened(folder) as handle:
            for entry in entries(handle):
                with suppress(FileNotFoundError):
                    if entry.is_dir(follow_symlinks=False):
                        found[entry.name] = os.lstat(entry.name, dir_fd=handle).st_mtime
        return found

    def clear(self, claims: Sequence[Claim], spared: Shape | None, dry_run: bool) -> list[Outcome]:
        work = [(claim, spared and spared.below(claim.folder)) for claim in claims]
        if self._processes == 1 or len(work) <= THREADS_PER_PROCESS:
            outcomes = self._carry_out((work, dry_run))
        else:
            size = -(-len(work) // self._processes)
            orders = [(work[start : start + size], dry_run) for start in range(0, len(work), size)]
            outcomes = [outcome for part in self._pool.map(self._crew.do, orders) for outcome in part]
        if not dry_run:
            self._parents.update(claim.folder[:-1] for claim, outcome in zip(claims, outcomes) if outcome.emptied)
        return outcomes

    def finish(self) -> list[str]:
        """Parents are tried last and once each, as most are not empty."""
        for depth in range(max(map(len, self._parents), default=0), 0, -1):
            level = [folder for folder in self._parents if len(folder) == depth]
            self._parents.update(folder[:-1] for folder, gone in zip(level, self._pool.map(self._prune, level)) if gone)
        return []

    def close(self) -> None:
        self._crew.dismiss()
        self._pool.shutdown()
        self._wide_pool.shutdown()
        os.close(self._root)

    def _prune(self, folder: Pattern) -> bool:
        with suppress(OSError), self._opened(folder[:-1]) as parent:
            # Even a removal that fails locks the parent, so ask first: each subfolder adds a link.
            if os.lstat(folder[-1], dir_fd=parent).st_nlink <= 2:
                os.rmdir(folder[-1], dir_fd=parent)
                return True
        return False

    def _carry_out(self, order: Order) -> list[Outcome]:
        work, dry_run = order
        return list(self._pool.map(lambda each: self._clear(each[0], each[1], dry_run), work))

    def _clear(self, claim: Claim, spared: Shape | None, dry_run: bool) -> Outcome:
        walk = Walk(claim, dry_run, self._wide_pool)
        try:
            with self._opened(claim.folder[:-1]) as parent:
                walk.clear(parent, claim.folder, claim.shape, spared)
        except OSError as error:
            walk.note(error, claim.folder)
        return walk.outcome

    @contextmanager
    def _opened(self, folder: Pattern) -> Iterator[int]:
        handle = self._root
        try:
            for name in folder:
                outer, handle = handle, open_folder(handle, name, TO_PASS)
                if outer != self._root:
                    os.close(outer)
            yield handle
        finally:
            if handle != self._root:
                os.close(handle)
