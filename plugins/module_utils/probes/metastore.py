"""Lets a DAG file read Variables and Connections as it does under the scheduler, and write nothing back."""

from __future__ import annotations

import importlib
import os
from typing import Any

from .dagbags import major_release


def open_read_only() -> None:
    """Call once before forking."""
    from airflow import settings
    from sqlalchemy import event, orm

    # A running scheduler has done this, so a file's first query must not be charged for it.
    for name in ("models.variable", "models.connection", "models.serialized_dag", "secrets.metastore"):
        importlib.import_module(f"airflow.{name}")
    getattr(importlib.import_module("airflow.models"), "import_all_models", lambda: None)()
    orm.configure_mappers()

    engine = settings.engine
    engine.dialect.do_commit = engine.dialect.do_rollback

    @event.listens_for(engine, "do_connect")
    def create_no_file(dialect: Any, record: Any, arguments: list[Any], options: Any) -> None:
        if dialect.name == "sqlite" and not os.path.exists(arguments[0]):
            arguments[0] = ":memory:"

    if major_release() >= 3:
        from airflow.sdk.execution_time import task_runner

        os.environ["_AIRFLOW_PROCESS_CONTEXT"] = "client"
        task_runner.SUPERVISOR_COMMS = _Supervisor()


def close_connections() -> None:
    """Children must not share the parent's sockets."""
    from airflow import settings

    settings.Session.remove()
    settings.engine.dispose()


class _Supervisor:
    """Airflow 3's children ask their parent for these. Here they are read from the database directly."""

    def send(self, msg: Any, **_: Any) -> Any:
        from airflow.sdk.exceptions import ErrorType
        from airflow.sdk.execution_time import comms
        from airflow.secrets.metastore import MetastoreBackend

        if isinstance(msg, comms.GetVariable):
            value = _or_none(MetastoreBackend().get_variable, msg.key)
            if value is None:
                return comms.ErrorResponse(error=ErrorType.VARIABLE_NOT_FOUND, detail={"key": msg.key})
            return comms.VariableResult(key=msg.key, value=value)
        if isinstance(msg, comms.GetConnection):
            found = _or_none(MetastoreBackend().get_connection, msg.conn_id)
            if found is None:
                return comms.ErrorResponse(error=ErrorType.CONNECTION_NOT_FOUND, detail={"conn_id": msg.conn_id})
            fields = ("conn_id", "conn_type", "host", "schema", "login", "password", "port", "extra")
            return comms.ConnectionResult(**{name: getattr(found, name) for name in fields})
        return comms.OKResponse(ok=True)

    async def asend(self, msg: Any) -> Any:
        return self.send(msg)


def _or_none(read: Any, key: str) -> Any:
    from sqlalchemy.exc import SQLAlchemyError

    try:
        return read(key)
    except SQLAlchemyError:  # no database here, as in CI
        return None
