"""Runs retention and its alternatives on identical copies, checks that they removed the same, and prints ratios."""

from __future__ import annotations

import argparse
import logging
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness.servers import postgres

from . import logs, rows, shapes
from .bench import Bench
from .chart import chart
from .timing import Figure

CASES: dict[str, Callable[[Bench], Iterator[Figure | str]]] = {
    "logs": logs.day_of_logs,
    "playbook": logs.logs_and_rows,
    "find": logs.one_day_of_31,
    "disk": logs.local_disk,
    "2.11": partial(rows.trimming, "2.11"),
    "3.4": partial(rows.trimming, "3.4"),
    "batch-sizes": rows.batch_sizes,
    "unindexed": rows.unindexed,
    "mysql": rows.on_mysql,
    "growth": rows.growth,
    "shapes": shapes.shapes,
    "s3": shapes.s3,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench retention", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; by default all")
    parser.add_argument("--scale", type=float, default=1.0, help="a share of the full number of DAGs, for a quick look")
    parser.add_argument("--chart", type=Path, help="write an SVG of the ratios here")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"unknown case {unknown.pop()}")
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    figures = []
    with (
        postgres(shared_buffers="2GB", max_wal_size="16GB", checkpoint_timeout="1h", autovacuum="off") as server,
        tempfile.TemporaryDirectory() as disk,
        tempfile.TemporaryDirectory(dir="/dev/shm") as memory,
    ):
        server.query("postgres", "CREATE ROLE airflow LOGIN PASSWORD 'airflow'")
        server.query("postgres", "GRANT SET ON PARAMETER session_replication_role TO airflow")
        bench = Bench(server, Path(disk), Path(memory), arguments.scale)
        print("| Work | Beside | Ours | Theirs | Ratio | Target |\n| --- | --- | --- | --- | --- | --- |")
        for name in arguments.cases or CASES:
            for result in CASES[name](bench):
                print(result, flush=True)
                figures += [result] if isinstance(result, Figure) else []
    if arguments.chart:
        arguments.chart.write_text(chart(figures))


if __name__ == "__main__":
    main()
