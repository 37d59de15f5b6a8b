"""Empties one folder of what a shape owns.

Every step is relative to an open folder and follows no link, so no name can lead out of the log folder, even if it
is swapped for a link while we work.
"""

from __future__ import annotations

import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from .shapes import Pattern, Shape
from .store import Claim, Obstacle, Outcome

_TO_LIST = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# A handle that only names the folder costs no round trip.
TO_PASS = _TO_LIST | getattr(os, "O_PATH", 0)
_ABSENT = (errno.ENOENT, errno.ENAMETOOLONG, errno.ESTALE)
_MANY_FOLDERS, _FOLDERS_A_TURN = 64, 16


def open_folder(parent: int, name: str, flags: int) -> int:
    try:
        return os.open(name, flags, dir_fd=parent)
    except OSError as error:
        if error.errno not in (errno.ENOTDIR, errno.ELOOP):
            raise
        if stat.S_ISLNK(os.lstat(name, dir_fd=parent).st_mode):
            raise OSError(errno.ELOOP, f"{name} is a symbolic link, which is never followed") from None
        raise FileNotFoundError(errno.ENOENT, "Not a folder") from None


def entries(handle: int, most: int | None = None) -> list[os.DirEntry[str]]:
    readable = os.open(".", _TO_LIST, dir_fd=handle)
    try:
        with os.scandir(readable) as listing:
            found = list(islice(listing, most))
        for entry in found:
            entry.is_dir(follow_symlinks=False)  # remembered, and may need the handle
        return found
    finally:
        os.close(readable)


class Walk:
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
            handle = open_folder(parent, path[-1] if path else ".", TO_PASS)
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
        for entry in entries(handle):
            name, is_folder = entry.name, entry.is_dir(follow_symlinks=False)
            if not is_folder and shape.owns(name):
                empty &= not (spared and spared.owns(name)) and self._remove_file(handle, (*path, name))
            elif (is_folder or entry.is_symlink()) and (inside := shape.enter(name)):
                folders.append(((*path, name), inside, spared and spared.enter(name)))
            else:
                empty = False
        if not self._pool or len(folders) <= _MANY_FOLDERS:
            gone = [self.clear(handle, *folder) for folder in folders]
            return empty and all(gone)
        # Removals in one folder go one at a time, so it takes turns with other wide folders at the shared pool.
        for start in range(0, len(folders), _FOLDERS_A_TURN):
            turn = folders[start : start + _FOLDERS_A_TURN]
            walks = [Walk(self._claim, self._dry_run, None) for _ in turn]
            gone = list(self._pool.map(lambda walk, folder: walk.clear(handle, *folder), walks, turn))
            empty &= all(gone)
            for walk in walks:
                self.outcome.files += walk.outcome.files
                self.outcome.emptied |= walk.outcome.emptied
                self.outcome.obstacles += walk.outcome.obstacles
        return empty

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
