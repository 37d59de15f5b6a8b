"""What-ifs, answered by each release's own timetables."""

import pytest

from harness.airflow import Airflow
from harness.ansible import playbook
from harness.releases import CURRENT
from tests.integration.schedule.asking import ALL_RELEASES, column, info, inside, what_ifs

MELBOURNE, CHICAGO = "Australia/Melbourne", "America/Chicago"


def melbourne(cron, start, count):
    return {"cron": cron, "start": f"{start} {MELBOURNE}", "count": count, "catchup": True}


REQUESTS = {
    "ten past": {"cron": "10 * * * *", "start": "2022-05-29 14:30 UTC", "catchup": True},
    "utc daily": {"cron": "@daily", "start": "2022-04-01", "timezone": MELBOURNE, "count": 190},
    "local ten": melbourne("0 10 * * *", "2022-04-01", 190),
    "half past two": melbourne("30 2 * * *", "2022-03-31", 190),
    "half hours, April": melbourne("*/30 * * * *", "2022-04-03 01:00", 8),
    "half hours, October": melbourne("*/30 * * * *", "2022-10-02 01:00", 5),
    "two hours, April": melbourne("0 */2 * * *", "2022-04-03 00:00", 4),
    "two hours, October": melbourne("0 */2 * * *", "2022-10-01 20:00", 6),
    "a day": melbourne("timedelta(days=1)", "2022-04-01 10:00", 4),
    "nine and five": melbourne("0 9,17 * * *", "2022-04-02 00:00", 5),
    "before the gap": melbourne("0 1-3 * * *", "2022-10-02 01:00", 2),
    "day or weekday": {"cron": "0 0 13 * 5", "start": "2024-01-01", "count": 4},
    "Chicago, March": {"cron": "0 2 * * *", "start": "2024-03-08", "dag_timezone": CHICAGO},
    "Chicago, November": {"cron": "0 1 * * *", "start": "2024-11-01", "dag_timezone": CHICAGO},
    "no catchup": {"cron": "@daily", "start": "2024-01-01", "unpause": "2024-01-10 15:00", "catchup": False},
    "catchup": {"cron": "@daily", "start": "2024-01-01", "unpause": "2024-01-10 15:00", "catchup": True},
    "default catchup": {"cron": "@daily", "start": "2024-01-01", "manual_run": "2024-01-05"},
    "24 April": {"cron": "0 0 * * *", "start": "2025-04-23"},
    "moving": {"cron": "@daily", "start": "now"},
    "ends": {"cron": "@daily", "start": "2024-01-01", "end": "2024-01-03", "count": 9},
    "once": {"cron": "@once", "start": "2024-01-01 09:00+01:00"},
    "bad cron": {"cron": "61 * * * *", "start": "2024-01-01"},
    "never": {"cron": "0 0 30 2 *", "start": "2024-01-01"},
    "bad preset": {"cron": "@dayly", "start": "2024-01-01"},
    "bad zone": {"cron": "@daily", "start": "2024-01-01", "timezone": "Europe/Pariss"},
    "bad DAG zone": {"cron": "@daily", "start": "2024-01-01", "dag_timezone": "Mars"},
    "backwards": {"cron": "@daily", "start": "2024-01-02", "end": "2024-01-01"},
    "no start": {"cron": "@daily"},
    "no cron": {"start": "2024-01-01"},
    "too many": {"cron": "@daily", "start": "2024-01-01", "count": 1001},
}
PRESETS = {
    "@hourly": "2024-01-02 01:00",
    "@daily": "2024-01-03 00:00",
    "@midnight": "2024-01-03 00:00",
    "@weekly": "2024-01-07 00:00",
    "@monthly": "2024-02-01 00:00",
    "@quarterly": "2024-04-01 00:00",
    "@yearly": "2025-01-01 00:00",
}
REQUESTS.update({preset: {"cron": preset, "start": "2024-01-02 00:30", "timezone": CHICAGO} for preset in PRESETS})


@pytest.fixture(scope="module", params=ALL_RELEASES)
def airflow(request, tmp_path_factory):
    return Airflow(request.param, tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def answers(airflow):
    return what_ifs(airflow, REQUESTS)


def local_times(answer, *days):
    return [fires[5:] for fires in column(answer, zone="local") if fires[5:10] in days]


def says(answer, text):
    return any(text in note for note in answer["notes"])


def test_the_first_run_fires_at_the_end_of_its_interval_on_airflow_2(airflow, answers):
    first = answers["ten past"]["runs"][0]["utc"]
    assert first["logical_date"] == "2022-05-29 15:10"
    assert first["fires"] == ("2022-05-29 16:10" if airflow.version < (3,) else "2022-05-29 15:10")


def test_a_utc_schedule_drifts_and_a_local_one_does_not(answers):
    days = ("04-02", "04-03", "10-01", "10-02")
    assert local_times(answers["utc daily"], *days) == ["04-02 11:00", "04-03 10:00", "10-01 10:00", "10-02 11:00"]
    assert says(answers["utc daily"], "the run of 11:00 fires at 10:00 from 2022-04-03, then at 11:00 from 2022-10-02")
    assert local_times(answers["local ten"], *days) == [f"{day} 10:00" for day in days]
    in_utc = {"2022-04-01 23:00", "2022-04-03 00:00", "2022-10-01 00:00", "2022-10-01 23:00"}
    assert in_utc <= set(column(answers["local ten"]))
    assert not says(answers["local ten"], "2022-04-03") and not says(answers["local ten"], "2022-10-02")


def test_a_time_in_the_changing_hour(answers):
    answer = answers["half past two"]
    assert local_times(answer, "04-02", "04-03", "04-04") == ["04-02 02:30", "04-03 02:30", "04-04 02:30"]
    assert local_times(answer, "10-01", "10-02", "10-03") == ["10-01 02:30", "10-02 03:30", "10-03 02:30"]
    assert {"2022-04-02 16:30", "2022-10-01 16:30"} <= set(column(answer))
    assert says(answer, "02:30 comes twice and fires once, the second time (16:30 UTC)")
    assert says(answer, "02:30 does not exist, so that run fires at 03:30")


def test_a_schedule_of_every_hour_keeps_its_pace(answers):
    april = " ".join(time[6:] for time in local_times(answers["half hours, April"], "04-03"))
    assert "01:30 02:00 02:30 02:00 02:30 03:00" in april
    assert "01:30 03:00 03:30" in " ".join(time[6:] for time in local_times(answers["half hours, October"], "10-02"))
    assert says(answers["half hours, April"], "on a day of 25 hours")


def test_an_interval_counts_real_time(answers):
    assert local_times(answers["a day"], "04-02", "04-03") == ["04-02 10:00", "04-03 09:00"]
    assert says(answers["a day"], "the run of 10:00 fires at 09:00 from 2022-04-03")


def test_where_releases_differ_at_a_clock_change(airflow, answers):
    spurious = airflow.version < (2, 8)
    assert ("04-03 08:00" in local_times(answers["nine and five"], "04-03")) == spurious
    assert says(answers["nine and five"], "makes this release fire at 2022-04-03 08:00") == spurious
    if airflow.release in CURRENT:
        assert {"2022-04-02 16:00", "2022-04-02 18:00"} <= set(column(answers["two hours, April"]))
        assert "2022-04-02 15:00" not in column(answers["two hours, April"])
        assert {"10-02 03:00", "10-02 04:00"} <= set(local_times(answers["two hours, October"], "10-02"))
        first = column(answers["before the gap"], "logical_date", "local")[0]
        assert (first == "2022-10-02 01:00") == (airflow.release == "3.4")


def test_chicago(answers):
    march, november = answers["Chicago, March"], answers["Chicago, November"]
    assert [fires for fires in column(march) if "03-09" <= fires[5:] < "03-12"] == [
        "2024-03-09 08:00",
        "2024-03-10 08:00",
        "2024-03-11 07:00",
    ]
    assert says(march, "On 2024-03-10 in America/Chicago, 02:00 does not exist")
    assert [fires for fires in column(november) if "11-03" in fires] == ["2024-11-03 07:00"]
    assert says(november, "01:00 comes twice and fires once, the second time")


def test_presets_and_the_two_day_fields(answers):
    assert {preset: column(answers[preset], "logical_date")[0] for preset in PRESETS} == PRESETS
    assert [date[8:10] for date in column(answers["day or weekday"], "logical_date")] == ["05", "12", "13", "19"]
    assert says(answers["day or weekday"], "fires on either")


def test_unpausing(airflow, answers):
    on_2 = airflow.version < (3,)
    assert answers["no catchup"]["runs_on_unpausing"] == {"runs": 1, "exact": True}
    assert column(answers["no catchup"], "logical_date")[0] == ("2024-01-09 00:00" if on_2 else "2024-01-10 00:00")
    assert [run["overdue"] for run in answers["no catchup"]["runs"]] == [True, False, False, False, False]
    assert column(answers["no catchup"])[1] == "2024-01-11 00:00"
    assert answers["catchup"]["runs_on_unpausing"] == {"runs": 9 if on_2 else 10, "exact": True}
    assert says(answers["no catchup"], f"1 run at once; with catchup on it would be {9 if on_2 else 10} runs")
    assert answers["default catchup"]["catchup"] == on_2


def test_a_manual_run_covers_the_day_before_on_airflow_2(airflow, answers):
    answer = answers["default catchup"]
    covered = [answer["manual_run"]["utc"][end] for end in ("interval_start", "interval_end")]
    # Up to 2.3, an interval that ends at that very moment does not count as complete.
    days = (3, 4) if airflow.version < (2, 4) else (4, 5) if airflow.version < (3,) else (5, 5)
    assert covered == [f"2024-01-0{day} 00:00" for day in days]
    assert says(answer, "A backfill of that date covers 2024-01-05 00:00 to 2024-01-06") == (airflow.version < (3,))


def test_the_logical_date_differs_between_2_and_3(airflow, answers):
    answer = answers["24 April"]
    (run,) = (run["utc"] for run in answer["runs"] if run["utc"]["fires"] == "2025-04-24 00:00")
    day = "2025-04-23 00:00" if airflow.version < (3,) else "2025-04-24 00:00"
    assert (run["logical_date"], run["interval_start"], run["interval_end"]) == (day, day, "2025-04-24 00:00")
    assert says(answer, "[scheduler] create_cron_data_intervals")
    assert says(answer, "By Airflow 3's defaults" if airflow.version < (3,) else "By Airflow 2's defaults")
    family = "DataInterval" if airflow.version < (3,) else "Trigger"
    assert (answer["timetable"], answers["a day"]["timetable"]) == (f"Cron{family}Timetable", f"Delta{family}Timetable")


def test_a_moving_start_date_promises_no_run(answers):
    assert (answers["moving"]["runs"], answers["moving"]["certain"]) == ([], False)


def test_schedules_that_end(answers):
    assert [date[:10] for date in column(answers["ends"], "logical_date")] == ["2024-01-01", "2024-01-02", "2024-01-03"]
    assert column(answers["once"]) == ["2024-01-01 08:00"]


def test_a_refusal_names_the_value(answers):
    named = {
        "bad cron": "'61 * * * *'",
        "never": "'0 0 30 2 *'",
        "bad preset": "'@dayly'",
        "bad zone": "'Europe/Pariss' is not a time zone. Did you mean Europe/Paris?",
        "bad DAG zone": "schedule_dag_timezone: 'Mars'",
        "backwards": "is before schedule_start",
        "no start": "needs schedule_start",
        "no cron": "also needs schedule_cron",
        "too many": "from 1 to 1,000",
    }
    assert {name: answers[name] for name, text in named.items() if text not in answers[name]} == {}


SHORTCUTS = """
import random
from datetime import datetime, timedelta
from itertools import takewhile
rng, wrong = random.Random(7), []
for _ in range(25):
    zone = rng.choice(["UTC", "Australia/Melbourne", "Europe/London", "America/Chicago"])
    fields = ["0", "15,45"], ["*", "2", "1-4", "*/5", "9,17"], ["*", "*", "1-6"], ["*"], ["*", "1-5"]
    cron = " ".join(map(rng.choice, fields))
    given = rng.choice([cron, cron, cron, timedelta(hours=rng.randint(2, 40))])
    start = datetime(2024, *rng.choice([(3, 5), (3, 27), (10, 1), (10, 23)]), rng.randrange(24), tzinfo=zones.UTC)
    now, end = (start + timedelta(hours=rng.randrange(1, 250)) for _ in range(2))
    timetable = timetables.default_timetable(given, zones.zone_named(zone), rng.random() < 0.5)
    schedule = timetables.Schedule(timetable, zone, start, rng.choice([None, end]), True)
    runs = list(takewhile(lambda run: run.due <= now + zones.WEEK, schedule.runs(now)))
    if runs:
        stepped = sum(run.due <= now for run in runs), [run.due for run in runs if run.due > now]
        if stepped != (pace.backlog(schedule, runs[0], now).runs, pace.week_ahead(schedule, runs[0], now)):
            wrong.append(str((given, zone, start, now, schedule.end, schedule.kind)))
print(json.dumps(wrong))
"""


@pytest.mark.parametrize("release", CURRENT)
def test_counting_by_days_equals_asking_for_every_run(release, tmp_path):
    assert inside(Airflow(release, tmp_path), SHORTCUTS) == []


@pytest.mark.parametrize(("release", "value", "kind"), [("2.11", False, "Trigger"), ("3.4", True, "DataInterval")])
def test_the_installs_settings_apply_and_its_home_stays_as_it_is(release, value, kind, tmp_path):
    airflow = Airflow(release, tmp_path)
    (tmp_path / "airflow.cfg").write_text(
        f"[core]\ndefault_timezone = Asia/Tokyo\n[scheduler]\ncreate_cron_data_intervals = {value}\n"
        f"catchup_by_default = {value}\n"
    )
    answer = info(airflow, cron="@daily", start="2024-01-01")
    assert (answer["timetable"], answer["dag_timezone"]) == (f"Cron{kind}Timetable", "Asia/Tokyo")
    assert (answer["catchup"], column(answer, "logical_date")[0]) == (value, "2023-12-31 15:00")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["airflow.cfg", "dags"]


def test_the_playbook_takes_unquoted_dates(tmp_path):
    typed = "{schedule_cron: 10 * * * *, schedule_start: 2022-05-29 14:30:00, schedule_end: 2022-05-30}"
    done = playbook("schedule", "-e", typed, schedule_timezone=MELBOURNE, **Airflow("2.11", tmp_path).variables)
    assert "1   2022-05-29 16:10   2022-05-29 15:10   2022-05-29 15:10 to 2022-05-29 16:10" in done.stdout
    assert "2022-05-30 02:10 +10:00" in done.stdout
    assert done.returncode == 0 and "changed=0" in done.stdout


def test_a_value_that_ansible_cut_at_a_space_is_refused(tmp_path):
    done = playbook("schedule", "-e", "schedule_cron=@daily schedule_start=2022-05-29 14:30")
    assert done.returncode and "cut at a space" in done.stdout
