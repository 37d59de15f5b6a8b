"""The archive on disk: one gzip file of JSON lines for each transaction. docs/archive.md defines the format."""

from __future__ import annotations

import gzip
import json
import os
import secrets
import zlib
from contextlib import contextmanager
from datetime import datetime, timezone
from itertools import islice
from pathlib import Path
from typing import IO, Iterator, NamedTuple, Sequence

from ...drafts import write_whole
from ...errors import Refusal, ToolkitError
from ...process import Json
from ..cascade import Step
from ..context import Context

FORMAT, VERSION = "airflow_ops.toolkit/archive", 1


class Section(NamedTuple):
    header: Json
    rows: list[str]

    @classmethod
    def of(cls, step: Step, columns: Sequence[str], rows: list[str]) -> Section:
        header: Json = {
            "table": step.table.name,
            "action": "unlink" if step.unlinks else "delete",
            "columns": list(columns),
            "types": [step.table.types[column] for column in columns],
            "rows": len(rows),
        }
        if step.path:
            key = step.path[-1]
            header["parent"] = {"table": key.parent.name, "columns": key.parent_columns, "by": key.columns}
        return cls(header, rows)


class Archive:
    def __init__(self, folder: str, database: str) -> None:
        if not os.path.isabs(folder):
            raise ToolkitError(f"retention_archive_dir must be an absolute path, not {folder!r}.")
        self.folder, self._database = Path(folder), database

    @classmethod
    def for_writing(cls, context: Context) -> Archive | None:
        if not context.request.get("archive_dir"):
            return None
        archive = cls(context.request["archive_dir"], context.db.dialect.name)
        existing = next(path for path in (archive.folder, *archive.folder.parents) if os.path.lexists(path))
        if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
            raise Refusal(f"Cannot archive to {archive.folder}: {existing} is not a folder that this user can write.")
        return archive

    def write(self, sections: Sequence[Section]) -> None:
        """Returns once the rows would survive a power cut."""
        now = datetime.now(timezone.utc)
        header = {"format": FORMAT, "version": VERSION, "database": self._database, "archived_at": now.isoformat()}
        lines = [json.dumps({**header, "sections": [section.header for section in sections]})]
        for section in sections:
            lines += [
                json.dumps({"table": section.header["table"], "columns": section.header["columns"]}),
                *section.rows,
            ]
        packer = zlib.compressobj(level=1, wbits=31)
        content = packer.compress("\n".join([*lines, ""]).encode()) + packer.flush()
        path = self.folder / f"{now:%Y-%m-%d}" / f"{now:%H%M%S.%f}-{secrets.token_hex(3)}.jsonl.gz"
        try:
            _make_private_folder(path.parent)
            write_whole(path, content)
            _sync(path.parent)
        except OSError as error:
            raise ToolkitError(
                f"Cannot archive to {self.folder}: {error.strerror}. Nothing more was deleted."
            ) from None

    def files(self) -> list[str]:
        """Newest first: what rows refer to is deleted after them, so it must come back before them."""
        if self.folder.exists():
            os.listdir(self.folder)  # a glob would take an unreadable folder for an empty one
        paths = (*self.folder.glob("*.jsonl.gz"), *self.folder.glob("[0-9][0-9][0-9][0-9]-*/*.jsonl.gz"))
        return sorted((str(path.relative_to(self.folder)) for path in paths), reverse=True)

    def headers(self, name: str) -> list[Json]:
        with self._opened(name) as (headers, _):
            return headers

    def read(self, name: str) -> list[Section]:
        with self._opened(name) as (headers, file):
            sections = [Section(header, list(islice(file, 1, header["rows"] + 1))) for header in headers]
            if file.read() or any(len(section.rows) != section.header["rows"] for section in sections):
                raise ValueError("it does not hold the rows that it announces")
            return sections

    @contextmanager
    def _opened(self, name: str) -> Iterator[tuple[list[Json], IO[str]]]:
        path = self.folder / name
        try:
            with gzip.open(path, "rt", encoding="utf-8", newline="\n") as file:
                header = json.loads(file.readline())
                if not isinstance(header, dict) or header.get("format") != FORMAT:
                    raise ValueError("it is not an archive of this collection")
                if header["version"] > VERSION:
                    raise ValueError(f"its format {header['version']} needs a newer release of this collection")
                if header["database"] != self._database:
                    raise ValueError(f"it comes from {header['database']}, and this database is {self._database}")
                yield header["sections"], file
        except (OSError, EOFError, ValueError, zlib.error) as error:
            raise ToolkitError(f"Cannot restore {path}: {error}.") from None


def _make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
