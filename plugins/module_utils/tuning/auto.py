"""The `auto` profile: settings chosen from what the host has to parse and what it has to spare."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..words import counted
from .release import dotted
from .site import Choice, Site, duration, same
from .workload import Workload

INTERVALS = (30, 60, 90, 120, 180, 240, 300, 450, 600, 900)
STALE_AGE = ("scheduler", "dag_stale_not_seen_duration")
_SORT_MODES = (("scheduler", "file_parsing_sort_mode"), ("dag_processor", "file_parsing_sort_mode"))
_LARGEST_POOL = 25
# Left for operators, monitoring and backups.
_SPARE_CONNECTIONS = 0.2


class Host(NamedTuple):
    cores: int
    workload: Workload
    cpu_budget: float  # percent of all cores
    connections: int | None
    why_no_connections: str = ""
    peers: int = 1  # hosts that share the database, this one included


def settled(measured: Workload, record: dict[str, str]) -> Workload:
    """The earlier measurement stands until a new one differs from it by more than noise can."""
    if "measured.files" not in record:
        return measured
    earlier = Workload(int(record["measured.files"]), float(record["measured.cpu_seconds"]))
    same_files = abs(measured.files - earlier.files) <= earlier.files / 10
    return (
        earlier
        if same_files and earlier.cpu_seconds / 2 <= measured.cpu_seconds <= earlier.cpu_seconds * 2
        else measured
    )


def choose(site: Site, host: Host) -> list[Choice]:
    processes = _respectful(site, _processes(site, host))
    yours = processes.action == "kept" or processes.name in site.given
    in_use = site.number("parsing_processes") if yours else float(processes.value)
    round_seconds = host.workload.cpu_seconds / max(min(in_use, host.cores), 1)
    others = [
        _interval(site, host, round_seconds),
        _default(
            site,
            "min_serialized_dag_update_interval",
            "a longer one holds edits back",
            "a DAG's second edit within {} s waits for the next parse",
        ),
        _default(
            site,
            "scheduler_idle_sleep_time",
            "a longer sleep saves little CPU",
            "a task may wait up to {} s for the scheduler",
        ),
        _pool(site, host, in_use),
    ]
    return [*(_respectful(site, choice) for choice in others), processes]


def edit_delay(site: Site, seconds: float) -> str:
    """Sorted by modification time, an edited file does not wait for the interval."""
    if any(site.value(name) == "modified_time" for name in _SORT_MODES if name in site.release.options):
        return (
            f"an edit to a module or data that a DAG file reads shows up within {duration(seconds)}; "
            "an edit to the DAG file itself does not wait for the interval"
        )
    return f"an edit shows up within {duration(seconds)}"


def _respectful(site: Site, choice: Choice) -> Choice:
    if site.set_on_purpose(choice.name):
        return choice._replace(action="kept")
    # The interval is always written, so that MWAA gets a measurement to compare the next one with.
    if same(site.value(choice.name), choice.value) and choice.name[1] != "min_file_process_interval":
        return choice._replace(action="met")
    return choice


def _default(site: Site, option: str, why: str, cost: str) -> Choice:
    name = site.release.resolve(option)
    default = str(site.release.default(name))
    return Choice(name, default, f"Airflow's default; {why}", cost.format(default))


def _interval(site: Site, host: Host, round_seconds: float) -> Choice:
    files, cpu_seconds = host.workload
    stale_age = site.number(dotted(STALE_AGE)) if STALE_AGE in site.release.options else math.inf
    # A file may wait a whole round after its interval is over.
    longest = min(stale_age / 2, stale_age * 3 / 4 - round_seconds)
    allowed = [each for each in INTERVALS if each <= longest] or [int(min(INTERVALS[0], stale_age / 2))]

    def percent(interval: int) -> float:
        return 100 * cpu_seconds / (max(interval, 1) * host.cores)

    interval = next((each for each in allowed if percent(each) <= host.cpu_budget), allowed[-1])
    reason = (
        f"a round of {counted(files, 'file')} takes {cpu_seconds:.1f} s of CPU, which is {percent(interval):.1f}% "
        f"of {host.cores} cores at this interval"
    )
    if percent(interval) <= host.cpu_budget:
        reason += f", the shortest within the budget of {host.cpu_budget:g}%"
    else:
        limit = f"a DAG counts as stale after {stale_age:g} s" if interval < INTERVALS[-1] else "auto goes no higher"
        reason += f"; that is over the budget of {host.cpu_budget:g}%, but {limit}. audit.yml finds the slow files"
    name = site.release.resolve("min_file_process_interval")
    return Choice(name, str(interval), reason, edit_delay(site, interval + round_seconds))


def _processes(site: Site, host: Host) -> Choice:
    """Edits queue behind a round, so it should end within a minute; half the cores stay free for scheduling."""
    usual = min(2, host.cores)
    count = max(usual, min(math.ceil(host.workload.cpu_seconds / 60), host.cores // 2))
    name = site.release.resolve("parsing_processes")
    if host.connections is None:  # each parser may hold a connection, so add none
        count = min(count, max(usual, int(site.number("parsing_processes"))))
    else:
        while count > usual and _peak_connections(site, host, _pool_floor(site), count) > _room(host.connections):
            count -= 1
    reason = f"a round takes about {duration(host.workload.cpu_seconds / count)}"
    return Choice(name, str(count), reason, f"{count} of {host.cores} cores are busy during a round")


def _pool(site: Site, host: Host, parsers: float) -> Choice:
    name = site.release.resolve("sql_alchemy_pool_size")
    if host.connections is None:
        return Choice(name, str(site.value(name)), f"left as it is. {host.why_no_connections}".rstrip("."), "nothing")
    default, room = int(site.release.default(name) or 5), _room(host.connections)
    wanted = min(default + host.workload.files // 100 * 5, _LARGEST_POOL)
    fitting = (size for size in range(wanted, default, -1) if _peak_connections(site, host, size, parsers) <= room)
    size = next(fitting, default)
    peak = _peak_connections(site, host, size, parsers)
    reason = f"suits {counted(host.workload.files, 'file')}" if size == wanted else "the database has no room for more"
    cost = f"up to {peak:.0f} connections if every pool fills at once, of {host.connections} allowed"
    if peak == math.inf:
        cost = f"parallelism or the pool's overflow is unlimited, so nothing keeps connections under {host.connections}"
    elif peak > room:
        cost += "; auto goes no lower than Airflow's default, so raise the limit or add a pooler"
    return Choice(name, str(size), reason, cost)


def _pool_floor(site: Site) -> float:
    """The pool that will be there even if auto enlarges nothing."""
    name = site.release.resolve("sql_alchemy_pool_size")
    yours = name in site.given or site.set_on_purpose(name)
    return site.number(dotted(name)) if yours else float(site.release.default(name) or 5)


def _room(limit: int) -> float:
    return limit * (1 - _SPARE_CONNECTIONS)


def _peak_connections(site: Site, host: Host, pool: float, parsers: float) -> float:
    """As if every host ran every service. Scheduler, parser, triggerer and each web worker have a pool each."""
    pools = 3 + site.number("webserver.workers")
    overflow = site.number("sql_alchemy_max_overflow")
    # Airflow 3's tasks go through the API server.
    tasks = (site.number("core.parallelism") or math.inf) if site.release.version < (3,) else 0
    return host.peers * (pools * (pool + (overflow if overflow >= 0 else math.inf)) + parsers + tasks)
