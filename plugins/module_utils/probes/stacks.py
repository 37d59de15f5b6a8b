"""Finds the user's own lines in a running stack."""

from __future__ import annotations

import os
import sys
import threading
from functools import lru_cache
from types import FrameType
from typing import NamedTuple, Tuple

from .failures import relative_to

# File and line, from the DAG file inwards.
Chain = Tuple[Tuple[str, int], ...]

_OWN_CODE = __name__.rpartition(".")[0]


class Stack(NamedTuple):
    chain: Chain
    # What the last of the user's lines called, outermost first.
    library_frames: list[FrameType]

    @property
    def importing(self) -> str | None:
        """The module, if the user's line is an import that is still loading."""
        for frame in self.library_frames:
            if name := module_being_loaded(frame):
                return name
            if not module_of(frame).startswith(("importlib", "_frozen_importlib")):
                break
        return None

    @property
    def callee(self) -> str | None:
        if not self.library_frames:
            return None
        frame = self.library_frames[0]
        code = frame.f_code
        if module_of(frame).startswith(("importlib", "_frozen_importlib")):
            return f"import {self.importing}" if self.importing else None
        is_method = code.co_varnames[:1] == ("self",) and "self" in frame.f_locals
        owner = type(frame.f_locals["self"]).__name__ if is_method else module_of(frame)
        return owner if code.co_name in ("__init__", "apply_defaults") else f"{owner}.{code.co_name}"


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def module_being_loaded(frame: FrameType) -> str | None:
    return frame.f_locals.get("name") if frame.f_code.co_name == "_find_and_load" else None


class UserCode:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._main_thread = threading.get_ident()
        self.name = lru_cache(maxsize=None)(self._name)

    def _name(self, path: str) -> str | None:
        """None for a library, even if its virtual environment is inside the DAG folder."""
        name = relative_to(self._folder, path)
        return None if name is None or f"site-packages{os.sep}" in name else name

    def modules(self) -> dict[str, str]:
        """The user's modules that are loaded, and their files."""
        # Not getattr, which would wake lazy modules.
        spaces = ((name, _namespace(module)) for name, module in list(sys.modules.items()))
        files = ((name, self.name(str(space.get("__file__")))) for name, space in spaces)
        return {name: file for name, file in files if file}

    def main_stack(self) -> Stack:
        return self._stack(sys._current_frames()[self._main_thread])

    def current_stack(self) -> Stack:
        """A pool's thread may hold none of the user's lines; then the line that waits for it is the cause."""
        own = self._stack(sys._getframe())
        return own if own.chain or threading.get_ident() == self._main_thread else self.main_stack()

    def _stack(self, frame: FrameType | None) -> Stack:
        chain: list[tuple[str, int]] = []
        below: list[FrameType] = []
        while frame:
            if name := self.name(frame.f_code.co_filename):
                place = (name, frame.f_lineno or frame.f_code.co_firstlineno)
                if place not in chain:  # recursion, or a comprehension
                    chain.append(place)
            elif not chain and not module_of(frame).startswith(_OWN_CODE):
                below.append(frame)
            frame = frame.f_back
        return Stack(tuple(reversed(chain)), below[::-1] if chain else [])


def _namespace(module: object) -> dict[str, object]:
    try:
        namespace: dict[str, object] = object.__getattribute__(module, "__dict__")
    except AttributeError:
        return {}
    return namespace
