"""All that differs between PostgreSQL, MySQL and SQLite."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Callable

from .sql import bind


@dataclass(frozen=True)
class Dialect:
    name: str
    placeholder: str
    quote_mark: str
    on_connect: tuple[str, ...]
    begin_read: str
    begin_write: str
    locks_rows: bool
    # Selects the schema that a bare table name means, the time, and what tells this database from any copy of it.
    about: str
    # Each takes the schema. Columns: schema, table, column, type, must be given, place in the primary key.
    columns: Callable[[str], str]
    # Constraint, schema, table, column, parent's schema, parent, parent's column, ON DELETE; in column order.
    foreign_keys: Callable[[str], str]
    # Table, bytes.
    sizes: Callable[[str], str]
    utc_suffix: str = ""

    def quote(self, name: str) -> str:
        return self.quote_mark + name.replace(self.quote_mark, self.quote_mark * 2) + self.quote_mark

    def lock(self, if_held: str = "") -> str:
        return f" FOR UPDATE {if_held}" if self.locks_rows else ""

    def time(self, moment: datetime) -> str:
        return f"'{moment.astimezone(timezone.utc):%Y-%m-%d %H:%M:%S.%f}{self.utc_suffix}'"


# SET LOCAL only: behind PgBouncer, a session's settings would pass on to Airflow's own connections.
# The lock wait is well below deadlock_timeout, so that in a conflict we give way and Airflow does not.
_POSTGRES_BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO';"
    "SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex';"
    "SET LOCAL jit = off; SET LOCAL work_mem = '32MB'; SET LOCAL random_page_cost = 1.1;"
)

POSTGRESQL = Dialect(
    name="postgresql",
    placeholder="%s",
    quote_mark='"',
    utc_suffix="+00",
    on_connect=(),
    begin_read=f"{_POSTGRES_BEGIN} SET LOCAL lock_timeout = '5s'",
    begin_write=f"""{_POSTGRES_BEGIN} SET LOCAL lock_timeout = '250ms';
        SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL idle_in_transaction_session_timeout = '60s';
        SELECT set_config('statement_timeout', '120s', true) WHERE current_setting('statement_timeout') = '0'""",
    locks_rows=True,
    about="""
        SELECT (SELECT n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                WHERE c.oid = to_regclass('dag_run')),
               now(), current_database() || ' ' || pg_postmaster_start_time()""",
    columns=lambda schema: (
        f"""
        SELECT n.nspname, c.relname, a.attname, format_type(a.atttypid, NULL), a.attnotnull AND NOT a.atthasdef,
               (SELECT array_position(k.conkey, a.attnum) FROM pg_constraint k
                WHERE k.conrelid = c.oid AND k.contype = 'p')
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid
        WHERE c.relkind IN ('r', 'p') AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = ''
          AND (n.nspname = {bind(schema)} OR c.oid IN (SELECT conrelid FROM pg_constraint WHERE contype = 'f'))
        ORDER BY c.oid, a.attnum"""
    ),
    foreign_keys=lambda schema: (
        """
        SELECT k.oid, cn.nspname, c.relname, ca.attname, pn.nspname, p.relname, pa.attname,
               CASE k.confdeltype WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' WHEN 'd' THEN 'SET DEFAULT'
                                  ELSE 'RESTRICT' END
        FROM pg_constraint k
        CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS pair(child, parent, place)
        JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace cn ON cn.oid = c.relnamespace
        JOIN pg_class p ON p.oid = k.confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace
        JOIN pg_attribute ca ON ca.attrelid = c.oid AND ca.attnum = pair.child
        JOIN pg_attribute pa ON pa.attrelid = p.oid AND pa.attnum = pair.parent
        WHERE k.contype = 'f' AND k.conparentid = 0 ORDER BY k.oid, pair.place"""
    ),
    sizes=lambda schema: (
        f"""
        SELECT c.relname, pg_total_relation_size(c.oid) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind = 'r' AND n.nspname = {bind(schema)}"""
    ),
)

MYSQL = Dialect(
    name="mysql",
    placeholder="%s",
    quote_mark="`",
    on_connect=(
        "SET time_zone = '+00:00', innodb_lock_wait_timeout = 1, lock_wait_timeout = 1, wait_timeout = 600",
        # No gap locks, which would block the scheduler's inserts.
        "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
    ),
    begin_read="",
    begin_write="BEGIN",
    locks_rows=True,
    about="SELECT database(), now(6), concat(@@server_uuid, ' ', @@hostname)",
    columns=lambda schema: (
        f"""
        SELECT c.table_schema, c.table_name, c.column_name, CAST(c.data_type AS CHAR),
               c.is_nullable = 'NO' AND c.column_default IS NULL AND c.extra = '',
               IF(c.column_key = 'PRI', c.ordinal_position, NULL)
        FROM information_schema.columns c
        WHERE c.generation_expression = '' AND c.table_schema IN (
            SELECT {bind(schema)} UNION SELECT constraint_schema FROM information_schema.referential_constraints
            WHERE unique_constraint_schema = {bind(schema)})
        ORDER BY c.table_schema, c.table_name, c.ordinal_position"""
    ),
    foreign_keys=lambda schema: (
        f"""
        SELECT k.constraint_name, k.table_schema, k.table_name, k.column_name,
               k.referenced_table_schema, k.referenced_table_name, k.referenced_column_name, r.delete_rule
        FROM information_schema.key_column_usage k JOIN information_schema.referential_constraints r
          ON r.constraint_schema = k.constraint_schema AND r.constraint_name = k.constraint_name
         AND r.table_name = k.table_name
        WHERE k.referenced_table_schema = {bind(schema)} ORDER BY 2, 3, 1, k.ordinal_position"""
    ),
    sizes=lambda schema: (
        f"""
        SELECT table_name, data_length + index_length FROM information_schema.tables
        WHERE table_type = 'BASE TABLE' AND table_schema = {bind(schema)}"""
    ),
)

SQLITE = Dialect(
    name="sqlite",
    placeholder="?",
    quote_mark='"',
    on_connect=("PRAGMA foreign_keys = ON", "PRAGMA busy_timeout = 3000", "PRAGMA cache_size = -32000"),
    begin_read="",
    begin_write="BEGIN IMMEDIATE",
    locks_rows=False,
    about="SELECT 'main', strftime('%Y-%m-%d %H:%M:%f', 'now'), file FROM pragma_database_list WHERE name = 'main'",
    columns=lambda schema: (
        """
        SELECT 'main', t.name, c.name, lower(c.type), c."notnull" AND c.dflt_value IS NULL, nullif(c.pk, 0)
        FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY t.name, c.cid"""
    ),
    foreign_keys=lambda schema: (
        """
        SELECT k.id, 'main', t.name, k."from", 'main', k."table",
               coalesce(k."to", (SELECT name FROM pragma_table_info(k."table") WHERE pk = k.seq + 1)), k.on_delete
        FROM sqlite_master t, pragma_foreign_key_list(t.name) k WHERE t.type = 'table' ORDER BY t.name, k.id, k.seq"""
    ),
    sizes=lambda schema: (
        """
        SELECT t.tbl_name, sum(s.pgsize) FROM sqlite_master t JOIN dbstat s ON s.name = t.name GROUP BY t.tbl_name"""
    ),
)

DIALECTS = {dialect.name: dialect for dialect in (POSTGRESQL, MYSQL, SQLITE)}
