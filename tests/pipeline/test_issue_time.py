from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.pipeline.issued_at import CHINA, IssueTime, read_issue_time

MARCH_6 = 1_772_726_400_123
KAFKA_TIME = "2026-03-06T00:00:00.123+08:00"


def read_value(value, timestamp=MARCH_6):
    return read_issue_time({"issued_at": value}, timestamp)


@settings(derandomize=True, max_examples=300)
@given(st.datetimes(datetime(2002, 1, 1), datetime(2029, 12, 31)))
def test_every_format_of_a_time_parses_to_that_time(date_time):
    date_time = date_time.replace(second=0, microsecond=0, tzinfo=CHINA)
    seconds = int(date_time.timestamp())
    numbers = [seconds, seconds * 1000, seconds * 10**6, float(seconds)]
    numbers += [int(f"{date_time:%Y%m%d%H%M}{suffix}") for suffix in ("", "00", "00000")]
    patterns = [
        "%Y年%m月%d日%H时%M分",
        "%Y/%m/%d %I:%M %p",
        "%Y-%m-%d %H:%M:%S",
        "%Y%m%dT%H%M%S",
        "%FT%T.000+08:00",
    ]
    for value in [*numbers, *map(str, numbers), *map(date_time.strftime, patterns)]:
        issue_time = read_value(value)
        assert (issue_time.issued_on, issue_time.reported_at) == (
            date_time.date(),
            f"{date_time:%FT%T}.000+08:00",
        ), value


@pytest.mark.parametrize("value", ["20260305", 20260305, "2026-03-05", "２０２６．３．５", "2026年3月5日"])
def test_a_date_alone_leaves_the_reports_time_to_the_timestamp(value):
    assert (read_value(value).issued_on, read_value(value).reported_at) == (date(2026, 3, 5), KAFKA_TIME)
    assert read_value(value, None).reported_at is None


@pytest.mark.parametrize("value", [None, "", " \u3000"])
def test_an_empty_value_is_absent(value):
    assert read_value(value) == read_issue_time({}, MARCH_6) == IssueTime(None, date(2026, 3, 6), KAFKA_TIME)


@pytest.mark.parametrize(
    "value",
    [
        "secret",
        "05/03/2026",
        "08:30",
        "2026-02-30",
        "9月5日",
        0,
        -1,
        True,
        [],
        {},
        1e300,
        2026030508,
        "2603050830",
        "20261305083000",
    ],
)
def test_an_unusable_value_gives_a_warning_and_no_day(value):
    issue_time = read_value(value)
    assert (issue_time.issued_on, issue_time.received_on, issue_time.reported_at) == (None, None, KAFKA_TIME)
    assert str(issue_time.warning).startswith("bad_issued_at: ")
    assert "secret" not in str(issue_time.warning)


def test_a_missing_year_comes_from_the_timestamp_only():
    january_1 = 1_767_225_600_000
    assert read_value("12月31日下午8时30分", january_1).reported_at == "2025-12-31T20:30:00.000+08:00"
    assert read_value("12月31日下午8时30分", None).warning


def test_an_epoch_value_that_resembles_a_date_needs_the_timestamp_to_agree():
    assert read_value(2026030508, 2026030508_000).issued_on == date(2034, 3, 15)


@settings(derandomize=True, max_examples=500)
@given(st.text("0129年月日时分:-/.T+Z ") | st.text() | st.integers() | st.floats())
def test_any_value_gives_a_sortable_time(value):
    reported_at = read_value(value).reported_at
    assert (
        datetime.fromisoformat(reported_at).astimezone(CHINA).isoformat(timespec="milliseconds")
        == reported_at
    )
