"""Writes as a scheduler does, and watches the transactions of whoever is cleaning."""

from __future__ import annotations

import itertools
import multiprocessing
import statistics
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from harness.servers import Postgres

_STEP = """
    BEGIN;
    SELECT id FROM dag_run WHERE state = 'running' LIMIT 20 FOR UPDATE SKIP LOCKED;
    UPDATE task_instance SET pid = %(step)s WHERE dag_id = 'pipeline_0' AND run_id = %(run)s;
    UPDATE dag_run SET last_scheduling_decision = now() WHERE dag_id = 'pipeline_0' AND run_id = %(run)s;
    INSERT INTO log (dttm, event) VALUES (now(), 'writer');
    COMMIT"""
_OLDEST = """SELECT coalesce(max(extract(epoch FROM clock_timestamp() - xact_start)), 0) FROM pg_stat_activity
             WHERE usename = 'airflow'"""


def _write(server: Postgres, database: str, channel: Any) -> None:
    latencies, longest = [], 0.0
    with closing(server.connect(database)) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT run_id FROM dag_run WHERE dag_id = 'pipeline_0' ORDER BY id DESC LIMIT 1")
        (run,) = cursor.fetchone()
        for step in itertools.count():
            started = time.perf_counter()
            cursor.execute(_STEP, {"step": step, "run": run})
            latencies.append(time.perf_counter() - started)
            cursor.execute(_OLDEST)
            longest = max(longest, float(cursor.fetchone()[0]))
            if channel.poll(0.04):
                break
    channel.send({"p99": statistics.quantiles(latencies, n=100, method="inclusive")[-1], "longest": longest})


@contextmanager
def beside_a_writer(server: Postgres, database: str) -> Iterator[dict[str, float]]:
    """Afterwards the result holds the writer's `p99` latency and the cleaner's `longest` transaction."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=_write, args=(server, database, theirs), daemon=True)
    process.start()
    result: dict[str, float] = {}
    yield result
    ours.send("stop")
    result.update(ours.recv())
    process.join()
