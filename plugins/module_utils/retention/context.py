"""What every retention job starts from: the open database, its schema, the policy and the selection."""

from __future__ import annotations

from contextlib import closing, contextmanager
from datetime import datetime, timezone
from functools import cached_property
from typing import Iterator

from ..errors import ToolkitError
from ..install.install import Install
from ..metadata.database import Database
from ..metadata.schema import Schema
from ..process import Json
from .policy import Policy
from .runs import RunSql
from .selection import Selection, select


class Context:
    def __init__(self, install: Install, request: Json, db: Database) -> None:
        self.install, self.request, self.db = install, request, db
        self.dry_run = bool(request.get("check_mode"))
        self.schema = Schema(db, install.database_schema)
        self.sql = RunSql(db, self.schema)
        self._given: Json | None = request.get("selection") or (request.get("resume") or {}).get("selection")
        # The earlier of two clocks, so that one wrong clock cannot expire everything.
        now = min(datetime.now(timezone.utc), self.schema.now)
        self.policy = Policy(request, datetime.fromisoformat(self._given["now"]) if self._given else now)
        if self._given and self._given["database"] != self.schema.identity:
            raise ToolkitError("The selection was made on another database, or the server has restarted since.")
        if self._given and self._given["policy"] != self.policy.digest:
            raise ToolkitError("The selection was made with other days, before or rules than this task has.")

    @cached_property
    def selection(self) -> Selection:
        return Selection.unpack(self._given) if self._given else select(self.db, self.schema, self.policy)

    def selection_to_carry(self) -> Json:
        """What the next slice needs in order to work on the same runs."""
        return {} if self.request.get("selection") else {"selection": self.selection.pack()}


@contextmanager
def opened(install: Install, request: Json) -> Iterator[Context]:
    # A bad value is named even if the database is down.
    Policy(request, datetime.now(timezone.utc))
    with closing(Database(install)) as db:
        yield Context(install, request, db)
