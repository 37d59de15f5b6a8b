"""A real metadata database and log folder, filled by hand and read back without the product's code."""

import itertools
import os
import time
import uuid
from collections import Counter
from datetime import datetime, timedelta, timezone
from functools import partial

import sqlalchemy as sa

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.install import Install
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.location import Location
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.archive.job import restore
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.logs.job import clean_logs
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.pace import until_done
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.rows.job import clean_rows
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.survey import survey
from harness.history import engine, write_log

NOW = datetime.now(timezone.utc).replace(microsecond=0)
_numbers = itertools.count(1000)
_reflected = {}
_DAILY_DAG = """
import pendulum
from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("daily", schedule="@daily", start_date=pendulum.datetime(2024, 1, 1), catchup=False):
    EmptyOperator(task_id="nothing")
"""


def ago(days):
    return NOW - timedelta(days=days)


def files_in(root):
    return {os.path.relpath(os.path.join(top, name), root) for top, _, names in os.walk(root) for name in names}


def empty_folders_in(root):
    return {os.path.relpath(top, root) for top, folders, names in os.walk(root) if not folders and not names} - {"."}


class Site:
    def __init__(self, url, home, kind):
        """Sites of one `kind` have the same tables."""
        self.url, self.home, self.logs, self.env = url, home, home / "logs", {}
        self.logs.mkdir(parents=True, exist_ok=True)
        self.connection = engine(url).connect().execution_options(isolation_level="AUTOCOMMIT")
        self.dialect = self.connection.dialect.name
        if kind not in _reflected:
            _reflected[kind] = sa.MetaData()
            _reflected[kind].reflect(self.connection)
        self.tables = _reflected[kind].tables
        self.versions = {}

    def sql(self, statement, **values):
        result = self.connection.execute(sa.text(statement), values)
        return result.all() if result.returns_rows else None

    def column(self, statement, **values):
        return [row[0] for row in self.sql(statement, **values)]

    def new_uuid(self, number=None):
        made = uuid.UUID(int=next(_numbers) if number is None else number)
        return made if self.dialect == "postgresql" else made.hex

    def insert(self, table, /, **values):
        """Drops what this release has no column for, and makes up what it requires."""
        if table not in self.tables:
            return None
        columns = self.tables[table].columns
        row = {name: value for name, value in values.items() if name in columns}
        for column in columns:
            if column.name not in row and not column.nullable and column.server_default is None:
                row[column.name] = self._made_up(column)
            if isinstance(column.type, sa.BINARY) and isinstance(row.get(column.name), str):
                row[column.name] = bytes.fromhex(row[column.name])
            if isinstance(row.get(column.name), (dict, list)) and not isinstance(column.type, sa.JSON):
                row[column.name] = b"\x80\x04\x00\xff."
        result = self.connection.execute(self.tables[table].insert().values(row))
        return {
            **dict(zip(self.tables[table].primary_key.columns.keys(), result.inserted_primary_key, strict=False)),
            **row,
        }

    def _made_up(self, column):
        if (
            isinstance(column.type, sa.Uuid)
            or str(column.type).startswith("CHAR(32)")
            or (column.name == "id" and isinstance(column.type, sa.String))
        ):
            return self.new_uuid()
        if isinstance(column.type, sa.JSON):
            return {}
        made_up = {
            bool: False,
            int: next(_numbers) if column.name == "id" else 0,
            str: "x",
            bytes: b"x",
            datetime: ago(400),
        }
        return made_up[column.type.python_type]

    def update(self, table, where, **values):
        columns = self.tables[table].columns
        values = {name: value for name, value in values.items() if name in columns}
        conditions = (columns[name] == value for name, value in where.items() if name in columns)
        self.connection.execute(self.tables[table].update().where(*conditions).values(values))

    def add_dag(self, dag_id):
        if dag_id not in self.versions:
            if not self.versions:
                self.insert("dag_bundle", name="made")
            self.insert("dag", dag_id=dag_id, bundle_name="made")
            self.versions[dag_id] = []
            self.add_version(dag_id)

    def add_version(self, dag_id, days=400):
        number = len(self.versions[dag_id]) + 1
        version = self.insert("dag_version", dag_id=dag_id, version_number=number, created_at=ago(days))
        if version:
            self.insert("serialized_dag", dag_id=dag_id, dag_version_id=version["id"])
            self.insert("dag_code", dag_id=dag_id, dag_version_id=version["id"])
        self.versions[dag_id].append(version and version["id"])

    def add_run(self, dag_id, days, state="success", tasks=("a",), rich=False, log=True, version=0, **columns):
        """A run dated and ended that many days ago. `rich` adds a row to every table that can hang on it."""
        self.add_dag(dag_id)
        date = columns.pop("date", ago(days))
        run = {
            "dag_id": dag_id,
            "run_id": f"scheduled__{(date or ago(days)).isoformat()}",
            "run_type": "scheduled",
            "state": state,
            **dict.fromkeys(["execution_date", "logical_date"], date),
            **dict.fromkeys(["run_after", "queued_at", "start_date", "updated_at"], ago(days)),
            "end_date": ago(days) if state in ("success", "failed") else None,
            "created_dag_version_id": self.versions[dag_id][version],
            **columns,
        }
        run.update(id=self.insert("dag_run", **run)["id"], files=set(), tasks=[], date=date, days=days)
        for task_id in tasks:
            self.add_task(run, task_id, rich=rich, log=log)
        if rich:
            self.insert("dag_run_note", dag_run_id=run["id"], content='it\'s "noted"\n100% é😀\\')
            self.insert("task_state_store", dag_run_id=run["id"], dag_id=dag_id, run_id=run["run_id"])
        return run

    def add_task(self, run, task_id, map_index=-1, tries=1, rich=False, log=True, **columns):
        when = ago(run["days"])
        key = {name: run[name] for name in ("dag_id", "run_id", "execution_date", "logical_date")}
        key.update(task_id=task_id, map_index=map_index)
        job = self.insert("job", dag_id=run["dag_id"], latest_heartbeat=when) if rich else None
        task = {
            **key,
            "id": self.new_uuid(),
            "region_id": self.new_uuid(0),
            "region_index": map_index,
            "working_set": True,
            "state": "success",
            "hostname": "worker",
            "try_number": tries,
            "duration": 1234.5678,
            "job_id": job and job["id"],
            "dag_version_id": run["created_dag_version_id"],
            **dict.fromkeys(["start_date", "end_date", "updated_at"], when),
            **columns,
        }
        self.insert("task_instance", **task)
        run["tasks"].append(task)
        if rich:
            self._add_children(run, task, key, when)
        for attempt in range(1, tries + 1) if log else ():
            index = f"map_index={map_index}/" if map_index >= 0 else ""
            path = f"dag_id={run['dag_id']}/run_id={run['run_id']}/task_id={task_id}/{index}attempt={attempt}.log"
            if "log_template" not in self.tables:
                path = f"{run['dag_id']}/{task_id}/{run['date'].isoformat()}/{attempt}.log"
            run["files"].add(self.write_log(path, run["days"]))
        return task

    def _add_children(self, run, task, key, when):
        key = {**key, "dag_run_id": run["id"], "ti_id": task["id"], "task_instance_id": task["id"], "try_number": 1}
        self.insert("legacy_task_data_owner", **key)
        for table in ("xcom", "xcom_v1", "xcom_v2"):
            self.insert(table, **key, key="return_value", value={"n": [1.5, None, "é"]}, timestamp=when)
        for table in (
            "rendered_task_instance_fields",
            "rtif_v1",
            "rtif_v2",
            "task_instance_note",
            "task_map",
            "task_fail",
        ):
            self.insert(table, **key)
        self.insert("task_reschedule", **key)
        self.insert("task_instance_history", **{**key, "task_instance_id": self.new_uuid()})
        self.insert("log", **key, dttm=when, event="success")

    def write_log(self, path, days):
        write_log(str(self.logs / path), (time.time() - days * 86400 - 5,) * 2)
        return os.path.normpath(path)

    def write_daily_dag(self):
        (self.home / "dags").mkdir()
        (self.home / "dags/daily.py").write_text(_DAILY_DAG)

    def files(self):
        return files_in(self.logs)

    def run_ids(self):
        return set(self.column("SELECT id FROM dag_run"))

    def rows(self):
        """Every row of every table, as text."""
        quote = self.connection.dialect.identifier_preparer.quote
        read = self.connection.exec_driver_sql
        names = sa.inspect(self.connection).get_table_names()
        if self.dialect != "postgresql":
            return {name: Counter(map(repr, read(f"SELECT * FROM {quote(name)}"))) for name in names}
        arrays = ", ".join(f"ARRAY(SELECT t::text FROM {quote(name)} t)" for name in names)
        return dict(zip(names, map(Counter, read(f"SELECT {arrays}").one()), strict=False))

    @property
    def variables(self):
        return {"airflow_home": str(self.home), "airflow_db_url": self.url, "airflow_env": self.env}

    def _job(self, job, options):
        install = Install(Location(home=str(self.home), db_url=self.url, env=self.env))
        return until_done(partial(job, install), options)

    def survey(self, **options):
        return self._job(survey, options)

    def clean_logs(self, **options):
        return self._job(clean_logs, options)

    def clean_rows(self, **options):
        return self._job(clean_rows, options)

    def restore(self, **options):
        return self._job(restore, {"archive_dir": str(self.home / "archive"), **options})

    def clean(self, **options):
        """Cleans twice after a dry run, and holds each to what any clean-up promises."""
        rows_before, files_before = self.rows(), self.files()
        planned_logs, planned = self._clean(check_mode=True, **options)
        assert (self.rows(), self.files()) == (rows_before, files_before)

        logs, rows = self._clean(**options)
        assert logs["problems"] + rows["problems"] == []
        rows_after, files_after = self.rows(), self.files()
        lost = {
            name: sum(each.values()) - sum(rows_after.get(name, each).values()) for name, each in rows_before.items()
        }
        assert planned["rows"] == rows["rows"] == {name: count for name, count in lost.items() if count}
        assert planned["unlinked"] == rows["unlinked"]
        kinds = ("logs", "parser_logs", "orphan_logs")
        assert [planned_logs[kind] for kind in kinds] == [logs[kind] for kind in kinds]
        assert sum(logs[kind] for kind in kinds) == len(files_before - files_after)

        assert [result["changed"] for result in self._clean(**options)] == [False, False]
        kept = Counter(logs["cleaned"]["kept"]) + Counter(logs["kept"]) + Counter(rows["kept"])
        return {**logs, **rows, "kept": dict(kept)}

    def _clean(self, **options):
        logs = self.clean_logs(**options)
        return logs, self.clean_rows(**options, selection=logs["cleaned"])
