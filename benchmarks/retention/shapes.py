"""The whole playbook on inputs of other shapes, each with 20,000 expired tasks."""

from __future__ import annotations

import asyncio
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.history import History
from harness.servers import free_port, listens, wait_until

from .bench import Bench, files_in, require_same
from .slowfs import slowfs
from .timing import playbook

_USUAL = History(dags=100, runs=42, days=42)


def _clean(
    bench: Bench, history: History, *arguments: str, old_layout: bool = False, every: int = 1, **options: Any
) -> float:
    expired, kept = range(0, history.runs - 2, every), range(history.runs - 2, history.runs)
    with bench.filled(history) as database, bench.tree(history, expired, kept, old_layout=old_layout) as tree:
        if options.get("retention_orphans"):
            bench.server.query(database, "DELETE FROM dag_run WHERE end_date < %s", history.cutoff(history.runs - 2))
            for folder in tree.glob("*/*"):
                os.utime(folder, (history.date(0).timestamp(),) * 2)
        if port := options.pop("port", None):
            options["airflow_db_url"] = bench.server.url(database).replace(str(bench.server.port), str(port))
        with slowfs(tree) as mount:
            variables = {
                **bench.variables(database, mount),
                "retention_before": history.cutoff(history.runs - 2),
                **options,
            }
            seconds = playbook("cleanup", *arguments, **variables)
        if not arguments:
            require_same(files_in(tree), set(history.log_paths(kept, old_layout)), "logs")
    return seconds


@contextmanager
def _far_away(port: int, round_trip: float) -> Iterator[int]:
    """A loopback port that leads to another, late."""

    async def pipe(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        loop = asyncio.get_running_loop()
        while data := await source.read(1 << 16):
            loop.call_later(round_trip / 2, sink.write, data)
        loop.call_later(round_trip, sink.close)

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer), return_exceptions=True)

    async def serve() -> None:
        server = await asyncio.start_server(relay, "127.0.0.1", near)
        await asyncio.to_thread(done.wait)
        server.close()

    near, done = free_port(), threading.Event()
    threading.Thread(target=lambda: asyncio.run(serve()), daemon=True).start()
    wait_until(lambda: listens(near), 5, "the relay")
    try:
        yield near
    finally:
        done.set()


def shapes(bench: Bench) -> Iterator[str]:
    def line(name: str, seconds: float) -> str:
        return f"| {name} | {seconds:.1f} s |"

    yield line("100 DAGs, 40 runs each", _clean(bench, _USUAL))
    yield line("One DAG that holds everything", _clean(bench, History(dags=1, runs=4002, days=42)))
    yield line("5,000 tiny DAGs", _clean(bench, History(dags=5000, runs=6, days=42, tasks=1)))
    yield line(
        "Two runs with 10,000 mapped tasks", _clean(bench, History(dags=1, runs=4, days=42, tasks=10_000, mapped=True))
    )
    yield line("The layout from before 2.3", _clean(bench, _USUAL, old_layout=True))
    yield line("80% of the logs on other hosts", _clean(bench, _USUAL, every=5))
    with _far_away(bench.server.port, 0.005) as port:
        yield line("A database 5 ms away", _clean(bench, _USUAL, port=port))
    yield line("Check mode", _clean(bench, _USUAL, "--check"))
    yield line("All logs are orphans", _clean(bench, _USUAL, retention_orphans=True))
    with bench.filled(_USUAL) as database:
        variables = {**bench.airflow(database).variables, "retention_archive_dir": bench.disk / "restore"}
        playbook("cleanup", **variables, retention_rows_only=True, retention_before=_USUAL.cutoff(40))
        yield line("Restoring their 92,000 rows", playbook("restore", **variables))


def s3(bench: Bench) -> Iterator[str]:
    from moto.s3.models import s3_backends
    from moto.server import ThreadedMotoServer

    history = History(dags=10, runs=42, days=42)
    mock = ThreadedMotoServer("127.0.0.1", free_port(), verbose=False)
    mock.start()
    store = s3_backends["123456789012"]["aws"]
    bucket = store.create_bucket("logs", "us-east-1")
    for path in history.log_paths(range(42)):
        store.put_object("logs", path, b"")
    time.sleep(1)
    with bench.filled(history) as database:
        variables = bench.variables(database, bench.disk)
        variables["airflow_env"].update(
            AIRFLOW__LOGGING__REMOTE_LOGGING="True",
            AIRFLOW__LOGGING__REMOTE_BASE_LOG_FOLDER="s3://logs",
            AWS_ENDPOINT_URL=f"http://127.0.0.1:{mock.get_host_and_port()[1]}",
            AWS_ACCESS_KEY_ID="testing",
            AWS_SECRET_ACCESS_KEY="testing",
            AWS_EC2_METADATA_DISABLED="true",
        )
        seconds = playbook("cleanup", **variables, retention_before=history.cutoff(40), retention_remote_logs=True)
    mock.stop()
    require_same(set(bucket.keys), set(history.log_paths(range(40, 42))), "keys")
    yield f"| 2,000 logs on a mock S3, and their rows | {seconds:.1f} s |"
