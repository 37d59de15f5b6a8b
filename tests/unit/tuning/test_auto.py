import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import ToolkitError
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.catalog import Option
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.tuning.auto import INTERVALS, Host
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.tuning.plan import make_plan
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.tuning.release import Release, split
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.tuning.site import Found, Site
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.tuning.workload import Workload

DEFAULTS = {
    "core.min_serialized_dag_update_interval": "30",
    "core.parallelism": "32",
    "database.sql_alchemy_max_overflow": "10",
    "database.sql_alchemy_pool_size": "5",
    "scheduler.dag_stale_not_seen_duration": "600",
    "scheduler.min_file_process_interval": "30",
    "scheduler.parsing_processes": "2",
    "scheduler.scheduler_idle_sleep_time": "1",
    "webserver.workers": "4",
}
RELEASE = Release("2.11.2", {split(name): Option(value, False, "string") for name, value in DEFAULTS.items()})


class Tuned:
    """An airflow.cfg as Airflow generates it, with the site's edits."""

    def __init__(self, **edits):
        self.values = {name.split(".")[1]: value for name, value in DEFAULTS.items()} | edits
        self.record = {}

    def run(self, seconds=30, files=300, cores=2, connections=97, peers=1, profile="auto", **options):
        site = Site(RELEASE, lambda name: Found(self.values[name[1]], "the file", False), self.record)
        request = {"profile": profile, "options": options, "custom_options": None, "cpu_budget": 5}
        host = Host(cores, Workload(files, seconds), 5, connections, peers=peers)
        plan = make_plan(site, request, lambda name: self.values[name[1]], lambda: host)
        changes = {key: value for (_, key), value in plan.changes.items()}
        self.values |= changes
        self.record, self.choices = plan.record, {choice.name[1]: choice for choice in plan.choices}
        return changes


@pytest.mark.parametrize(
    ("seconds", "cores", "interval"), [(0, 2, 30), (3, 2, 30), (3.1, 2, 60), (30, 8, 90), (99, 2, 300)]
)
def test_the_interval_is_the_shortest_within_the_budget(seconds, cores, interval):
    site = Tuned()
    site.run(seconds, cores=cores)
    assert site.values["min_file_process_interval"] == str(interval)


@given(st.floats(0, 3000), st.integers(1, 64), st.integers(60, 4000))
def test_the_interval_stays_within_half_the_stale_age(seconds, cores, age):
    site = Tuned(dag_stale_not_seen_duration=str(age))
    site.run(seconds, cores=cores)
    assert int(site.values["min_file_process_interval"]) <= age / 2
    assert int(site.values["min_file_process_interval"]) in INTERVALS


@given(st.floats(0.1, 500), st.lists(st.floats(0.55, 1.9), max_size=4), st.integers(1, 16), st.integers(10, 2000))
def test_noise_changes_nothing(seconds, noise, cores, connections):
    site = Tuned()
    site.run(seconds, cores=cores, connections=connections)
    record = site.record
    for factor in noise:
        assert site.run(seconds * factor, cores=cores, connections=connections) == {}
        assert site.record == record


def test_real_growth_is_followed():
    site = Tuned()
    site.run(5, files=50)
    assert site.run(8, files=80) == {"min_file_process_interval": "90"}
    assert site.run(20, files=80) == {"min_file_process_interval": "240"}


@given(st.integers(5, 3000), st.integers(1, 6), st.integers(0, 3000), st.integers(1, 64))
def test_nothing_is_raised_past_the_connection_limit(limit, peers, files, cores):
    site = Tuned()
    site.run(files / 3, files, cores, limit, peers)
    pool, parsers = int(site.values["sql_alchemy_pool_size"]), int(site.values["parsing_processes"])
    assert (pool == 5 and parsers <= 2) or peers * (7 * (pool + 10) + parsers + 32) <= limit * 0.8


def test_a_roomy_database_gets_a_larger_pool_and_an_unreachable_one_changes_nothing():
    site = Tuned()
    assert site.run(300, 1000, 16, 1000)["sql_alchemy_pool_size"] == "25"
    assert site.run(300, 1000, 16, None) == {}


def test_the_sites_own_values_stay_and_a_profiles_do_not():
    site = Tuned(parsing_processes="7")
    site.run(profile="low_cpu")
    site.values["min_serialized_dag_update_interval"] = "120"

    assert site.run(5) == {
        "min_file_process_interval": "60",
        "scheduler_idle_sleep_time": "1",
        "sql_alchemy_pool_size": "5",
    }
    assert (
        site.choices["parsing_processes"].action == site.choices["min_serialized_dag_update_interval"].action == "kept"
    )
    assert re.search(r"within 6\d seconds", site.choices["min_file_process_interval"].cost)


def test_a_given_option_wins_and_is_the_sites_own_afterwards():
    site = Tuned()
    assert site.run(min_file_process_interval=45) == {"min_file_process_interval": "45"}
    assert site.run() == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheduler.min_file_proces_interval": 1}, "nearest is scheduler.min_file_process_interval"),
        ({"core.parsing_processes": 1}, "nearest is scheduler.parsing_processes"),
        ({"min_file_process_interval": "5m"}, "whole number"),
        ({"min_file_process_interval": 1.5}, "whole number"),
        ({"parsing_processes": 0}, "at least 1"),
        ({"parallelism": None}, "no value"),
        ({"parallelism": "1\n[core]"}, "one line"),
        ({"max_threads": 3, "scheduler": {"parsing_processes": 4}}, "given twice"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ToolkitError, match=message):
        Tuned().run(**options)
