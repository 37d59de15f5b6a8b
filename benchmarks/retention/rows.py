"""Row deletion beside `airflow db clean`."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from operator import attrgetter
from statistics import median
from typing import Any, NamedTuple

from harness.airflow import Airflow
from harness.history import History
from harness.servers import mysql

from .bench import Bench, require_same
from .memory import host_memory
from .timing import Figure, module, playbook, timed
from .writer import beside_a_writer

_MILLION = History(dags=202, runs=992, days=31)
_ONE_DAY, _BACKLOG = 32, 893


class Outcome(NamedTuple):
    seconds: float
    left: list[Any]
    watched: dict[str, float]


def _left(query: Callable[[str], list[Any]]) -> list[Any]:
    checks = {"dag_run": "id", "log": "id", "task_instance": "try_number"}
    return [
        query(f"SELECT count(*), sum({key}) FROM {table} WHERE dag_id IS NOT NULL") for table, key in checks.items()
    ]


def _on_a_copy(bench: Bench, template: str, clean: Callable[[str], float]) -> Outcome:
    with bench.copy(template) as database:
        with beside_a_writer(bench.server, database) as watched:
            seconds = clean(database)
        return Outcome(seconds, _left(partial(bench.server.query, database)), watched)


def _db_clean(airflow: Airflow, cutoff: datetime, *options: str) -> float:
    return timed(lambda: airflow.cli("db", "clean", "--yes", "--clean-before-timestamp", cutoff.isoformat(), *options))


def _rows_module(airflow: Airflow, cutoff: datetime, **options: Any) -> float:
    return module("airflow_db_cleanup", airflow.variables, before=cutoff, rows_only=True, **options)


def trimming(release: str, bench: Bench) -> Iterator[Figure | str]:
    history = bench.scaled(_MILLION)
    day, backlog = history.cutoff(_ONE_DAY), history.cutoff(_BACKLOG)
    with bench.filled(history, release) as template, bench.tree(history, range(990, 992), on_disk=True) as logs:
        measure = partial(_on_a_copy, bench, template)
        bench.airflow(template, release).cli("version")

        def theirs(cutoff: datetime) -> Outcome:
            # With no --batch-size, which `batch_sizes` finds to be fastest.
            return measure(lambda database: _db_clean(bench.airflow(database, release), cutoff))

        def whole(cutoff: datetime, **options: Any) -> Outcome:
            def clean(database: str) -> float:
                return playbook(
                    "cleanup", **bench.variables(database, logs, release), retention_before=cutoff, **options
                )

            return measure(clean)

        def alone(cutoff: datetime, **options: Any) -> Outcome:
            return measure(lambda database: _rows_module(bench.airflow(database, release), cutoff, **options))

        def figure(work: str, ours: Outcome, other: Outcome, target: float) -> Figure:
            require_same(ours.left, other.left, "rows")
            return Figure(f"{release}: {work}", "`airflow db clean`", ours.seconds, other.seconds, target)

        # Noise is a large share of so short a run, so each side gives its median of three.
        sides = zip(*[(alone(day), theirs(day)) for _ in range(3)], strict=True)
        ours, other = (sorted(side, key=attrgetter("seconds"))[1] for side in sides)
        yield figure("one day of rows, module", ours, other, 2.5)
        other, plain = theirs(backlog), whole(backlog)
        yield figure("90% of the rows, `cleanup.yml`", plain, other, 2)
        yield figure("the same, skipping triggers", whole(backlog, retention_skip_fk_triggers=True), other, 4)
        yield figure("the same, skipping triggers, module", alone(backlog, skip_fk_triggers=True), other, 5)
        yield figure(
            "the same, with an archive", whole(backlog, retention_archive_dir=bench.disk / "archive"), other, 1
        )
        shutil.rmtree(bench.disk / "archive")
        for name, outcome in (("cleanup.yml", plain), ("db clean", other)):
            longest, p99 = outcome.watched["longest"], outcome.watched["p99"] * 1000
            yield f"{release}, {name}: longest transaction {longest:.2f} s, writer's p99 {p99:.1f} ms."
        variables = bench.variables(template, logs, release)
        idle = median(playbook("cleanup", **variables, retention_days=40) for _ in range(3))
        yield f"{release}: nothing to do among {history.dags * 992 * 5:,} tasks takes {idle:.1f} s."


def batch_sizes(bench: Bench) -> Iterator[str]:
    history = bench.scaled(_MILLION)
    with bench.filled(history, "3.4") as template:
        for options in ([], ["--batch-size", "10000"], ["--batch-size", "100000"]):
            with bench.copy(template) as database:
                seconds = _db_clean(bench.airflow(database, "3.4"), history.cutoff(_BACKLOG), *options)
            yield f"3.4, db clean {' '.join(options)}: {seconds:.1f} s."


def unindexed(bench: Bench) -> Iterator[Figure]:
    """One task in fifty is a sensor that was rescheduled, and one run in ten came from a backfill."""
    history = bench.scaled(History(dags=20, runs=992, days=31))
    reschedules = """INSERT INTO task_reschedule (ti_id, start_date, end_date, duration, reschedule_date)
                     SELECT id, start_date, end_date, 1, end_date FROM task_instance
                     WHERE task_id = 'step_0' AND dag_id LIKE '%0'"""
    backfill = """INSERT INTO backfill (id, dag_id, from_date, to_date, dag_run_conf, reprocess_behavior,
                                        max_active_runs, created_at, completed_at, updated_at)
                  VALUES (1, 'pipeline_0', now(), now(), '{}', 'none', 1, now(), now(), now());
                  INSERT INTO backfill_dag_run (backfill_id, dag_run_id, logical_date, sort_ordinal)
                  SELECT 1, id, logical_date, id FROM dag_run WHERE dag_id LIKE '%0'"""
    cutoff = history.cutoff(_BACKLOG)
    for release in ("3.0", "3.1"):
        with bench.filled(history, release, reschedules, backfill) as template:
            airflow = partial(bench.airflow, release=release)
            # Left to itself, db clean would delete every task through its DAG version on 3.0, and fail on 3.1.
            tables = ["--tables", "dag_run,task_instance,task_reschedule,xcom,log,job"]
            ours = _on_a_copy(bench, template, lambda database: _rows_module(airflow(database), cutoff))  # noqa: B023
            theirs = _on_a_copy(bench, template, lambda database: _db_clean(airflow(database), cutoff, *tables))  # noqa: B023
        require_same(ours.left, theirs.left, "rows")
        work = f"{release}: 90% of {history.dags * 4960:,} tasks, with reschedules and backfills, module"
        yield Figure(work, "`airflow db clean`", ours.seconds, theirs.seconds)


def on_mysql(bench: Bench) -> Iterator[Figure]:
    history = bench.scaled(History(dags=20, runs=992, days=31))
    outcomes = []
    with mysql("--innodb-buffer-pool-size=2G", "--innodb-redo-log-capacity=2G") as server:
        for clean in (_rows_module, _db_clean):
            database = server.create()
            airflow = Airflow("2.11", bench.disk / "home-mysql", server.url(database))
            airflow.migrate()
            history.write_rows(server.url(database))
            server.query(
                database, "ANALYZE TABLE dag_run, task_instance, xcom, log, job, rendered_task_instance_fields"
            )
            outcomes.append(
                Outcome(clean(airflow, history.cutoff(_BACKLOG)), _left(partial(server.query, database)), {})
            )
    require_same(outcomes[0].left, outcomes[1].left, "rows")
    work = f"2.11 on MySQL: 90% of {history.dags * 4960:,} tasks, module"
    yield Figure(work, "`airflow db clean`", outcomes[0].seconds, outcomes[1].seconds)


def growth(bench: Bench) -> Iterator[str]:
    for dags in (56, 560):
        history = bench.scaled(History(dags=dags, runs=992, days=31))
        with bench.filled(history) as database, bench.tree(history, range(990, 992), on_disk=True) as logs:
            variables = bench.variables(database, logs)
            with host_memory() as megabytes:
                seconds = playbook("cleanup", **variables, retention_before=history.cutoff(_BACKLOG))
        tasks = history.dags * _BACKLOG * 5
        each = seconds / tasks * 1e6
        yield f"{tasks:,} expired tasks: {seconds:.1f} s, {each:.1f} µs each, {max(megabytes):.0f} MB on the host."
