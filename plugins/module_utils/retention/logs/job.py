"""The log pass: one host's share of the selected runs, then parser logs, then orphans."""

from __future__ import annotations

import threading
import time
import zlib
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import Iterator, Sequence

from ...errors import ToolkitError
from ...install.install import Install
from ...metadata.sql import among
from ...process import Json
from ..context import Context, opened
from ..ids import Ids
from ..pace import Pace
from ..recheck import REVIVED, Recheck
from ..values import whole_number
from .bucket import Bucket, remote_folder
from .claims import Claims, Locator, is_safe
from .disk import Disk
from .evidence import require_recent_logs
from .layouts import find_layouts
from .orphans import Sweep
from .parser_logs import parser_claims
from .shapes import Shape
from .store import Claim, Outcome, Store

DEFAULT_THREADS = 128
# The rest is left for the rows of the runs whose logs have gone.
_SHARE_OF_BUDGET = 2 / 3
_RUNS_PER_BATCH, _DAGS_PER_BATCH, _LANES = 512, 16, 2
_PROBLEMS_SHOWN = 5


@dataclass
class Tally:
    """All that one slice hands to the next."""

    position: int = 0
    swept_to: str = ""
    parser_done: bool = False
    changed: bool = False
    logs: int = 0
    parser_logs: int = 0
    orphan_logs: int = 0
    kept: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    problem_count: int = 0
    seconds: float = 0.0


def thread_count(request: Json) -> int:
    given = request.get("threads")
    return whole_number("retention_log_threads", DEFAULT_THREADS if given is None else given, 1, 256)


def open_store(install: Install, request: Json) -> Store:
    return Bucket(install) if request.get("store") == "remote" else Disk(install.log_dir, thread_count(request))


def clean_logs(install: Install, request: Json) -> Json:
    with closing(open_store(install, request)) as store, opened(install, request) as context:
        return _LogPass(context, store).run()


class _LogPass:
    def __init__(self, context: Context, store: Store) -> None:
        self._started = time.monotonic()
        self._context, self._request = context, context.request
        self._pace = Pace(self._request, context.policy.now, _SHARE_OF_BUDGET)
        self._layouts = find_layouts(context)
        self._store = store
        self._locator = Locator(context, self._layouts, self._store)
        self._share, self._sharers = map(int, self._request.get("share") or (0, 1))
        resume = self._request.get("resume") or {}
        self._tally = Tally(**resume.get("tally", {}))
        self._cleaned = list(Ids.unpack(resume["cleaned"])) if resume else []
        self._lock = threading.Lock()

    def run(self) -> Json:
        context, tally = self._context, self._tally
        sweep = Sweep(context, self._layouts, self._store, self._locator) if self._request.get("orphans") else None
        may_be_empty = isinstance(self._store, Disk) and remote_folder(context.install)
        if not (self._request.get("resume") or self._request.get("verified") or may_be_empty):
            require_recent_logs(context, self._locator, self._store)
        try:
            done = self._pace.drive(self._batches(), [self._clear_runs] * _LANES)
            done = done and self._clear_parser_logs() and (not sweep or self._sweep(sweep))
        except ToolkitError as error:
            self._problem(str(error))
            done = True
        finally:
            notes = self._store.finish()
        tally.seconds += time.monotonic() - self._started
        selection, cleaned = context.selection, Ids(self._cleaned)
        total = len(selection.runs) + len(selection.log_runs)
        verb = "found" if context.dry_run else "removed"
        if not done and not self._pace.out_of_budget:
            removed = tally.logs + tally.parser_logs + tally.orphan_logs
            return {
                "resume": {"tally": asdict(tally), "cleaned": cleaned.pack(), **context.selection_to_carry()},
                "progress": f"logs: {removed:,} {verb}, {tally.position:,} of {total:,} runs, {tally.seconds:.0f} s",
            }
        result = {
            **{
                name: getattr(tally, name)
                for name in ("changed", "logs", "parser_logs", "orphan_logs", "kept", "problems")
            },
            "place": self._store.name,
            "backlog": total - tally.position,
            "seconds": round(tally.seconds, 1),
            "notes": notes,
            "cleaned": replace(selection, runs=cleaned, log_runs=Ids(), rehearsed=context.dry_run).pack(),
        }
        if tally.problems:
            more = tally.problem_count - len(tally.problems)
            result.update(failed=True, msg=" ".join(tally.problems) + (f" And {more:,} more." if more else ""))
        return result

    def _is_mine(self, dag_id: str) -> bool:
        return bool(zlib.crc32(dag_id.encode()) % self._sharers == self._share)

    def _batches(self) -> Iterator[tuple[list[int], Claims]]:
        context, selection = self._context, self._context.selection
        recheck = Recheck(context, selection)
        # Runs that keep their rows come up every night, so of those the newest, which still have logs, go first.
        waiting = islice(chain(selection.runs, reversed(selection.log_runs.ordered)), self._tally.position, None)
        while batch := list(islice(waiting, _RUNS_PER_BATCH)):
            named = context.db.stream(
                f"SELECT r.id, r.dag_id, coalesce(r.run_id, '') FROM {context.sql.runs} WHERE {among('r.id', batch)}"
            )
            mine = {run: (dag_id, run_id) for run, dag_id, run_id in named if self._is_mine(dag_id)}
            unsafe = {run for run, ids in mine.items() if not is_safe(*ids)}
            # A run with no logs here has none to lose, and the row pass checks it again anyway.
            here = [run for run, ids in mine.items() if run not in unsafe and self._locator.may_have_logs(*ids)]
            revived = recheck.revived(context.db, here) if here else set()
            going = [run for run in here if run not in revived]
            runs = self._locator.runs(among("r.id", going)) if going else []
            claims = self._locator.claims(runs, partial(self._loses_its_logs, revived))
            self._keep(REVIVED, len(revived))
            self._keep("its id leads out of its log folder", len(unsafe))
            self._tally.position += len(batch)
            yield [run for run in mine if run not in revived and run not in unsafe], claims

    def _loses_its_logs(self, revived: set[int], run: int) -> bool:
        selection = self._context.selection
        return run not in revived and (run in selection.runs or run in selection.log_runs)

    def _clear_runs(self, batch: tuple[list[int], Claims]) -> None:
        runs, claims = batch
        listed = claims.listed(self._context.policy.now.timestamp())
        outcomes = self._clear("logs", listed, claims.spared)
        missed = (claim.folder for claim, outcome in zip(listed, outcomes) if outcome == Outcome())
        self._locator.presence.note_misses(folder[0] for folder in missed if len(folder) == 2)
        blocked: set[int] = set()
        written: set[int] = set()
        for claim, outcome in zip(listed, outcomes):
            for obstacle in outcome.obstacles:
                (blocked if obstacle.cause else written).update(claims.owners(claim.folder, obstacle))
        self._keep("a log could not be removed", len(blocked))
        self._keep(REVIVED, len(written - blocked))
        with self._lock:
            selected = self._context.selection.runs
            self._cleaned += [run for run in runs if run not in blocked and run not in written and run in selected]

    def _clear_parser_logs(self) -> bool:
        if not self._tally.parser_done and self._share == 0 and isinstance(self._store, Disk):
            self._clear("parser_logs", parser_claims(self._context, self._store), None)
        self._tally.parser_done = True
        return True

    def _sweep(self, sweep: Sweep) -> bool:
        if not self._tally.swept_to:
            sweep.require_a_match()
        spared = self._locator.shape_of_runs(frozenset(self._locator.nested))

        def batches() -> Iterator[list[Claim]]:
            waiting = (dag_id for dag_id in sweep.dag_ids if dag_id > self._tally.swept_to and self._is_mine(dag_id))
            while dag_ids := list(islice(waiting, _DAGS_PER_BATCH)):
                claims = sweep.claims(dag_ids)
                self._tally.swept_to = dag_ids[-1]
                yield claims

        def clear(claims: list[Claim]) -> None:
            self._clear("orphan_logs", claims, spared)

        return self._pace.drive(batches(), [clear] * _LANES)

    def _clear(self, kind: str, claims: Sequence[Claim], spared: Shape | None) -> list[Outcome]:
        outcomes = self._store.clear(claims, spared, self._context.dry_run)
        with self._lock:
            setattr(self._tally, kind, getattr(self._tally, kind) + sum(outcome.files for outcome in outcomes))
            self._tally.changed |= any(outcome.files or outcome.emptied for outcome in outcomes)
        for obstacle in (obstacle for outcome in outcomes for obstacle in outcome.obstacles if obstacle.cause):
            self._problem(f"Cannot remove {'/'.join([self._store.name, *obstacle.path])!r}: {obstacle.cause}.")
        return outcomes

    def _keep(self, reason: str, runs: int) -> None:
        if runs:
            with self._lock:
                self._tally.kept[reason] = self._tally.kept.get(reason, 0) + runs

    def _problem(self, text: str) -> None:
        with self._lock:
            self._tally.problem_count += 1
            self._tally.problems = [*self._tally.problems, text][-_PROBLEMS_SHOWN:]
