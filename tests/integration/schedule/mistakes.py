"""A DAG folder with schedule mistakes. A comment names each finding that its line must get."""

import re

HEAD = """\
from datetime import datetime, timedelta, timezone
import pendulum
from airflow import DAG
from airflow.decorators import dag, task
"""
FILES = {
    "common/defaults.py": """\
from datetime import datetime
import pendulum

ARGS = {
    "owner": "data",
    "start_date": datetime(2024, 1, 1),  # naive_date shared_a shared_b
}


def recently():
    return pendulum.today("UTC").subtract(days=3)  # moving_start through_helper
""",
    "naive.py": """\
from common.defaults import ARGS
START = datetime(2024, 1, 1)  # naive_date by_name

by_name = DAG("by_name", SCHEDULE=None, start_date=START)
with DAG(
    "ends",
    SCHEDULE=None,
    start_date=pendulum.datetime(2024, 1, 1),
    end_date=datetime(2090, 1, 1),  # naive_date ends
) as ends:
    task(task_id="plain")(lambda: None)()
    task(task_id="late", start_date=datetime(2024, 6, 1))(lambda: None)()  # naive_date ends
shared_a = DAG("shared_a", SCHEDULE=None, default_args=ARGS)
shared_b = DAG("shared_b", SCHEDULE=None, default_args={**ARGS, "retries": 1})
as_text = DAG("as_text", SCHEDULE=None, default_args=dict(start_date="2024-01-01"))  # naive_date as_text


@dag(
    SCHEDULE=None,
    start_date=datetime(2024, 2, 1),  # naive_date decorated
)
def decorated():
    pass


made = decorated()


def build(name, start):
    return DAG(name, SCHEDULE=None, start_date=start)


built = build(
    "built",
    datetime(2024, 3, 1),  # naive_date built
)
built_well = build("built_well", datetime(2024, 3, 1, tzinfo=timezone.utc))
""",
    "moving.py": """\
from common import defaults
never = DAG("never", SCHEDULE="@daily", start_date=pendulum.now("UTC"))  # moving_start never
through_helper = DAG("through_helper", SCHEDULE=None, start_date=defaults.recently())
disguised = DAG("disguised", SCHEDULE=None, start_date=eval("pendulum.now()"))  # moving_start disguised
stamped = DAG("stamped", SCHEDULE=None, start_date=pendulum.datetime(2024, 1, 1), description=str(datetime.now()))
""",
    "clocks.py": """\
local = {"start_date": pendulum.datetime(2024, 1, 1, tz="Australia/Melbourne"), "catchup": False}
in_utc = {"start_date": pendulum.datetime(2024, 1, 1), "catchup": False}
a = DAG("in_the_gap", SCHEDULE="30 2 * * *", **local)  # clock_change,airflow3_shift in_the_gap
b = DAG("at_ten", SCHEDULE="0 10 * * *", **local)  # airflow3_shift at_ten
c = DAG("by_interval", SCHEDULE=timedelta(days=1), **local)  # clock_change,airflow3_shift by_interval
d = DAG("drifts", SCHEDULE="@daily", **in_utc)  # utc_drift,airflow3_shift drifts
e = DAG("hourly", SCHEDULE="10 * * * *", **in_utc)  # airflow3_shift hourly
f = DAG("yearly", SCHEDULE="@yearly", **in_utc)  # airflow3_shift yearly
g = DAG("once", SCHEDULE="@once", **in_utc)
from airflow.timetables.interval import CronDataIntervalTimetable
h = DAG("explicit", TIMETABLE=CronDataIntervalTimetable("10 * * * *", pendulum.timezone("UTC")), **in_utc)
for each in (b, b, b, e, h):
    with each:
        task(task_id=f"first_{len(each.tasks)}")(lambda: None)() >> task(task_id=f"then_{len(each.tasks)}")(lambda: 1)()
""",
    "floods.py": """\
old = {"start_date": pendulum.datetime(2024, 1, 1), "is_paused_upon_creation": True}
a = DAG("flood", SCHEDULE="@hourly", catchup=True, **old)  # catchup_flood,airflow3_shift flood
b = DAG("no_catchup", SCHEDULE="@hourly", catchup=False, **old)  # airflow3_shift no_catchup
c = DAG("few", SCHEDULE="@daily", catchup=True, end_date=pendulum.datetime(2024, 1, 5), **old)
""",
    "broken.py": "import no_such_module  # unchecked\n",
}


def plant(airflow):
    """Writes the folder, and returns its findings as (kind, file, line, DAG ids)."""
    old = airflow.version < (2, 4)
    expected = set()
    for name, body in FILES.items():
        text = body if "/" in name else HEAD + body
        text = text.replace("SCHEDULE", "schedule_interval" if old else "schedule")
        (airflow.dags / name).parent.mkdir(exist_ok=True)
        (airflow.dags / name).write_text(text.replace("TIMETABLE", "timetable" if old else "schedule"))
        for number, line in enumerate(text.splitlines(), 1):
            kinds, *dags = re.search(r"(?:  # (.*))?$", line)[1].split() if "  # " in line else [""]
            expected |= {(kind, name, number, tuple(dags)) for kind in kinds.split(",") if kind}
    return {each for each in expected if each[0] != "airflow3_shift" or airflow.version < (3,)}
