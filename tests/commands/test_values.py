from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.schema.review_reasons import ReviewCode
from streamer.tasks.commands.values import listings, measures
from streamer.tasks.commands.values.dates import check_date_distance, parse_dates
from streamer.tasks.commands.values.stock import parse_stock
from streamer.tasks.commands.values.trains import expand_trains, parse_trains

deterministic_settings = settings(derandomize=True, max_examples=200, deadline=None)


@pytest.mark.parametrize(
    ("text", "trains"),
    [
        ("G3190/87", ["G3190", "G3187"]),
        ("2641/4/1", ["2641", "2644"]),
        ("0070/69", ["0070", "0069"]),
        ("K998/1001", ["K998", "K1001"]),
        ("D311/G312", ["D311", "G312"]),
        ("0G71-G71次、DJ8502/3", ["0G71", "G71", "DJ8502", "DJ8503"]),
    ],
)
def test_slashes_replace_the_last_digits(text, trains):
    assert expand_trains(text) == trains
    assert not parse_trains(text)[1]


@pytest.mark.parametrize("text", ["G0123", "K1234/987"])
def test_an_impossible_train_has_a_review_reason(text):
    assert parse_trains(text)[1]


@deterministic_settings
@given(st.integers(1000, 9990), st.integers(1, 9), st.sampled_from(["G", "0G", "FK", "DJ", ""]))
def test_any_slash_form_expands_to_both_numbers(first, step, prefix):
    first_digits, second_digits = str(first), str(first + step)
    prefix_length = next(index for index in range(4) if first_digits[index] != second_digits[index])
    assert expand_trains(f"{prefix}{first_digits}/{second_digits[prefix_length:]}") == [
        prefix + first_digits,
        prefix + second_digits,
    ]


@pytest.mark.parametrize(
    ("text", "issued_on", "days"),
    [
        ("4月6-8日", "2026-04-01", ["2026-04-06", "2026-04-07", "2026-04-08"]),
        ("4月2,4、9日", "2026-04-01", ["2026-04-02", "2026-04-04", "2026-04-09"]),
        ("4月29日、5月1日至2日", "2026-04-01", ["2026-04-29", "2026-05-01", "2026-05-02"]),
        ("12月31日至1月1日", "2026-12-20", ["2026-12-31", "2027-01-01"]),
        ("1月2日", "2026-12-30", ["2027-01-02"]),
        ("12月31日", "2027-01-01", ["2026-12-31"]),
        ("1日", "2026-04-30", ["2026-05-01"]),
        ("即日起至4月2日", "2026-04-01", ["2026-04-01", "2026-04-02"]),
        ("2026-04-05", "2026-04-01", ["2026-04-05"]),
        ("26年4月5号", "2026-04-01", ["2026-04-05"]),
    ],
)
def test_date_expressions_are_expanded(text, issued_on, days):
    parsed = parse_dates(text, date.fromisoformat(issued_on))
    assert ([day.isoformat() for day in parsed.days], parsed.review_reasons) == (days, [])


@pytest.mark.parametrize(
    "text",
    ["2月30日", "2月29日", "13月1日", "3月9日至3月5日", "3月9日至5日", "2026年3月1日至2062年3月2日"],
)
def test_an_impossible_date_has_a_review_reason(text):
    assert parse_dates(text, date(2026, 3, 1)).review_reasons[0].code is ReviewCode.IMPOSSIBLE_DATE


def test_a_date_without_a_year_requires_the_issue_date():
    assert parse_dates("3月5日", None).review_reasons[0].code is ReviewCode.INCOMPLETE_DATE
    assert parse_dates("2026年3月5日至6日", None).days == [date(2026, 3, 5), date(2026, 3, 6)]


def test_a_distant_date_has_a_review_reason():
    assert check_date_distance([date(2025, 3, 5)], date(2026, 3, 1))
    assert not check_date_distance([date(2026, 2, 27)], date(2026, 3, 1))


@deterministic_settings
@given(st.dates(date(2020, 1, 1), date(2030, 1, 1)), st.integers(-5, 90), st.integers(0, 120), st.booleans())
def test_any_range_without_years_round_trips(issued_on, offset_days, length_days, alternate):
    first = issued_on + timedelta(offset_days)
    last = first + timedelta(length_days)
    parsed = parse_dates(
        f"{first.month}月{first.day}日至{last.month}月{last.day}日", issued_on, alternate=alternate
    )
    assert parsed.days == [first + timedelta(offset) for offset in range(0, length_days + 1, 1 + alternate)]
    assert not parsed.review_reasons


@pytest.mark.parametrize(
    ("text", "stock"),
    [
        ("CRH380A统-2901+2902", ("CRH380A", ["2901", "2902"])),
        ("CR400AF-A-2099", ("CR400AF-A", ["2099"])),
        ("CR400AF2044", ("CR400AF", ["2044"])),
        ("CRH380BG 5601", ("CRH380BG", ["5601"])),
        ("CRH2A-4001+CRH2A-4002", ("CRH2A", ["4001", "4002"])),
        ("CRH6A", ("CRH6A", [])),
    ],
)
def test_stock_is_parsed_into_type_and_units(text, stock):
    assert parse_stock(text) == stock


@pytest.mark.parametrize("text", ["K12+050", "K12+50M", "12KM050M", "12公里50米", "12.05公里"])
def test_posts_are_parsed_in_meters(text):
    assert measures.parse_post_meters(text) == 12050


def test_a_timetable_is_parsed_into_stops():
    assert listings.parse_timetable(
        "合肥南站23:40开,六安(4G)6日0:05/08,金寨0:30通,麻城北1:02到、1:06开,汉口2:00到(3道)"
    ) == [
        {"place": "合肥南", "depart": "23:40"},
        {"place": "六安", "arrive": "00:05", "depart": "00:08", "track": "4"},
        {"place": "金寨", "pass": "00:30"},
        {"place": "麻城北", "arrive": "01:02", "depart": "01:06"},
        {"place": "汉口", "arrive": "02:00", "track": "3"},
    ]


def test_consist_and_capacity_are_parsed():
    assert listings.parse_consist("ZY1(28)、ZE2(残,85)、CA") == [
        {"type": "ZY", "count": 1, "seats": 28},
        {"type": "ZE", "count": 2, "seats": 85},
        {"type": "CA", "count": 1},
    ]
    assert listings.parse_capacity("定员由576人改为576+576") == 1152
