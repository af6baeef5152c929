"""Drafts against the register and the network, through the starter model."""

import pytest

from streamer.state.orders.drafts import check_draft
from streamer.state.orders.times import parse_moment
from tests.orders.builders import NETWORK, NO_NETWORK, expand_time, summarize_actions


@pytest.fixture(scope="module")
def index(issue_commands):
    return issue_commands(
        "101|05 08:00|自3月5日9时起至11时30分，许昌站至临颍站间下行线封锁施工。",
        "102|05 08:05|孟庙站至漯河站间上行线K809+000至K811+000限速60km/h。",
        "103|05 08:10|3月5日至6日北京西开K599/8次停运。",
        "104|05 08:15|严禁向孟庙站至漯河站间接触网送电。",
        "105|05 08:20|孟庙站3道封锁。",
        "106|05 08:25|临颍站至孟庙站间接触网停电。",
        network=NETWORK,
    )


@pytest.fixture
def run_check(parse_commands, index):
    def check_text(text, time="05 10:00", network=NETWORK):
        [record] = parse_commands(f"draft|{time}|{text}")
        return check_draft(record, index, network, parse_moment(expand_time(time)))

    return check_text


@pytest.mark.parametrize(
    ("text", "code", "excerpt", "number"),
    [
        ("准3月5日许昌站至临颍站间加开57003次。", "train_into_blocked_section", "许昌站至临颍站", "101"),
        ("准3月5日许昌站至漯河站间加开57003次。", "train_into_blocked_section", "许昌站至漯河站", "101"),
        ("K600次在临颍站至许昌站间下行线反方向运行。", "train_into_blocked_section", "临颍站至许昌站", "101"),
        ("K21次在孟庙站变更为3道接车。", "train_into_blocked_section", "孟庙站", "105"),
        ("准3月5日临颍站至孟庙站间加开D9002次。", "train_into_dead_section", "临颍站至孟庙站", "106"),
        ("许昌站至临颍站间下行线接触网送电。", "power_on_during_works", "许昌站至临颍站", "101"),
        ("孟庙站至漯河站间上行线K810+000至K812+000限速80km/h。", "conflicting_speeds", "80km/h", "102"),
        ("孟庙站至漯河站间上行线K600次限速120km/h。", "conflicting_speeds", "120km/h", "102"),
        ("3月6日北京西开K598次加开。", "train_runs_and_is_suspended", "K598", "103"),
        ("孟庙站至漯河站间接触网送电。", "prohibited_order", "孟庙站至漯河站", "104"),
        ("许昌站至临颍站间下行线K770+000至K771+000开通。", "uncertain_cancellation", "许昌站至临颍站", "101"),
    ],
)
def test_finding_names_its_span_and_the_contradicted_order(run_check, text, code, excerpt, number):
    finding = next(each for each in run_check(text)["findings"] if "order" in each)
    assert (finding["code"], finding["order"]["command"]["number"]) == (code, number)
    assert text[slice(*finding["span"])].removesuffix("站") == excerpt.removesuffix("站")


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("准3月5日许昌站至临颍站间加开57003次。", "05 11:30"),
        ("准3月5日临颍站至许昌站间加开57004次。", "05 10:00"),
        ("准许昌站开57001次，进入许昌站至临颍站间下行线封锁区间，限11时前返回。", "05 10:00"),
        ("许昌站至临颍站间上行线K21次反方向运行。", "05 10:00"),
        ("孟庙站至漯河站间上行线K811+000至K812+000限速80km/h。", "05 10:00"),
        ("孟庙站至漯河站间下行线K809+000至K811+000限速80km/h。", "05 10:00"),
        ("孟庙站至漯河站间上行线K809+000至K811+000，K600次限速25km/h。", "05 10:00"),
        ("前发102号命令取消，孟庙站至漯河站间上行线K809+000至K811+000限速80km/h。", "05 10:00"),
        ("3月7日北京西开K598次加开。", "05 10:00"),
        ("严禁向许昌站至临颍站间接触网送电。", "05 10:00"),
    ],
)
def test_consistent_draft_has_no_finding(run_check, text, time):
    assert run_check(text, time)["findings"] == []


@pytest.mark.parametrize(
    ("text", "code", "excerpt", "fact"),
    [
        (
            "许昌站至孟庙站间上行线封锁。",
            "stations_not_adjacent",
            "许昌站至孟庙",
            {"stations": ["许昌", "临颍", "孟庙"]},
        ),
        (
            "许昌站至临颍站间上行线K784+000至K786+000限速45km/h。",
            "post_outside_section",
            "K786+000",
            {"km_to_m": 785_000},
        ),
        ("京广线上行线K984+000处限速45km/h。", "post_outside_section", "K984+000", {"km_to_m": 815_000}),
        ("自接令时起，许昌站至临颍站间限速45km/h。", "missing_track", "45km/h", {"track_count": 2}),
        ("许昌站至临颍站间上行线限速200km/h。", "speed_above_line_speed", "200km/h", {"speed_kmh": 160}),
        ("许昌站至长葛站间上行线封锁。", "unknown_station", "长葛", {"station": "长葛"}),
        ("陇海线许昌站至临颍站间上行线封锁。", "unknown_line", "陇海线", {"line": "陇海线"}),
    ],
)
def test_finding_names_the_fact_of_the_network(run_check, text, code, excerpt, fact):
    [finding] = run_check(text)["findings"]
    assert (finding["code"], text[slice(*finding["span"])].removesuffix("站")) == (code, excerpt)
    assert fact.items() <= finding["fact"].items()
    assert run_check(text, network=NO_NETWORK)["findings"] == []


def test_draft_lists_what_it_ends_and_changes_nothing(run_check, index):
    result = run_check("临颍站至许昌站间下行线开通。")
    assert (result["findings"], [action["kind"] for action in result["ends"]]) == ([], ["block", "works"])
    assert summarize_actions(index, "05 10:30", section="许昌-临颍") == ["block", "works"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("前发999号命令取消。", "unmatched_cancellation"),
        ("许昌站至临颍站间上行线开通。", "unmatched_cancellation"),
        ("许昌站至临颍站间上行线限速××km/h。", "draft_needs_review"),
    ],
)
def test_draft_that_matches_nothing_or_is_not_understood(run_check, text, code):
    assert {finding["code"] for finding in run_check(text)["findings"]} == {code}
