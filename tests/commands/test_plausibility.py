"""Content that cannot be right. Predictions are injected, so the results do not depend on the model."""

import re
from itertools import combinations
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from streamer.inference.predictors import Predictions
from streamer.tasks.commands.preprocessing.passage import build_passage
from streamer.tasks.commands.records.plausibility import conflicts, text_checks
from streamer.tasks.commands.records.plausibility.action_checks import check_action_values
from streamer.tasks.commands.task import ParserOutput
from streamer.tasks.spec import TaskRequest
from streamer.text.normalization import normalize_characters

SECTION = {"from": "六安", "to": "金寨", "direction": "up"}
BLOCK, REOPEN = {"kind": "block", **SECTION}, {"kind": "reopen", **SECTION}
LIMIT = {"kind": "speed_limit", **SECTION, "km_from_m": 9000, "km_to_m": 12000, "speed_kmh": 45}
OTHER_LIMIT = {**LIMIT, "speed_kmh": 60}
MORNING = {"start_time": "08:00", "end_time": "12:00"}
DATES = ["2026-03-05", "2026-03-06", "2026-03-07"]


def list_text_codes(text):
    passage = build_passage(normalize_characters(text), [(0, len(text))])
    return {finding.code.code for finding in text_checks.check_text(passage, [])}


def list_conflict_codes(*actions):
    return [
        finding.code.code
        for finding in conflicts.check_conflicts([{**each, "spans": {}} for each in actions])
    ]


@pytest.mark.parametrize(
    "filler", ["×", "××", "XX", "xxx", "＊＊", "____", "□□", "？", "（ ）", "{值}", "【待填】", "  "]
)
@pytest.mark.parametrize(
    "template",
    [
        "限速{}km/h",
        "K{}+200处",
        "K12+{}处",
        "准许{}次停车",
        "六安站至{}站间封锁",
        "取消第{}号命令",
        "自{0}时{0}分起",
        "{0}月{0}日停运",
    ],
)
def test_any_placeholder_for_any_value_is_reported(template, filler):
    assert list_text_codes(template.format(filler)) == {"unfilled_placeholder"}


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("G74××次停运", "unfilled_placeholder"),
        ("GXXX次停运", "unfilled_placeholder"),
        ("某站XX道封锁", "unfilled_placeholder"),
        ("K88+1200处", "malformed_post"),
        ("88km1200m至89km300m", "malformed_post"),
        ("88公里1000米处", "malformed_post"),
        ("K88.5+200处", "malformed_post"),
        ("88km至300m处", "incomplete_post"),
        ("K88+100～+900处", "incomplete_post"),
        ("88公里100米至900米", "incomplete_post"),
        ("上行线100m至89km300m", "incomplete_post"),
        ("封锁六安站至六安站间上行线", "same_endpoints"),
        ("自接令时起，青石岭—青石岭站间封锁", "same_endpoints"),
        ("上行列车在六安站至金寨站间利用上行线反方向运行", "reverse_on_own_track"),
    ],
)
def test_implausible_text_has_its_code(text, code):
    assert list_text_codes(text) == {code}


@pytest.mark.parametrize(
    "text",
    [
        "X8001次在合肥南(XXG)、金寨(XXX道)、六安X道停车，编组2×8辆，XL1辆",
        "null-null：G1-G2，车底待定，联系人某某138****0000",
        "CRH380B-5757+5864，定员556+556，运行时分不变，准许次日开行",
        "88km900m至89km 100m、K88+999至K89+000，距离200m至300m",
        "K88+1200（长链）处",
        "临汾西站至汾西站间、合肥站至合肥南站间",
        "上行列车利用下行线反方向运行",
        "K101-1102次",
    ],
)
def test_valid_text_is_not_reported(text):
    assert list_text_codes(text) == set()


@pytest.mark.parametrize(
    ("action", "code"),
    [
        ({**BLOCK, "to": "六安"}, "same_endpoints"),
        ({"kind": "terminate", "from": "六安", "to": "六安"}, "same_endpoints"),
        ({"kind": "add", "from": "六安", "to": "六安"}, None),
        ({**LIMIT, "km_to_m": 9000}, "same_endpoints"),
        ({**LIMIT, "speed_kmh": 445}, "implausible_speed"),
        ({**LIMIT, "speed_kmh": 350}, None),
        ({**LIMIT, "speed_kmh": 250, "trains": ["K101"]}, "implausible_speed"),
        ({**LIMIT, "speed_kmh": 180, "train_class": "freight"}, "implausible_speed"),
        ({**LIMIT, "speed_kmh": 385, "trains": ["55001"]}, None),
        ({"kind": "reverse_running", **SECTION, "trains": ["K102"]}, "reverse_on_own_track"),
        ({"kind": "reverse_running", "direction": "down", "trains": ["K102", "T7"]}, "reverse_on_own_track"),
        ({"kind": "reverse_running", **SECTION, "trains": ["K101"]}, None),
        ({"kind": "prohibit", "of": "reverse_running", **SECTION, "trains": ["K102"]}, None),
    ],
)
def test_the_values_of_one_action_must_agree(action, code):
    findings = check_action_values([{**action, "spans": {}}], "")
    assert [finding.code.code for finding in findings] == ([code] if code else [])


def test_a_train_with_numbers_of_both_directions_can_reverse_on_either_track():
    action = {"kind": "reverse_running", **SECTION, "trains": ["K102", "K103"], "spans": {}}
    assert list(check_action_values([action], "K102/3次")) == []


@pytest.mark.parametrize(
    ("first", "second", "code"),
    [
        (LIMIT, OTHER_LIMIT, "conflicting_speeds"),
        (
            LIMIT,
            {**OTHER_LIMIT, "km_from_m": 15000, "km_to_m": 11000, "direction": "both"},
            "conflicting_speeds",
        ),
        (LIMIT, {"kind": "speed_limit", "km_from_m": 10500, "speed_kmh": 25}, "conflicting_speeds"),
        ({**LIMIT, "dates": DATES}, {**OTHER_LIMIT, "dates": DATES[1:2]}, "conflicting_speeds"),
        (
            {"kind": "speed_limit", "trains": ["G1", "G3"], "speed_kmh": 160},
            {"kind": "speed_limit", "trains": ["G3"], "speed_kmh": 200},
            "conflicting_speeds",
        ),
        (LIMIT, LIMIT, None),
        (LIMIT, {**OTHER_LIMIT, "km_from_m": 12000, "km_to_m": 13000}, None),
        (LIMIT, {**OTHER_LIMIT, "direction": "down"}, None),
        (LIMIT, {**OTHER_LIMIT, "train_class": "passenger"}, None),
        ({**LIMIT, "nth_train": 1}, {**OTHER_LIMIT, "nth_train": 2}, None),
        (LIMIT, {"kind": "speed_limit", **SECTION, "speed_kmh": 120}, None),
        (LIMIT, {**OTHER_LIMIT, "kind": "lift_speed_limit"}, None),
        (
            {**LIMIT, "dates": DATES, "daily": True, **MORNING},
            {**OTHER_LIMIT, "dates": DATES, "daily": True, "start_time": "12:00", "end_time": "18:00"},
            None,
        ),
        (BLOCK, REOPEN, "conflicting_orders"),
        (BLOCK, {**REOPEN, "from": "金寨", "to": "六安"}, "conflicting_orders"),
        ({**BLOCK, **MORNING}, {**REOPEN, "start_time": "11:00"}, "conflicting_orders"),
        ({**BLOCK, "kind": "power_off"}, {**BLOCK, "kind": "power_on"}, "conflicting_orders"),
        (REOPEN, {**REOPEN, "kind": "prohibit", "of": "reopen"}, "conflicting_orders"),
        (BLOCK, {**REOPEN, "kind": "prohibit", "of": "reopen"}, None),
        (BLOCK, {**REOPEN, "kind": "conditional", "of": "reopen"}, None),
        ({**BLOCK, **MORNING}, {**REOPEN, "start_time": "12:00"}, None),
        (BLOCK, {**REOPEN, "start_time": "12:00"}, None),
        ({**BLOCK, "dates": DATES[:1]}, {**REOPEN, "dates": DATES[1:2]}, None),
        (BLOCK, {**REOPEN, "to": "合肥南"}, None),
        ({**BLOCK, "tracks": ["3"]}, {**REOPEN, "tracks": ["4"]}, None),
    ],
)
def test_actions_conflict_only_if_location_scope_and_time_overlap(first, second, code):
    assert (
        list_conflict_codes(first, second)
        == list_conflict_codes(second, first)
        == ([code] * 2 if code else [])
    )


def test_the_location_index_finds_every_overlap():
    random = Random(3)
    for _ in range(50):
        ranges = [range(start := random.randrange(200), start + random.randint(1, 25)) for _ in range(12)]
        actions = [
            {
                "kind": "speed_limit",
                "km_from_m": each.start * 1000,
                "km_to_m": each.stop * 1000,
                "speed_kmh": index,
                "spans": {},
            }
            for index, each in enumerate(ranges)
        ]
        pairs = combinations(range(len(ranges)), 2)
        expected = {index for pair in pairs if set(ranges[pair[0]]) & set(ranges[pair[1]]) for index in pair}
        assert {finding.actions[0]["speed_kmh"] for finding in conflicts.check_conflicts(actions)} == expected


def test_an_action_beyond_the_comparison_limit_is_reported():
    assert list_conflict_codes(*[BLOCK] * (conflicts.MAX_ACTIONS_PER_LOCATION + 1)) == ["conflicting_orders"]


def test_a_conflict_between_items_marks_only_its_actions(command_task):
    text = "1、六安站至金寨站间上行线封锁。\n2、六安站至金寨站间下行线封锁。\n3、六安站至金寨站间上行线开通。"
    outputs = [
        ParserOutput(f"[{kind}] [from] <place:0> [to] <place:1> <direction:0>", 1.0)
        for kind in ("block", "block", "reopen")
    ]
    prepared = command_task.preprocess_request(TaskRequest(text))
    result = command_task.postprocess_predictions(prepared, Predictions({command_task.predictor: outputs}))
    first, second, third = result.fields["actions"]
    assert [action["status"] for action in (first, second, third)] == ["review", "ok", "review"]
    assert first["review"][0].startswith("conflicting_orders: `block` contradicts the `reopen` of item 3")


def test_a_finding_has_the_span_of_its_text(parse_command):
    text = "六安站封锁；\n金寨站K88+1200处限速45km/h。"
    result = parse_command(
        text, symbols="[block] [from] <place:0> [speed_limit] [from] <place:1> <post:0> <speed:0>"
    )
    block, limit = result.fields["actions"]
    [[start, end]] = limit["spans"]["review"]
    assert (block["status"], limit["status"], text[start:end]) == ("ok", "review", "K88+1200")
    assert limit["review"][0].endswith(f"at [{start}, {end})")


@pytest.mark.parametrize(
    ("pattern", "prefilter"),
    [check[2:] for check in text_checks._CHECKS[:3]],
    ids=["placeholder", "malformed_post", "incomplete_post"],
)
@settings(derandomize=True, max_examples=100, suppress_health_check=list(HealthCheck), deadline=None)
@given(st.data())
def test_a_prefilter_accepts_every_match_of_its_pattern(pattern, prefilter, data):
    # Look-arounds only narrow a match.
    relaxed_pattern = re.sub(
        r"\(\?<?[=!](?:\\.|[^()\\]|\((?:\\.|[^()\\]|\([^()]*\))*\))*\)", "", pattern.pattern
    )
    assert prefilter.search(data.draw(st.from_regex(relaxed_pattern.replace("}+", "}"), fullmatch=True)))
