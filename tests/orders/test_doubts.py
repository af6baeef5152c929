"""A doubtful order never frees a track. These records are built directly."""

import pytest

from streamer.errors import InvalidInputError
from streamer.state.orders.record_file import build_index
from tests.orders.builders import NO_NETWORK, build_action, build_record, list_actions, summarize_actions

BLOCK = build_record(101, "05 08:00", build_action("block", direction="up"))
REOPEN = build_action("reopen", direction="up")
REVOKE = {"kind": "revoke", "revokes": "101"}


def summarize_records(time, *records, keys=()):
    return summarize_actions(build_index(records, NO_NETWORK), time, *keys)


@pytest.mark.parametrize("action", [REOPEN, REVOKE, build_action("cancel", of="block")])
def test_record_under_review_ends_nothing_until_a_revision_replaces_it(action):
    doubtful = build_record(102, "05 10:00", action, status="review")
    confirmed = {**doubtful, "status": "ok", "revision": 2, "reviewed": {"by": "li"}}
    assert summarize_records("05 09:00", BLOCK, doubtful) == ["block"]
    assert summarize_records("05 11:00", BLOCK, doubtful) == ["block ?ending_under_review"]
    assert summarize_records("05 11:00", confirmed, BLOCK, doubtful) == []


def test_revision_replaces_only_its_own_record():
    doubtful = {**BLOCK, "status": "review"}
    same_id = build_record(101, "04 08:00", build_action("power_off"))
    corrected = build_record(
        101, "05 08:00", build_action("block", direction="down"), revision=2, reviewed={"by": "li"}
    )
    assert summarize_records("05 09:00", doubtful) == ["block ?under_review"]
    assert summarize_records("05 09:00", corrected, doubtful, same_id, keys=["direction"]) == [
        "block down",
        "power_off",
    ]


def test_resend_is_listed_once():
    assert summarize_records("05 09:00", BLOCK, {**BLOCK, "source": {"line": 9}}) == ["block"]


@pytest.mark.parametrize(
    ("fields", "doubt"),
    [
        ({"excepted": "3道"}, "ending_scope_unclear"),
        ({"train_class": "freight"}, "ending_scope_unclear"),
        ({"tracks": ["3"]}, "ending_scope_unclear"),
        ({"starts": "train", "start_train": "K600"}, "ending_time_unknown"),
        ({"end_time": "12:00"}, "ending_time_unknown"),
    ],
)
def test_qualified_reopening(fields, doubt):
    reopening = build_record(102, "05 10:00", REOPEN | fields)
    assert summarize_records("05 13:00", BLOCK, reopening) == [f"block ?{doubt}"]


def test_reopening_on_a_train_s_arrival_ends_the_current_block_after_a_day_but_no_planned_one():
    planned = build_record(100, "05 07:00", build_action("block", direction="up", start_time="15:00"))
    reopening = build_record(102, "05 10:00", REOPEN | {"starts": "train", "start_train": "K600"})
    actual = summarize_records("06 10:00", planned, BLOCK, reopening, keys=["start_time"])
    assert actual == ["block 15:00 ?ending_time_unknown"]


def test_reopening_of_another_line_or_for_a_time():
    block = build_record(101, "05 08:00", build_action("block", line="京广线"))
    high_speed = build_record(102, "05 09:00", build_action("reopen", line="京广高速线"))
    temporary = build_record(
        103, "05 09:30", build_action("reopen", line="京广铁路", start_time="10:00", end_time="11:00")
    )
    times = ("05 09:45", "05 10:30", "05 11:00")
    assert [summarize_records(time, block, high_speed, temporary) for time in times] == [
        ["block"],
        [],
        ["block"],
    ]


def test_posts_without_a_line_or_stations_end_only_an_equal_range():
    limit = build_record(
        101, "05 08:00", build_action("speed_limit", km_from_m=5000, km_to_m=6000, speed_kmh=45)
    )
    for km_to_m, expected in ((6000, []), (7000, ["speed_limit ?ending_scope_unclear"])):
        lift = build_record(
            102, "05 09:00", build_action("lift_speed_limit", (), km_from_m=5000, km_to_m=km_to_m)
        )
        assert summarize_records("05 10:00", limit, lift) == expected


def test_records_with_no_time():
    undated_block, undated_reopening = (
        build_record("a", None, build_action("block")),
        build_record("b", None, REOPEN),
    )
    assert summarize_records("01 00:00", undated_block) == ["block ?no_issue_time"]
    assert summarize_records("20 00:00", BLOCK, undated_reopening) == ["block ?ending_time_unknown"]
    [action] = list_actions(
        build_index([undated_block, build_record("c", "05 10:00", REOPEN)], NO_NETWORK), "20 00:00"
    )
    assert (action["valid_from"], action["valid_until"], len(action["doubts"])) == (None, None, 2)


def test_commands_with_only_a_date_of_issue():
    def summarize_day(block_id, reopening_id, time, block_fields=(), reopening_fields=()):
        block = build_record(block_id, "05", build_action("block", direction="up") | dict(block_fields))
        return summarize_records(
            time, block, build_record(reopening_id, "05", REOPEN | dict(reopening_fields))
        )

    assert summarize_day("a", "b", "07 00:00") == ["block ?ending_time_unknown"]
    assert summarize_day(7, 8, "05 23:00") == ["block ?ending_time_unknown"]
    assert summarize_day(7, 8, "06 00:00") == []
    assert summarize_day(8, 7, "06 00:00") == ["block"]
    assert summarize_day("a", "b", "05 11:00", {"start_time": "09:00"}, {"start_time": "11:00"}) == []


def test_kafka_timestamps_order_commands_within_a_minute():
    def summarize_seconds(block_second, reopening_second):
        block = build_record(
            "a", None, build_action("block", direction="up"), reported_at=f"2026-03-05T08:00:{block_second}"
        )
        return summarize_records(
            "05 09:00",
            block,
            build_record("b", None, REOPEN, reported_at=f"2026-03-05T08:00:{reopening_second}"),
        )

    assert (summarize_seconds(10, 20), summarize_seconds(20, 10)) == ([], ["block"])


@pytest.mark.parametrize(
    ("issued_at", "fields", "expected_start", "expected_end"),
    [
        ("05 23:50", {"start_time": "00:10", "end_time": "02:00"}, "06T00:10", "06T02:00"),
        ("05 14:00", {"start_time": "09:00", "end_time": "16:00"}, "05T14:00", "05T16:00"),
        ("05 20:00", {"start_time": "09:00", "end_time": "11:00"}, "06T09:00", "06T11:00"),
        ("06 00:05", {"start_time": "23:50", "end_time": "02:00"}, "06T00:05", "06T02:00"),
        ("05 22:00", {"end_time": "01:00"}, "05T22:00", "06T01:00"),
        ("05 22:00", {"dates": ["2026-03-05"], "end_time": "01:00"}, "05T22:00", "06T01:00"),
        (
            "04 08:00",
            {"dates": ["2026-03-05"], "start_time": "23:00", "end_time": "02:00"},
            "05T23:00",
            "06T02:00",
        ),
        (
            "04 08:00",
            {"dates": ["2026-03-05", "2026-03-06"], "start_time": "09:00", "end_time": "24:00"},
            "05T09:00",
            "07T00:00",
        ),
    ],
)
def test_times_of_day(issued_at, fields, expected_start, expected_end):
    index = build_index([build_record(1, issued_at, build_action("block", **fields))], NO_NETWORK)
    [action] = list_actions(index, expected_start.replace("T", " "))
    assert (action["valid_from"][8:16], action["valid_until"][8:16]) == (expected_start, expected_end)


def test_restriction_with_one_date_and_no_end_stays_unconfirmed():
    record = build_record(1, "04 08:00", build_action("block", dates=["2026-03-05"]))
    assert [summarize_records(f"{day} 12:00", record) for day in ("04", "05", "06")] == [
        [],
        ["block"],
        ["block ?no_end_time"],
    ]


def test_cancelled_night_works_end_whole_and_leave_the_night_before():
    dates = ["2026-03-05", "2026-03-06"]
    works = build_record(
        1, "04 08:00", build_action("works", dates=dates, start_time="23:00", end_time="02:00", daily=True)
    )
    cancellation = build_record(2, "05 08:00", build_action("cancel", of="works", dates=dates[1:]))
    times = ("06 01:00", "06 23:30", "07 01:00")
    assert [summarize_records(time, works, cancellation) for time in times] == [["works"], [], []]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({"dates": ["2026-03-05"], "start_time": "09:00"}, "block"), ({}, "block ?ending_scope_unclear")],
)
def test_cancellation_with_no_end_leaves_the_later_windows(fields, expected):
    series = build_record(
        1, "04 08:00", build_action("block", start_time="09:00", end_time="11:00", daily=True)
    )
    cancellation = build_record(2, "05 08:00", build_action("cancel", of="block", **fields))
    actual = [summarize_records(f"{day} 10:00", series, cancellation) for day in ("04", "05", "06")]
    assert actual == [["block"], [], [expected]]


def test_doubtful_extension_or_amendment_applies_the_stricter_reading():
    works = build_record(
        101, "05 08:00", build_action("works", end_time="11:00"), build_action("speed_limit", speed_kmh=80)
    )
    extension = build_record(102, "05 10:00", build_action("extend_works", end_time="12:00"), status="review")
    assert summarize_records("05 11:30", works, extension) == ["speed_limit", "works ?possibly_extended"]
    for speed, expected in ((45, 45), (120, 80)):
        amendment = build_record(
            103,
            "05 10:00",
            REVOKE | {"kind": "amend"},
            {"kind": "speed_limit", "speed_kmh": speed},
            status="review",
        )
        assert summarize_records("05 11:30", works, amendment, keys=["speed_kmh"]) == [
            f"speed_limit {expected} ?ending_under_review"
        ]


def test_amendment_of_an_end_time_and_one_that_restates_nothing():
    block = build_record(101, "05 08:00", build_action("block", end_time="11:00"))
    amend = REVOKE | {"kind": "amend"}
    later_end = build_record(102, "05 10:00", amend, {"kind": "block", "end_time": "13:00"})
    assert [
        summarize_records(time, block, later_end, keys=["from"]) for time in ("05 12:59", "05 13:00")
    ] == [["block 许昌"], []]
    assert summarize_records("05 10:30", block, build_record(102, "05 10:00", amend)) == [
        "block ?unclear_amendment"
    ]


def test_revocation_of_an_item_that_cannot_be_identified():
    for item in ("2", "1(3)"):
        revocation = build_record(102, "05 10:00", REVOKE | {"revokes_item": item})
        assert summarize_records("05 11:00", BLOCK, revocation) == ["block ?ambiguous_number"]


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "halt"},
        {"dates": ["2026-02-30"]},
        {"dates": ["9999-12-31"]},
        {"end_time": "noon"},
        {"trains": "G1"},
    ],
)
def test_invalid_action_is_refused(fields):
    with pytest.raises(InvalidInputError, match="not a command record"):
        build_index([build_record(1, "05 08:00", build_action("block") | fields)], NO_NETWORK)


def test_record_under_review_does_not_take_over_the_revocation_of_a_reopening():
    reopening = build_record(102, "05 09:00", REOPEN)
    same_number = build_record(102, "06 08:00", build_action("power_off"), status="review")
    revocation = build_record(103, "06 09:00", REVOKE | {"revokes": "102"})
    assert summarize_records("06 10:00", BLOCK, reopening, same_number, revocation) == [
        "block ?ending_withdrawn"
    ]
