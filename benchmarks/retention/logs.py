"""Log deletion beside rmtree, xargs and find."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness.history import History

from .bench import Bench, files_in, require_same
from .memory import host_memory
from .slowfs import calls, slowfs
from .timing import Figure, module, playbook, timed

_SAMPLE_RUNS = 100


def _run_folders(history: History, runs: range) -> list[str]:
    return list(dict.fromkeys(path.rsplit("/", 2)[0] for path in history.log_paths(runs)))


def _rmtree(root: Path, folders: list[str]) -> float:
    return timed(lambda: list(map(shutil.rmtree, map(root.joinpath, folders))))


def _sampled_rmtree(bench: Bench, history: History, expired: range) -> float:
    """What all the expired runs would take, from the first few."""
    folders = _run_folders(history, expired)
    with bench.tree(history, range(1 + _SAMPLE_RUNS // history.dags)) as tree, slowfs(tree) as mount:
        return _rmtree(mount, folders[:_SAMPLE_RUNS]) * len(folders) / _SAMPLE_RUNS


def _clean(bench: Bench, database: str, root: Path, history: History, expired: range) -> float:
    before = history.cutoff(len(expired)).isoformat()
    return module("airflow_log_cleanup", bench.variables(database, root), before=before)


def day_of_logs(bench: Bench) -> Iterator[Figure | str]:
    history, expired = bench.scaled(History(dags=1000, runs=52, days=1.04)), range(50)
    work = f"{history.dags * 250:,} logs on slowfs, module"
    with bench.filled(history) as database, bench.tree(history, range(52)) as tree, slowfs(tree) as mount:
        with host_memory() as megabytes:
            ours = _clean(bench, database, mount, history, expired)
        left = files_in(tree)
    yield f"{work}: at most {max(megabytes):.0f} MB on the host."
    yield Figure(work, "serial `shutil.rmtree`, sampled", ours, _sampled_rmtree(bench, history, expired), 45)
    # In the order of the database, each process is in another DAG's folder, which is the best case for it.
    listed = "\0".join(_run_folders(history, expired)).encode()
    with bench.tree(history, range(52)) as tree, slowfs(tree) as mount:
        xargs = ["xargs", "-0", "-P64", "-n", "50", "rm", "-rf"]
        theirs = timed(lambda: subprocess.run(xargs, input=listed, cwd=mount, check=True))
        require_same(left, files_in(tree), "logs")
    yield Figure(work, "`xargs -P64 rm -rf`, handed the list", ours, theirs, 2)


def logs_and_rows(bench: Bench) -> Iterator[Figure]:
    history, expired = History(dags=150, runs=50, days=1.04), range(48)
    with bench.filled(history) as database, bench.tree(history, range(50)) as tree, slowfs(tree) as mount:
        ours = playbook("cleanup", **bench.variables(database, mount), retention_before=history.cutoff(48))
        require_same(files_in(tree), set(history.log_paths(range(48, 50))), "logs")
        require_same(bench.server.query(database, "SELECT count(*) FROM task_instance"), [(1500,)], "rows")
    theirs = _sampled_rmtree(bench, history, expired)
    yield Figure(
        "36,000 logs and their rows on slowfs, `cleanup.yml`", "serial `shutil.rmtree`, sampled", ours, theirs, 30
    )


def one_day_of_31(bench: Bench) -> Iterator[Figure | str]:
    history, expired = bench.scaled(History(dags=200, runs=310, days=31)), range(10)
    counts = []
    with bench.filled(history) as database:
        for kept in (range(300, 310), range(10, 310)):
            with bench.tree(history, expired, kept) as tree, slowfs(tree) as mount:
                ours = _clean(bench, database, mount, history, expired)
                counts.append(calls(mount))
                require_same(files_in(tree), set(history.log_paths(kept)), "logs")
    sample = History(dags=1, runs=310, days=31, until=history.until)
    with bench.tree(sample, range(310)) as tree, slowfs(tree) as mount:
        by_age = ["find", str(mount), "-type", "f", "!", "-newermt", sample.cutoff(10).isoformat(), "-delete"]
        empty = ["find", str(mount), "-mindepth", "1", "-type", "d", "-empty", "-delete"]
        theirs = timed(lambda: [subprocess.run(command, check=True) for command in (by_age, empty)]) * history.dags
        require_same(files_in(tree), set(sample.log_paths(range(10, 310))), "logs")
    yield Figure(
        f"One day ({history.dags * 50:,} logs) of 31 on slowfs, module", "`find` by age, sampled", ours, theirs, 500
    )
    yield f"File calls: {counts[0]:,} beside one kept day, {counts[1]:,} beside thirty."


def local_disk(bench: Bench) -> Iterator[Figure]:
    history, expired = bench.scaled(History(dags=400, runs=52, days=1.04)), range(50)
    with bench.filled(history) as database, bench.tree(history, range(52), on_disk=True) as tree:
        ours, left = _clean(bench, database, tree, history, expired), files_in(tree)
    with bench.tree(history, range(52), on_disk=True) as tree:
        theirs = _rmtree(tree, _run_folders(history, expired))
        require_same(left, files_in(tree), "logs")
    yield Figure(f"{history.dags * 250:,} logs on a local disk, module", "serial `shutil.rmtree`", ours, theirs, 2)
