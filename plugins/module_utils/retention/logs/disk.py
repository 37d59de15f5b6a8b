"""Logs on a disk or a network mount.

Every step is relative to an open folder and follows no link, so no name can lead out of the log folder, even if it
is swapped for a link while we work.
"""

from __future__ import annotations

import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Iterator, Sequence

from ...errors import ToolkitError
from .shapes import Pattern, Shape
from .store import Claim, Obstacle, Outcome

_TO_LIST = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# A handle that only names the folder costs no round trip.
_TO_PASS = _TO_LIST | getattr(os, "O_PATH", 0)
_ABSENT = (errno.ENOENT, errno.ENAMETOOLONG, errno.ESTALE)
_MANY_FOLDERS = 64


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
        self._pool = ThreadPoolExecutor(threads)
        # For the one run with thousands of mapped tasks. Its work never waits for more work, so it cannot deadlock.
        self._wide_pool = ThreadPoolExecutor(min(threads, 32))
        self._parents: set[Pattern] = set()

    def exists(self, folder: Pattern) -> bool:
        try:
            with self._opened(folder):
                return True
        except OSError as error:
            return error.errno not in _ABSENT

    def folders(self, folder: Pattern) -> dict[str, float]:
        found = {}
        with suppress(OSError), self._opened(folder) as handle:
            for entry in _entries(handle):
                with suppress(FileNotFoundError):
                    if entry.is_dir(follow_symlinks=False):
                        found[entry.name] = os.lstat(entry.name, dir_fd=handle).st_mtime
        return found

    def clear(self, claims: Sequence[Claim], spared: Shape | None, dry_run: bool) -> list[Outcome]:
        return list(self._pool.map(lambda claim: self._clear(claim, spared, dry_run), claims))

    def finish(self) -> list[str]:
        """Parents are tried last and once each, as most are not empty and each try is a write."""
        for depth in range(max(map(len, self._parents), default=0), 0, -1):
            level = [folder for folder in self._parents if len(folder) == depth]
            self._parents.update(folder[:-1] for folder, gone in zip(level, self._pool.map(self._prune, level)) if gone)
        self._pool.shutdown()
        self._wide_pool.shutdown()
        os.close(self._root)
        return []

    def _prune(self, folder: Pattern) -> bool:
        with suppress(OSError), self._opened(folder[:-1]) as parent:
            os.rmdir(folder[-1], dir_fd=parent)
            return True
        return False

    def _clear(self, claim: Claim, spared: Shape | None, dry_run: bool) -> Outcome:
        walk = _Walk(claim, dry_run, self._wide_pool)
        try:
            with self._opened(claim.folder[:-1]) as parent:
                gone = walk.clear(parent, claim.folder, claim.shape, spared and spared.below(claim.folder))
        except OSError as error:
            gone = walk.note(error, claim.folder)
        if walk.outcome.emptied and gone and not dry_run:
            self._parents.add(claim.folder[:-1])
        return walk.outcome

    @contextmanager
    def _opened(self, folder: Pattern) -> Iterator[int]:
        handle = self._root
        try:
            for name in folder:
                outer, handle = handle, _open(handle, name, _TO_PASS)
                if outer != self._root:
                    os.close(outer)
            yield handle
        finally:
            if handle != self._root:
                os.close(handle)


def _open(parent: int, name: str, flags: int) -> int:
    try:
        return os.open(name, flags, dir_fd=parent)
    except OSError as error:
        if error.errno not in (errno.ENOTDIR, errno.ELOOP):
            raise
        if stat.S_ISLNK(os.lstat(name, dir_fd=parent).st_mode):
            raise OSError(errno.ELOOP, f"{name} is a symbolic link, which is never followed") from None
        raise FileNotFoundError(errno.ENOENT, "Not a folder") from None


def _entries(handle: int) -> list[os.DirEntry[str]]:
    readable = os.open(".", _TO_LIST, dir_fd=handle)
    try:
        with os.scandir(readable) as listing:
            entries = list(listing)
        for entry in entries:
            entry.is_dir(follow_symlinks=False)  # remembered, and may need the handle
        return entries
    finally:
        os.close(readable)


class _Walk:
    def __init__(self, claim: Claim, dry_run: bool, pool: ThreadPoolExecutor | None) -> None:
        self._claim, self._dry_run, self._pool = claim, dry_run, pool
        self._may_guess = claim.vouched and not dry_run
        self.outcome = Outcome()

    def note(self, error: OSError, path: Pattern) -> bool:
        """Whether the path is gone after all: another host may have been first."""
        if error.errno not in _ABSENT:
            self.outcome.obstacles.append(Obstacle(path, error.strerror))
        return error.errno in _ABSENT

    def clear(self, parent: int, path: Pattern, shape: Shape, spared: Shape | None) -> bool:
        """Empties and removes the folder at the end of the path. Returns whether it is gone."""
        try:
            handle = _open(parent, path[-1] if path else ".", _TO_PASS)
        except OSError as error:
            return self.note(error, path)
        removable = bool(path) and not spared
        try:
            if self._may_guess and shape.usual_file and removable:
                try:
                    os.unlink(shape.usual_file, dir_fd=handle)
                    self.outcome.files += 1
                    return self._remove_folder(parent, path)
                except OSError:
                    pass  # the listing will tell
            return self._empty(handle, path, shape, spared) and removable and self._remove_folder(parent, path)
        except OSError as error:
            return error.errno not in (errno.ENOTEMPTY, errno.EEXIST) and self.note(error, path)
        finally:
            os.close(handle)

    def _empty(self, handle: int, path: Pattern, shape: Shape, spared: Shape | None) -> bool:
        empty = True
        folders = []
        for entry in _entries(handle):
            name, is_folder = entry.name, entry.is_dir(follow_symlinks=False)
            if not is_folder and shape.owns(name):
                empty &= not (spared and spared.owns(name)) and self._remove_file(handle, (*path, name))
            elif (is_folder or entry.is_symlink()) and (inside := shape.enter(name)):
                folders.append(((*path, name), inside, spared and spared.enter(name)))
            else:
                empty = False
        if self._pool and len(folders) > _MANY_FOLDERS:
            walks = [_Walk(self._claim, self._dry_run, None) for _ in folders]
            gone = list(self._pool.map(lambda walk, folder: walk.clear(handle, *folder), walks, folders))
            for walk in walks:
                self.outcome.files += walk.outcome.files
                self.outcome.emptied |= walk.outcome.emptied
                self.outcome.obstacles += walk.outcome.obstacles
        else:
            gone = [self.clear(handle, *folder) for folder in folders]
        return empty and all(gone)

    def _remove_file(self, folder: int, path: Pattern) -> bool:
        try:
            if os.lstat(path[-1], dir_fd=folder).st_mtime > self._claim.not_after:
                self.outcome.obstacles.append(Obstacle(path, None))
                return False
            if self._dry_run:
                _require_writable(folder)
            else:
                os.unlink(path[-1], dir_fd=folder)
        except OSError as error:
            return self.note(error, path)
        self.outcome.files += 1
        return True

    def _remove_folder(self, parent: int, path: Pattern) -> bool:
        if self._dry_run:
            _require_writable(parent)
        else:
            os.rmdir(path[-1], dir_fd=parent)
        self.outcome.emptied = True
        return True


def _require_writable(folder: int) -> None:
    if not os.access(".", os.W_OK, dir_fd=folder):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
