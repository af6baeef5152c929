"""Runs the review checks on injected predictions that simulate model errors."""

import re
from datetime import date

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from streamer.errors import InvalidInputError
from streamer.tasks.commands.records import keyword_checks

SUSPENSION_TEXT = "3月5日合肥南开G7401次停运。"
SUSPEND_SYMBOLS = "[suspend] <train:0> <date:0> [from] <place:0>"
SPEED_LIMIT_SYMBOLS = "[speed_limit] <post:0> <post:1> <speed:0>"


def get_review_codes(result):
    return {reason.code.code for reason in result.review_reasons}


def test_a_correct_prediction_has_no_review_reason(parse_command):
    assert parse_command(SUSPENSION_TEXT, symbols=SUSPEND_SYMBOLS).review_reasons == []


@pytest.mark.parametrize(
    ("text", "is_partial"),
    [
        ("取消308号命令的限速。", True),
        ("取消308号命令中关于封锁的内容。", True),
        ("取消308号限速命令。", False),
    ],
)
def test_revoking_part_of_a_command_is_not_revoking_all_of_it(parse_command, text, is_partial):
    result = parse_command(text, symbols="[revoke] <number:0> [background] <withdrawal:0>")
    assert ("unread_wording" in get_review_codes(result)) == is_partial


def test_an_unknown_name_after_its_label_is_not_an_unfamiliar_clause(parse_command):
    assert parse_command(f"{SUSPENSION_TEXT}担当局：琼铁", symbols=SUSPEND_SYMBOLS).review_reasons == []
    assert parse_command(f"{SUSPENSION_TEXT}备注：琼铁", symbols=SUSPEND_SYMBOLS).review_reasons


def test_a_low_probability_causes_review(parse_command):
    assert get_review_codes(parse_command(SUSPENSION_TEXT, symbols=SUSPEND_SYMBOLS, probability=0.5)) == {
        "low_confidence"
    }


@pytest.mark.parametrize(
    ("text", "symbols", "code"),
    [
        ("3月5日合肥南开G7401次、六安开G7403次停运。", SUSPEND_SYMBOLS, "unaccounted_train"),
        (SUSPENSION_TEXT, "[suspend] <train:0>", "unaccounted_date"),
        ("CRH2A-2001：D11去程；D12返程", "[roster] <train:0> [background] <train:1>", "unaccounted_train"),
        (
            f"支线已恢复，{SUSPENSION_TEXT}",
            f"[reopen] [from] <place:0> {SUSPEND_SYMBOLS}",
            "unsupported_kind",
        ),
        ("六安、金寨分别加开G11次、G21次。", "[add] <train:0> [from] <place:0>", "unread_wording"),
        ("CRH2A-2001，D11；CRH2A-2002，D21", "[roster] <train:0> <train:1> <stock:0>", "unaccounted_order"),
        ("G11次车门故障。G21次停运。", "[suspend] <train:0> [suspend] <train:1>", "unsupported_kind"),
        (
            "K11次和后续的K21次运行至六安终止，同时六安至金寨间停运。",
            "[terminate] <train:0> <train:1> [to] <place:0> "
            "[suspend] <train:0> [from] <place:0> [to] <place:1> [background] <withdrawal:0>",
            "unaccounted_order",
        ),
        (
            f"{SUSPENSION_TEXT}票额由车站处理。",
            f"{SUSPEND_SYMBOLS} [ticketing] <train:0>",
            "unsupported_kind",
        ),
        ("CRH2A-2001：D11-D12（停运）", "[roster] <train:0> [suspend] <train:1>", "unread_wording"),
        ("六安站至合肥庄站间封锁。", "[block] [from] <place:0> [to] <place:1>", "incomplete_action"),
        (
            "六安站3道接触网停电，不得放行电力机车。",
            "[prohibit] [power_off] <negation:0> [from] <place:0> <track:0>",
            "unaccounted_modifier",
        ),
        ("K512次在六安至金寨间退行至六安站。", "[back_up] <train:0> [to] <place:1>", "unaccounted_scope"),
        (
            "3月5日合肥南开G7401次停运，G7403次扣停。",
            f"{SUSPEND_SYMBOLS} [background] <train:1>",
            "unaccounted_order",
        ),
        (SUSPENSION_TEXT, SUSPEND_SYMBOLS + " [to] <place:7>", "malformed_answer"),
        (SUSPENSION_TEXT, SUSPEND_SYMBOLS + " [to]", "malformed_answer"),
        (SUSPENSION_TEXT, "[background] <train:0> <date:0>", "no_action"),
        (SUSPENSION_TEXT, SUSPEND_SYMBOLS + " [suspend]", "incomplete_action"),
        (SUSPENSION_TEXT, SUSPEND_SYMBOLS + " [rescue] <train:0>", "unsupported_kind"),
        (SUSPENSION_TEXT, SUSPEND_SYMBOLS + " [add] <train:0> <date:0>", "conflicting_actions"),
        (SUSPENSION_TEXT, SUSPEND_SYMBOLS + " [other] <train:0>", "unknown_order"),
        ("3月5日合肥南开G7401次停运，六安站接触网停电。", SUSPEND_SYMBOLS, "unaccounted_order"),
        (
            "3月5日合肥南开G7401次停运，加开0072次。",
            SUSPEND_SYMBOLS + " [background] <train:1>",
            "unaccounted_order",
        ),
        (
            "3月5日合肥南开行0072次，G7401次停运。",
            SUSPEND_SYMBOLS + " [suspend] <train:1>",
            "unaccounted_order",
        ),
        ("2月30日合肥南开G7401次停运。", SUSPEND_SYMBOLS, "impossible_date"),
        ("2019年3月5日合肥南开G7401次停运。", SUSPEND_SYMBOLS, "distant_date"),
        ("3月5日合肥南开G7401次、G74O3次停运。", SUSPEND_SYMBOLS, "impossible_train"),
        ("3月5日至31日每周五合肥南开G7401次停运。", SUSPEND_SYMBOLS, "unread_wording"),
        ("3月5日合肥南开G7401次不停运。", SUSPEND_SYMBOLS, "unaccounted_modifier"),
        ("K1+100至K2+100限速4500km/h。", SPEED_LIMIT_SYMBOLS, "impossible_speed"),
        ("K101+100至K1012+100限速45km/h。", SPEED_LIMIT_SYMBOLS, "impossible_post"),
        (
            "3月5日合肥南开G7401次不停运。",
            SUSPEND_SYMBOLS + " [background] <negation:0>",
            "unaccounted_modifier",
        ),
        ("3月5日合肥南开G7401次停运，纯属虚构。", SUSPEND_SYMBOLS, "unfamiliar_clause"),
        ("3月5日合肥南开G7401次停运。", f"[prohibit] {SUSPEND_SYMBOLS}", "unsupported_kind"),
        ("3月5日合肥南开G7401次停运。", f"{SUSPEND_SYMBOLS} [freight]", "unsupported_kind"),
        ("3月5日合肥南开G7401次停运。", f"{SUSPEND_SYMBOLS} [prohibit]", "malformed_answer"),
        ("3月5日合肥南开G7401次停运。", f"{SUSPEND_SYMBOLS} [unsupported]", "unread_wording"),
        ("合肥南站5道封锁。", "[block] [from] <place:0>", "unaccounted_scope"),
        ("邻线限速60km/h。", "[speed_limit] [adjacent] <speed:0>", "incomplete_action"),
        ("G1(停运)-G2(停运)。", "[roster] <train:0> [suspend] <train:1>", "unaccounted_order"),
        ("取消第501、502号命令。", "[revoke] <number:0> [background] <withdrawal:0>", "unaccounted_order"),
        ("K1+100至K2+100货物列车限速45km/h。", SPEED_LIMIT_SYMBOLS, "unaccounted_scope"),
        (
            "如有大风，K1+100至K2+100限速45km/h，严禁超速。",
            f"[conditional] {SPEED_LIMIT_SYMBOLS} <condition:0> [background] <negation:0>",
            "unread_wording",
        ),
        ("丙站封锁。", "[block] [from] <unknown:0>", "incomplete_action"),
        (SUSPENSION_TEXT, f"{SUSPEND_SYMBOLS} {SUSPEND_SYMBOLS}", "malformed_answer"),
        ("25:10起封锁。", "[block] [start] <time:0>", "impossible_time"),
    ],
)
def test_each_error_has_its_review_code(parse_command, text, symbols, code):
    assert get_review_codes(parse_command(text, symbols=symbols)) == {code}


def test_an_action_without_values_or_keywords_is_dropped(parse_command):
    result = parse_command("请注意安全。", symbols="[block]")
    assert (result.fields["actions"], get_review_codes(result)) == ([], {"low_confidence", "no_action"})


def test_too_many_dates_are_rejected(parse_command):
    with pytest.raises(InvalidInputError, match="too_many_dates"):
        parse_command("1|2026年3月1日至12月31日合肥南开G7401次停运。\n" * 700)


def test_the_issue_date_comes_from_the_message_then_the_header_then_the_timestamp(parse_command):
    def parse_year(text, issued_on):
        result = parse_command(text, issued_on, received_on=date(2024, 3, 1), symbols=SUSPEND_SYMBOLS)
        return result.fields["actions"][0]["dates"][0][:4]

    text_with_header = f"调度命令 2025年3月1日 第7号\n{SUSPENSION_TEXT}"
    assert [
        parse_year(text_with_header, date(2026, 3, 1)),
        parse_year(text_with_header, None),
        parse_year(SUSPENSION_TEXT, None),
    ] == [
        "2026",
        "2025",
        "2024",
    ]
    assert get_review_codes(parse_command(SUSPENSION_TEXT, None, symbols=SUSPEND_SYMBOLS)) == {
        "incomplete_date"
    }


@pytest.mark.parametrize(
    "value",
    [
        None,
        "x",
        [SUSPEND_SYMBOLS],
        [SUSPEND_SYMBOLS, 2.0],
        [SUSPEND_SYMBOLS, -0.1],
        [SUSPEND_SYMBOLS, "1"],
        [SUSPEND_SYMBOLS, 1.0, 1.0],
        [1, 1.0],
    ],
)
def test_a_malformed_cached_value_is_rejected(command_task, value):
    prediction_type = command_task.predictor.prediction_type
    assert msgspec.convert([SUSPEND_SYMBOLS, 1.0], prediction_type) == (SUSPEND_SYMBOLS, 1.0)
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(value, prediction_type)


@pytest.mark.parametrize(
    "symbols",
    [
        "[launch]",
        f"[launch] {SUSPEND_SYMBOLS}",
        f"{SUSPEND_SYMBOLS} [launch]",
        f"{SUSPEND_SYMBOLS} <rocket:0>",
        f"{SUSPEND_SYMBOLS} <train:999>",
        f"{SUSPEND_SYMBOLS} [background] <train:999>",
        f"{SUSPEND_SYMBOLS} [background] [from] rocket",
    ],
)
def test_a_cached_prediction_with_unknown_symbols_causes_review(parse_command, symbols):
    assert "malformed_answer" in get_review_codes(parse_command(SUSPENSION_TEXT, symbols=symbols))


@pytest.mark.parametrize(
    ("pattern", "prefilter"),
    [
        *(
            (pattern, keyword_checks._WORDING_PREFILTER)
            for pattern in keyword_checks._UNSUPPORTED_WORDING.values()
        ),
        *(
            (keyword.pattern, keyword_checks._ORDER_PREFILTER)
            for keyword, _ in keyword_checks._ORDER_KEYWORDS
        ),
    ],
)
@settings(derandomize=True, max_examples=40, suppress_health_check=list(HealthCheck), deadline=None)
@given(st.data())
def test_a_prefilter_accepts_every_match_of_its_patterns(pattern, prefilter, data):
    relaxed_pattern = re.sub(r"\(\?(?:<!|=)[^()]*\)", "", pattern)  # look-arounds only narrow a match
    assert prefilter.search(data.draw(st.from_regex(relaxed_pattern, fullmatch=True)))


def test_only_the_actions_of_a_doubtful_item_have_the_status_review(parse_command):
    result = parse_command("1|3月5日合肥南开G7401次停运。\n2|2月30日合肥南开G7403次停运。\n")
    detail = "impossible_date: 2月30日 names a day that does not exist"
    assert [(action["status"], action["review"]) for action in result.fields["actions"]] == [
        ("ok", []),
        ("review", [detail]),
    ]
    assert list(map(str, result.review_reasons)) == [f"{detail} (item 2)"]
