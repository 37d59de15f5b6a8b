"""Who does what among the hosts of one install. It only weighs their results, so the play and the timer share it.

Each host's log pass returns the runs that it cleaned. Rows go only for runs that are cleaned on every volume, so
nothing that goes wrong with sharing out the work can lose a log.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from ..process import Json
from .ids import Ids
from .logs.evidence import no_recent_logs

# How a host stands in the play.
HERE, TO_COME, FINISHED, LEFT_OUT = "here", "to come", "finished", "left out"


def cause(result: Json) -> str:
    """When a module cannot even start, the reason is only in its stderr."""
    last_words = result.get("module_stderr", "").strip().splitlines()[-3:]
    if last_words:
        return " ".join(["Ansible could not run the module:", *last_words])
    return str(result.get("msg", "The host did not answer."))


@dataclass
class Host:
    name: str
    turn: str
    survey: Json = field(default_factory=dict)
    logs: Json = field(default_factory=dict)
    remote_logs: Json = field(default_factory=dict)
    rows: Json = field(default_factory=dict)

    @property
    def is_surveyed(self) -> bool:
        return "database" in self.survey


class Fleet:
    def __init__(self, hosts: list[Host], options: Json) -> None:
        self.hosts, self.options = hosts, options
        self.surveyed = [host for host in hosts if host.is_surveyed]
        self.here = [host for host in hosts if host.turn == HERE]
        self.is_last_turn = all(host.turn != TO_COME for host in hosts)
        self.plan = next((host.survey for host in self.surveyed if "selection" in host.survey), {})

    @property
    def selector(self) -> str | None:
        return self.here[-1].name if self.here and not self.plan else None

    @property
    def speaker(self) -> str | None:
        """The host that trims and reports: the last, as under `serial` no other has seen all the rest."""
        able = [host for host in self.here if host.is_surveyed]
        return able[-1].name if able and self.is_last_turn else None

    def refusal(self) -> str | None:
        """Why nothing may be deleted anywhere."""
        for host in self.hosts:
            if host.survey.get("refused"):
                return f"{host.name}: {host.survey['msg']}" if len(self.hosts) > 1 else str(host.survey["msg"])
        for mark, what in (("database", "use different databases"), ("policy", "have different retention settings")):
            differing = {host.survey[mark]: host for host in self.surveyed}.values()
            if len(differing) > 1:
                names = " and ".join(f"{host.name} ({host.survey['database_url']})" for host in differing)
                return f"{names} {what}. If they are separate Airflows, give each its own airflow_install."
        looked = [host.survey for host in self.surveyed if "log_dir" in host.survey]
        has_none = [survey["has_recent_logs"] is False and not survey["remote"] for survey in looked]
        if looked and all(has_none) and self.is_last_turn and not self.options.get("one_of_several"):
            return no_recent_logs(", ".join(sorted({survey["log_dir"] for survey in looked})))
        return None

    def log_duty(self, host: Host) -> Json:
        refusal = self.refusal()
        if refusal or not host.is_surveyed:
            return {"stop": refusal or cause(host.survey)}
        if self.options.get("rows_only"):
            return {}
        duty: Json = {"selection": self.plan.get("selection")}
        has_runs = (
            not self.plan or self.plan["expired_runs"] or self.plan["log_only_runs"] or self.options.get("orphans")
        )
        volume = self._volumes()[host.survey["volume"]]
        sharers = [each.name for each in volume if each.turn == HERE]
        earlier = [each.logs for each in volume if each.turn == FINISHED]
        already_clean = earlier and all("cleaned" in logs and not logs["problems"] for logs in earlier)
        if (has_runs or host.survey["has_old_parser_logs"]) and not already_clean:
            duty["share"] = [sharers.index(host.name), len(sharers)]
        duty["remote"] = bool(has_runs and self.options.get("remote_logs") and "selection" in host.survey)
        return duty

    def holding_back(self) -> list[str]:
        """The hosts because of which no row may go."""
        causes = []
        for host in self.hosts:
            if host.turn == LEFT_OUT:
                causes.append(f"{host.name} is not in this play")
            elif not host.is_surveyed:
                causes.append(f"{host.name} failed or is unreachable")
            elif any(result and "cleaned" not in result for result in (host.logs, host.remote_logs)):
                causes.append(f"{host.name} did not finish its logs")
        return causes

    def row_duty(self) -> Json | None:
        if self.refusal() or self.holding_back() or not self.plan:
            return None
        drops = self.options.get("drop_leftovers") and self.plan["leftover_tables"]
        if not self.plan["has_old_history"] and not drops:
            return None
        selection = self.plan["selection"]
        if self.options.get("rows_only"):
            return {"selection": selection}
        places = [[host.logs for host in volume] for volume in self._volumes().values()]
        places += [[host.remote_logs for host in self.hosts]] if self.options.get("remote_logs") else []
        runs = Ids.unpack(selection["runs"])
        for results in places:
            receipts = {result["cleaned"]["runs"] for result in results if result}
            if selection["runs"] not in receipts:
                runs = Ids(set(runs).intersection(run for receipt in receipts for run in Ids.unpack(receipt)))
        rehearsed = any(result["cleaned"]["rehearsed"] for results in places for result in results if result)
        return {"selection": {**selection, "runs": runs.pack(), "rehearsed": rehearsed}}

    def _volumes(self) -> dict[str, list[Host]]:
        volumes: dict[str, list[Host]] = {}
        for host in self.surveyed:
            volumes.setdefault(host.survey["volume"], []).append(host)
        return volumes
