from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import ToolkitError
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.schedule.typed import read_date, read_schedule

AFTERNOON, MIDNIGHT = datetime(2022, 5, 29, 14, 30), datetime(2022, 5, 29)
FORMS = ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y/%m/%d %H:%M", "%d %B %Y %H:%M", "%b %d, %Y %I:%M %p", "%Y%m%dT%H%M"]


@given(
    st.datetimes(datetime(1971, 1, 1), datetime(2100, 1, 1)).map(lambda each: each.replace(second=0, microsecond=0)),
    st.sampled_from(FORMS),
    st.sampled_from(["", "UTC", "Z", "+10:00", "-0330", "UTC+10", "America/Argentina/Buenos_Aires", "Etc/GMT-3"]),
)
def test_any_moment_in_any_usual_form(moment, form, zone):
    assert read_date(f" {moment:{form}}  {zone}", "start") == (moment, zone or None)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (date(2022, 5, 29), (MIDNIGHT, None)),
        (20220529, (MIDNIGHT, None)),
        ("2022-5-29", (MIDNIGHT, None)),
        ("2022-01-04", (datetime(2022, 1, 4), None)),
        ("29.05.2022", (MIDNIGHT, None)),
        ("5/29/2022", (MIDNIGHT, None)),
        ("'2022-05-29'", (MIDNIGHT, None)),
        ("2022-05-29\u00a014:30", (AFTERNOON, None)),
        ("2022-05-29 utc", (MIDNIGHT, "utc")),
        ("2022-05-29T14:30:00.000Z", (AFTERNOON, "Z")),
        ("2022-05-29T14:30-04", (AFTERNOON, "-04")),
        ("2022-05-29T14:30+10:00[Australia/Melbourne]", (AFTERNOON, "Australia/Melbourne")),
    ],
)
def test_dates(typed, expected):
    assert read_date(typed, "start") == expected


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("01/02/2024", "could be 2024-01-02 or 2024-02-01"),
        ("2024-02-30", "not a date"),
        ("2024-13-01", "not a date"),
        ("2024-02", "not a date"),
        ("14:30", "not a date"),
        ("24-02-03", "not a date"),
        (870, "not a date"),
        ("", "not a date"),
        ("2024-01-01 10:00 AEST", "no clear zone"),
    ],
)
def test_doubtful_dates_are_refused_by_name(typed, cause):
    with pytest.raises(ToolkitError, match=f"^start: '{typed}' .*{cause}"):
        read_date(typed, "start")


@given(st.text("0123456789-/:. TZ+UCapm", max_size=25))
def test_any_text_is_a_date_or_a_plain_refusal(text):
    try:
        assert read_date(text, "start").local.year >= 1970
    except ToolkitError as error:
        assert str(error).startswith("start: ")


@pytest.mark.parametrize(
    "typed", ["90m", "1h30m", "1.5 hours", "1 hour and 30 minutes", "every 90 min", "PT1H30M", "timedelta(minutes=90)"]
)
def test_intervals(typed):
    assert read_schedule(typed, "cron") == timedelta(minutes=90)


def test_cron_strings_and_presets():
    typed = [" 0  6 * *\t1-5 ", "'0 6 * * MON'", "Daily", "@DAILY", "every day"]
    assert [read_schedule(each, "cron") for each in typed] == [
        "0 6 * * 1-5",
        "0 6 * * MON",
        "@daily",
        "@daily",
        timedelta(1),
    ]


@pytest.mark.parametrize("typed", ["10", "0 6 * *", "0m", "5 ms", "1 month", "P1M", "-1d"])
def test_doubtful_schedules_are_refused_by_name(typed):
    with pytest.raises(ToolkitError) as refusal:
        read_schedule(typed, "cron")
    assert repr(typed) in str(refusal.value)
