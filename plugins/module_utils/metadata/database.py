"""One connection to the metadata database."""

from __future__ import annotations

from contextlib import closing, contextmanager, suppress
from datetime import datetime, timezone
from typing import Any, Iterator, Sequence

from ..errors import ToolkitError
from ..install.install import Install
from .connection import connect, first_line
from .dialects import DIALECTS
from .sql import separate

# Tells whoever watches the server where a statement comes from.
_SIGNATURE = "/* airflow_ops.toolkit */ "


class DatabaseError(ToolkitError):
    pass


class ConnectionLost(ToolkitError):
    pass


def as_utc(value: Any) -> datetime:
    """Airflow stores UTC wherever a column has no zone."""
    moment = value if isinstance(value, datetime) else datetime.fromisoformat(value)
    return moment.astimezone(timezone.utc) if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


class Database:
    def __init__(self, install: Install) -> None:
        self._install = install
        kind, self._connection = connect(install)
        self.dialect = DIALECTS[kind]
        self._in_transaction = False
        for statement in self.dialect.on_connect:
            self.execute(statement)

    def another(self) -> Database:
        return Database(self._install)

    def close(self) -> None:
        with suppress(self._connection.Error):
            self._connection.close()

    @contextmanager
    def transaction(self, begin: str) -> Iterator[None]:
        self._in_transaction = True
        try:
            self.execute(begin)
            yield
            self.execute("COMMIT")
        except BaseException:
            with suppress(ToolkitError):
                self.execute("ROLLBACK")
            raise
        finally:
            self._in_transaction = False

    def execute(self, statement: str) -> int:
        """The number of rows that the statement changed."""
        with self._cursor(*separate(statement, self.dialect.placeholder)) as cursor:
            return int(cursor.rowcount)

    def insert(self, head: str, rows: Sequence[Sequence[Any]]) -> None:
        """`head` is an INSERT up to its VALUES."""
        mark = self.dialect.placeholder
        head = head.replace("%", "%%") if mark == "%s" else head
        row = f"({','.join([mark] * len(rows[0]))})"
        with self._cursor(f"{head} VALUES {','.join([row] * len(rows))}", [value for row in rows for value in row]):
            pass

    def stream(self, statement: str) -> Iterator[Any]:
        with self._reading(), self._cursor(*separate(statement, self.dialect.placeholder)) as cursor:
            while rows := cursor.fetchmany(5000):
                yield from rows

    def rows(self, statement: str) -> list[Any]:
        return list(self.stream(statement))

    def column(self, statement: str) -> list[Any]:
        return [row[0] for row in self.stream(statement)]

    def value(self, statement: str) -> Any:
        return next(iter(self.column(statement)), None)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        if self._in_transaction or not self.dialect.begin_read:
            yield
        else:
            with self.transaction(self.dialect.begin_read):
                yield

    @contextmanager
    def _cursor(self, statement: str, values: list[Any]) -> Iterator[Any]:
        try:
            with closing(self._connection.cursor()) as cursor:
                cursor.execute(_SIGNATURE + statement, *([values] if values else []))
                yield cursor
        except self._connection.Error as error:
            if getattr(self._connection, "closed", False) or not getattr(self._connection, "open", True):
                raise ConnectionLost(f"The connection to the database was lost: {first_line(error)}") from None
            raise DatabaseError(f"The database said: {first_line(error)}") from None
