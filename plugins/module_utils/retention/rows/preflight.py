"""What would stop the row pass, found out before the first log goes."""

from __future__ import annotations

import os

from ...errors import Refusal
from ...metadata.database import DatabaseError
from ...metadata.sql import bind
from ...words import some
from ..cascade import Step, walk
from ..context import Context
from .eraser import SKIP_TRIGGERS
from .history import histories

_BIG_ENOUGH_TO_INDEX = 10_000


def check_rows_can_go(context: Context) -> None:
    steps = walk(context.schema, "dag_run")
    for history in histories(context):
        steps += walk(context.schema, history.table.name, history.users)
    if context.db.dialect.name == "postgresql":
        _require_privileges(context, steps)
    _require_writable(context)
    if context.request.get("skip_fk_triggers"):
        _require_no_other_triggers(context, steps)


def missing_indexes(context: Context) -> list[str]:
    """PostgreSQL scans the whole child table for each deleted parent row when their foreign key has no index."""
    if context.db.dialect.name != "postgresql" or context.request.get("skip_fk_triggers"):
        return []
    parents = {step.table.sql for step in walk(context.schema, "dag_run") if not step.unlinks}
    return [
        f"A foreign key with no index slows deleting. The cure: CREATE INDEX CONCURRENTLY ON {table} ({column})"
        for table, column in context.db.stream(
            f"""SELECT k.conrelid::regclass::text, quote_ident(a.attname) FROM pg_constraint k
                JOIN pg_class c ON c.oid = k.conrelid
                JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.conkey[1]
                WHERE k.contype = 'f' AND c.reltuples > {_BIG_ENOUGH_TO_INDEX}
                  AND k.confrelid IN ({_relations(parents)})
                  AND NOT EXISTS (SELECT 1 FROM pg_index i WHERE i.indrelid = c.oid AND i.indkey[0] = ANY (k.conkey))"""
        )
    ]


def _relations(tables: set[str]) -> str:
    return ", ".join(f"{bind(table)}::regclass" for table in sorted(tables))


def _require_privileges(context: Context, steps: list[Step]) -> None:
    needed = {(step.table, "SELECT") for step in steps}
    needed |= {(step.table, "UPDATE" if step.unlinks else "DELETE") for step in steps}
    # Locking a row takes UPDATE.
    needed |= {(step.table, "UPDATE") for step in steps if step.has_children}
    ordered = sorted(needed, key=lambda need: (need[0].name, need[1]))
    questions = ", ".join(f"has_table_privilege({bind(table.sql)}, '{right}')" for table, right in ordered)
    answers = context.db.rows(f"SELECT {questions}")[0]
    lacking = [f"{right} on {table.name}" for (table, right), granted in zip(ordered, answers) if not granted]
    if lacking:
        raise Refusal(f"The database user lacks {some(lacking, 6)}.")


def _require_writable(context: Context) -> None:
    db = context.db
    if db.dialect.name == "sqlite":
        file = db.value("SELECT file FROM pragma_database_list WHERE name = 'main'")
        # Its journal is made beside it.
        for path in (file, os.path.dirname(file)):
            if not os.access(path, os.W_OK):
                raise Refusal(f"{path} is read-only for this user, so SQLite can delete no rows. Check airflow_user.")
        return
    try:
        # A replica grants every privilege and then refuses, even to lock no row.
        db.rows(f"SELECT 1 FROM {context.sql.run.sql} WHERE 1=0{db.dialect.lock()}")
    except DatabaseError as error:
        raise Refusal(f"Rows cannot be locked for deleting. Is this a read-only replica? {error}") from None


def _require_no_other_triggers(context: Context, steps: list[Step]) -> None:
    db = context.db
    if db.dialect.name != "postgresql":
        raise Refusal("retention_skip_fk_triggers works on PostgreSQL only.")
    tables = _relations({step.table.sql for step in steps})
    found = db.column(
        f"""SELECT tgname || ' on ' || tgrelid::regclass FROM pg_trigger
            WHERE NOT tgisinternal AND tgrelid IN ({tables})
            UNION ALL SELECT rulename || ' on ' || ev_class::regclass FROM pg_rewrite WHERE ev_class IN ({tables})"""
    )
    if found:
        raise Refusal(f"retention_skip_fk_triggers would also skip {', '.join(found)}. Leave it off.")
    try:
        with db.transaction("BEGIN"):
            db.execute(SKIP_TRIGGERS)
    except DatabaseError as error:
        raise Refusal(
            f"retention_skip_fk_triggers needs a superuser, or GRANT SET ON PARAMETER session_replication_role. {error}"
        ) from None
