"""What the timer starts: python toolkit.pyz JOB.json [--check]"""

from __future__ import annotations

import fcntl
import json
import sys
import time
from functools import partial
from pathlib import Path

from ...errors import ToolkitError
from ...install.location import Location
from ...process import Json, describe
from ...worker import enter
from ..fleet import HERE, Fleet, Host
from ..logs.job import clean_logs
from ..pace import until_done
from ..report import report
from ..rows.job import clean_rows
from ..survey import survey
from .mail import send_failure
from .metrics import write_metrics


def main() -> int:
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--check"]):
        sys.exit(__doc__)
    dry_run = len(sys.argv) > 2
    job = json.loads(Path(sys.argv[1]).read_bytes())
    try:
        # NFS locks only a file that is open for writing. The kernel drops the lock with the process, however it ends.
        with open(sys.argv[1], "r+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print("The previous clean-up is still running.")
                return 0
            figures = _clean(job, dry_run)
    except Exception as error:
        figures = {"summary": [], "problems": [describe(error)]}
    if job["metrics_file"] and not dry_run:
        try:
            write_metrics(job["metrics_file"], job["install"], figures)
        except OSError as error:
            figures["problems"].append(describe(error))
    text = "\n".join([*figures["summary"], *figures["problems"]])
    print(text)
    if figures["problems"] and job["mail"] and not dry_run:
        send_failure(job["mail"], job["host"], text)
    return 1 if figures["problems"] else 0


def _clean(job: Json, dry_run: bool) -> Json:
    install = enter(Location(**job["location"]))
    options = {**job["options"], "check_mode": dry_run, "started": time.time()}
    host = Host(job["host"], HERE, survey(install, options))
    fleet = Fleet([host], options)
    duty = fleet.log_duty(host)
    if "stop" in duty:
        raise ToolkitError(duty["stop"])
    logs = {**options, "selection": duty.get("selection"), "verified": True}
    if "share" in duty:
        host.logs = until_done(partial(clean_logs, install), logs)
    if duty.get("remote"):
        host.remote_logs = until_done(partial(clean_logs, install), {**logs, "store": "remote"})
    rows = fleet.row_duty() if job["trims"] else None
    if rows:
        host.rows = until_done(partial(clean_rows, install), {**options, **rows})
    return report(fleet, dry_run, trims=job["trims"])
