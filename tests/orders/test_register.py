"""The register, from commands that the starter model parses."""

import pytest

from tests.orders.builders import NETWORK, list_actions, summarize_actions

BLOCK = "101|05 08:00|自接令时起，许昌站至临颍站间上行线封锁。"
LIMIT = "101|05 08:00|自接令时起，许昌站至临颍站间上行线K770+000至K774+000限速80km/h。"
WORKS = "101|05 08:00|自3月5日9时起至11时30分，许昌站至临颍站间下行线封锁施工。"
POSTS = ("km_from_m", "km_to_m")


def test_block_holds_from_its_issue_until_a_reopening_in_either_station_order(issue_commands):
    index = issue_commands(BLOCK, "102|05 09:50|自10时起，临颍站至许昌站间上行线开通。")
    assert summarize_actions(index, "05 07:59") == summarize_actions(index, "05 10:00") == []
    [action] = list_actions(index, "05 09:59")
    assert (action["kind"], action["command"]["number"], action["unconfirmed"]) == ("block", "101", False)
    assert (action["valid_from"], action["valid_until"]) == (
        "2026-03-05T08:00+08:00",
        "2026-03-05T10:00+08:00",
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("许昌站至临颍站间下行线开通。", ["block"]),
        ("临颍站至孟庙站间上行线开通。", ["block"]),
        ("许昌站3道开通。", ["block"]),
        ("许昌站至临颍站间上行线暂缓开通。", ["block", "prohibit"]),
        ("确认正常后方可开通许昌站至临颍站间上行线。", ["block", "conditional"]),
        ("取消许昌站至临颍站间上行线限速。", ["block"]),
        ("许昌站至临颍站间上行线K770+000至K771+000开通。", ["block ?ending_scope_unclear"]),
        ("许昌站至临颍站间区间开通。", []),
    ],
)
def test_only_a_reopening_of_its_track_ends_a_block(issue_commands, text, expected):
    assert summarize_actions(issue_commands(BLOCK, f"102|05 10:00|{text}"), "05 11:00") == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("许昌站至临颍站间上下行线封锁。", "许昌站至临颍站间上行线开通。", "block 许昌 临颍 down"),
        ("许昌站至临颍站间区间封锁。", "许昌站至临颍站间下行线开通。", "block 许昌 临颍 up"),
        ("许昌站Ⅱ道、3道封锁。", "许昌站2道开通。", "block 许昌 3"),
        ("许昌站至漯河站间上行线封锁。", "临颍站至许昌站间上行线开通。", "block 临颍 漯河 up"),
    ],
)
def test_partial_reopening_leaves_the_rest(issue_commands, first, second, expected):
    index = issue_commands(f"101|05 08:00|{first}", f"102|05 10:00|{second}", network=NETWORK)
    assert summarize_actions(index, "05 11:00", "from", "to", "direction", "tracks") == [expected]


def test_reopening_does_not_end_a_later_or_a_planned_block(issue_commands):
    index = issue_commands(
        "101|05 07:00|自3月6日9时起至11时，许昌站至临颍站间上行线封锁。",
        "102|05 08:00|自12时起，许昌站至临颍站间上行线开通。",
        "103|05 10:00|自接令时起，许昌站至临颍站间上行线封锁。",
    )
    assert [action["command"]["number"] for action in list_actions(index, "06 10:00")] == ["101", "103"]


def test_lift_of_a_part_leaves_both_ends(issue_commands):
    index = issue_commands(LIMIT, "102|05 10:00|取消许昌站至临颍站间上行线K772+000至K771+000限速。")
    expected = ["speed_limit 770000 771000", "speed_limit 772000 774000"]
    assert summarize_actions(index, "05 11:00", *POSTS) == expected


def test_first_train_limits_outlast_the_reopening_that_orders_them(issue_commands):
    index = issue_commands(
        BLOCK, "102|05 10:00|许昌站至临颍站间上行线开通，开通后第一列限速25km/h，第二列限速45km/h。"
    )
    assert summarize_actions(index, "05 10:30", "nth_train") == ["speed_limit 1", "speed_limit 2"]
    assert summarize_actions(index, "06 10:30") == []


def test_daily_window_crosses_midnight_and_a_reopening_ends_one_night(issue_commands):
    index = issue_commands(
        "101|04 08:00|3月5日至7日每日23时至2时，许昌站至临颍站间上行线封锁。",
        "102|06 01:00|许昌站至临颍站间上行线开通。",
    )
    blocked_times, free_times = (
        ("05 23:00", "06 00:59", "06 23:30", "08 01:59"),
        ("05 01:00", "06 01:30", "07 12:00"),
    )
    assert [summarize_actions(index, time) for time in blocked_times] == [["block"]] * 4
    assert [summarize_actions(index, time) for time in free_times] == [[]] * 3


def test_daily_limit_with_no_dates_repeats_until_it_is_lifted(issue_commands):
    index = issue_commands(
        "101|04 08:00|每日0时30分至4时30分许昌站至临颍站间上行线限速60km/h。",
        "102|20 12:00|取消许昌站至临颍站间上行线限速。",
    )
    assert [len(list_actions(index, time)) for time in ("20 01:00", "19 12:00", "21 01:00")] == [1, 0, 0]


def test_extension_keeps_the_block_of_the_works(issue_commands):
    index = issue_commands(WORKS, "102|05 11:00|许昌站至临颍站间下行线施工延迟至12时30分。")
    assert summarize_actions(index, "05 12:29") == ["block", "works"]
    assert summarize_actions(index, "05 12:30") == summarize_actions(index, "05 08:59") == []


def test_cancelled_works_leave_their_block(issue_commands):
    index = issue_commands(WORKS, "102|05 08:30|取消3月5日许昌站至临颍站间下行线封锁施工。")
    assert summarize_actions(index, "05 10:00") == ["block"]


def test_postponed_reopening_frees_nothing_until_the_next_one(issue_commands):
    index = issue_commands(
        BLOCK,
        "102|05 09:00|自12时起，许昌站至临颍站间上行线开通。",
        "103|05 11:00|许昌站至临颍站间上行线暂缓开通。",
        "104|05 14:00|许昌站至临颍站间上行线开通。",
    )
    assert summarize_actions(index, "05 13:00") == ["block", "prohibit"]
    assert summarize_actions(index, "05 14:00") == []


@pytest.mark.parametrize(
    ("time", "expected"), [("05 11:00", "block"), ("05 12:30", "block ?ending_withdrawn")]
)
def test_revoked_reopening_restores_the_block(issue_commands, time, expected):
    index = issue_commands(
        BLOCK, "102|05 09:00|自12时起，许昌站至临颍站间上行线开通。", f"103|{time}|前发102号命令取消。"
    )
    assert summarize_actions(index, "05 13:00") == [expected]


def test_resumption_applies_to_its_trains_and_dates(issue_commands):
    index = issue_commands(
        "101|01 08:00|3月10日起北京西开K599/8次、K21次停运。",
        "102|02 08:00|3月12日北京西开K21次恢复开行。",
        "103|03 08:00|3月15日起北京西开K599/8次恢复开行。",
    )
    expected = {
        "09": [],
        "11": ["K599/K598/K21"],
        "12": ["K599/K598"],
        "13": ["K599/K598/K21"],
        "20": ["K21"],
    }
    for day, trains in expected.items():
        assert summarize_actions(index, f"{day} 12:00", "trains") == [f"suspend {each}" for each in trains]
    assert summarize_actions(index, "11 12:00", train="k598次") == ["suspend"]
    assert summarize_actions(index, "20 12:00", train="K599/8") == []


def test_cancelled_extra_train_runs_on_its_other_dates(issue_commands):
    index = issue_commands(
        "101|01 08:00|3月6日至7日郑州东开G4001次加开。", "102|02 08:00|3月6日加开的G4001次取消。"
    )
    assert (summarize_actions(index, "06 12:00"), summarize_actions(index, "07 12:00")) == ([], ["add"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("前发3月5日第50号命令取消。", []),
        ("前发50号命令第二项取消。", ["block 1", "power_off 3"]),
        ("前发50号命令第1、3项取消。", ["speed_limit 2"]),
        ("前发3月4日第50号命令取消。", ["block 1", "power_off 3", "speed_limit 2"]),
    ],
)
def test_revocation_by_the_header_number_and_item(issue_commands, text, expected):
    index = issue_commands(
        "a||调度命令\n2026年3月5日 8时00分 第50号\n1、许昌站至临颍站间上行线封锁。\n"
        "2、临颍站至孟庙站间下行线限速60km/h。\n3、孟庙站至漯河站间接触网停电。",
        f"b|05 10:00|{text}",
    )
    assert summarize_actions(index, "05 11:00", "item") == expected
    assert len(list_actions(index, "05 09:00")) == 3


@pytest.mark.parametrize(
    ("revocation", "expected"),
    [
        ("05 10:00|前发101号命令取消。", ["block 孟庙"]),
        ("05 10:00|前发3月3日第101号命令取消。", ["block 许昌"]),
        ("04 10:00|前发101号命令取消。", ["block 许昌"]),
        ("06 10:00|前发101号命令取消。", ["block 孟庙 ?ambiguous_number", "block 许昌 ?ambiguous_number"]),
    ],
)
def test_number_that_repeats_on_another_day(issue_commands, revocation, expected):
    index = issue_commands("101|03 08:00|孟庙站至漯河站间上行线封锁。", BLOCK, f"102|{revocation}")
    assert summarize_actions(index, "06 11:00", "from") == expected


def test_revocation_for_one_train_keeps_the_limit_for_the_others(issue_commands):
    index = issue_commands(LIMIT, "102|05 10:00|K600次前发101号运行揭示命令取消。")
    assert summarize_actions(index, "05 11:00", "excepted_trains") == ["speed_limit K600"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("前发101号命令更正为：许昌站至临颍站间上行线K771+000至K772+000限速60km/h。", "60 771000 772000"),
        ("前发101号命令中限速改为45km/h。", "45 770000 774000"),
    ],
)
def test_amendment_replaces_the_limit(issue_commands, text, expected):
    index = issue_commands(LIMIT, f"102|05 10:00|{text}")
    assert summarize_actions(index, "05 09:00", "speed_kmh", *POSTS) == ["speed_limit 80 770000 774000"]
    assert summarize_actions(index, "05 11:00", "speed_kmh", *POSTS) == [f"speed_limit {expected}"]


def test_chain_of_revocations_does_not_restore_the_first_limit(issue_commands):
    index = issue_commands(
        LIMIT,
        "102|06 08:00|前发101号命令取消，许昌站至临颍站间上行线K770+000至K774+000限速100km/h。",
        "103|07 08:00|前发102号命令取消。",
    )
    assert summarize_actions(index, "06 09:00", "speed_kmh") == ["speed_limit 100"]
    assert summarize_actions(index, "07 09:00") == []


def test_filters(issue_commands):
    index = issue_commands(
        "101|05 08:00|许昌站至漯河站间上行线封锁。",
        "102|05 08:10|京广线下行线K790+000至K791+000限速45km/h。",
        "103|05 08:20|K599次在许昌站临时停车2分钟。",
        network=NETWORK,
    )

    def list_kinds(**filters):
        return summarize_actions(index, "05 09:00", network=NETWORK, **filters)

    assert list_kinds(station="孟庙站") == list_kinds(section="孟庙站至临颍站间") == ["block", "speed_limit"]
    assert list_kinds(station="许昌") == ["block", "extra_stop"]
    assert list_kinds(station="许昌", kind="block") == list_kinds(section="临颍-许昌") == ["block"]
    assert list_kinds(train="K599") == ["extra_stop"]
