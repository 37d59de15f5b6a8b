"""Notes each call that leaves the process, as it starts, so that one that fails or hangs is known too."""

from __future__ import annotations

import functools
import importlib.util
import inspect
import io
import os
import socket
import ssl
import sys
import threading
from contextlib import suppress
from importlib.machinery import ModuleSpec
from typing import Any, Callable

from . import targets
from .stacks import Chain, UserCode, module_of


class CallWatcher:
    """Changes the process for good, so it belongs in a child."""

    def __init__(self, code: UserCode, note: Callable[[Any], None]) -> None:
        self._code, self._note = code, note
        self._seen: set[tuple[str, str, Chain]] = set()
        self._inside = threading.local()
        self._looked_up: dict[Chain, str] = {}
        self._peers: dict[int, tuple[str, str]] = {}
        self._events: dict[str, Callable[..., None]] = {
            "socket.getaddrinfo": self._lookup,
            "socket.gethostbyname": self._lookup,
            "socket.gethostbyaddr": self._lookup,
            "socket.connect": self._connect,
            "socket.sendto": self._connect,
            "sqlite3.connect": self._sqlite,
            "subprocess.Popen": lambda _, command, *__: self._record("subprocess", targets.program, command),
            "os.posix_spawn": lambda _, command, *__: self._record("subprocess", targets.program, command),
            "os.exec": lambda _, command, *__: self._record("subprocess", targets.program, command),
            "os.system": lambda command: self._record("subprocess", targets.program, command),
            "os.fork": lambda: self._record("subprocess", str, "fork"),
        }
        self._waiting = {name for name in targets.WATCHED if name not in sys.modules}
        for name in targets.WATCHED.keys() - self._waiting:
            self._watch_module(name)
        sys.meta_path.insert(0, self)
        for owner, method in ((socket.socket, "send"), (socket.socket, "sendall"), (ssl.SSLSocket, "send")):
            setattr(owner, method, self._sending(getattr(owner, method)))
        self._watch_statements()
        sys.stdout = sys.stderr = _Output(self._printed)
        events = self._events
        sys.addaudithook(lambda event, arguments: events[event](*arguments) if event in events else None)

    def _record(self, kind: str, describe: Callable[..., Any], *arguments: Any) -> None:
        # What Variable.get does to find its value is part of that call.
        if getattr(self._inside, "call", None):
            return
        stack = self._code.current_stack()
        if not stack.chain:
            return
        target = "unknown"
        with suppress(Exception):  # the call itself should get to complain about its arguments
            target = str(describe(*arguments) or target)[:200]
        if (kind, target, stack.chain) not in self._seen:
            self._seen.add((kind, target, stack.chain))
            self._note({"kind": kind, "target": target, "chain": stack.chain, "via": stack.callee})

    def _lookup(self, host: Any, port: Any = None, *_: Any) -> None:
        if host:
            self._record("network", targets.address, host, port)
            with suppress(TypeError):
                self._looked_up[self._code.current_stack().chain] = targets.address(host, port)

    def _connect(self, connection: socket.socket, peer: Any) -> None:
        """Named as it was looked up, not by the address that came back."""
        by_address = targets.address(*peer[:2]) if isinstance(peer, tuple) else str(peer)
        target = self._looked_up.get(self._code.current_stack().chain, by_address)
        self._peers[connection.fileno()] = getattr(self._inside, "call", None) or ("network", target)
        self._record("network", str, target)

    def _sending(self, send: Callable[..., Any]) -> Callable[..., Any]:
        """A kept-alive connection serves later lines with no new connect."""

        def watched(connection: socket.socket, *arguments: Any, **options: Any) -> Any:
            kind, target = self._peers.get(connection.fileno(), (None, None))
            if kind in ("network", "database") and connection.family != socket.AF_UNIX:
                self._record(kind, str, target)
            return send(connection, *arguments, **options)

        return watched

    def _sqlite(self, path: Any) -> None:
        if path and ":memory:" not in str(path):
            self._record("database", os.fsdecode, path)

    def _watch_statements(self) -> None:
        from sqlalchemy import event
        from sqlalchemy.engine import Engine

        def before_statement(connection: Any, *_: Any) -> None:
            url = connection.engine.url
            if url.get_backend_name() == "sqlite":
                self._sqlite(url.database)
            else:
                self._record("database", targets.database, url.translate_connect_args())

        event.listen(Engine, "before_cursor_execute", before_statement)

    def _printed(self, caller: str) -> None:
        if not caller.startswith(("logging", "warnings", "structlog", "airflow")):
            self._record("print", str, "output")

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        """An import hook: a driver is wrapped when the file imports it, so that the file still pays for it."""
        if name not in self._waiting:
            return None
        self._waiting.remove(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._waiting.add(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_watch(module: Any) -> None:
                execute(module)
                if module.__name__ == name:
                    self._watch_module(name)

            spec.loader.exec_module = execute_and_watch  # type: ignore[method-assign]
        return spec

    def _watch_module(self, name: str) -> None:
        for watched in targets.WATCHED[name]:
            *path, attribute = watched.attribute.split(".")
            with suppress(AttributeError):  # not in this release
                owner = functools.reduce(getattr, path, sys.modules[name])
                found = inspect.getattr_static(owner, attribute)
                if isinstance(found, (classmethod, staticmethod)):
                    setattr(owner, attribute, type(found)(self._watching(found.__func__, watched)))
                else:
                    setattr(owner, attribute, self._watching(found, watched))

    def _watching(self, function: Callable[..., Any], watched: targets.Watched) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapper(*arguments: Any, **options: Any) -> Any:
            target = None
            with suppress(Exception):
                target = watched.target(*arguments, **options)
            self._record(watched.kind, str, target or "unknown")
            outer = getattr(self._inside, "call", None)
            self._inside.call = outer or (watched.kind, target)
            try:
                return function(*arguments, **options)
            finally:
                self._inside.call = outer

        return wrapper


class _Output(io.TextIOWrapper):
    """Tells who wrote, and drops the text, which may hold anything."""

    def __init__(self, printed: Callable[[str], None]) -> None:
        super().__init__(open(os.devnull, "wb"), encoding="utf-8")  # noqa: SIM115
        self._printed = printed

    def write(self, text: str) -> int:
        self._printed(module_of(sys._getframe(1)))
        return len(text)
