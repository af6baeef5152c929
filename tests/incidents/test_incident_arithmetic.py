"""Tests the code that adds mentions up, with labels in place of the tagger's predictions."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model_export.incidents.reader.examples import ROLE_COLUMNS, SCOPE_COLUMNS
from streamer.tasks.incidents.reading.roles import Role
from tests.incidents.results import get_facts, get_label, get_review_codes

deterministic = settings(derandomize=True, deadline=None, max_examples=100)


@pytest.mark.parametrize(
    ("marked_text", "name", "expected"),
    [
        ("旅客[4人|d&]、司机[1人|d&]死亡", "deaths", 5),
        ("[6人|d]死亡，其中旅客[4人|d&]", "deaths", 6),
        ("[2人|d]死亡。事故共造成[2人|d]死亡", "deaths", 2),
        ("[2人|d]死亡，又有[3人|d+]死亡，累计[5人|d]", "deaths", 5),
        ("死亡增至[5人|d]：当场[3人|d]，其后又有[2人|d+]", "deaths", 5),
        ("{原报9人死亡有误}，实为[2人|d]", "deaths", 2),
        ("甲、乙[身亡|d=2]", "deaths", 2),
        ("[无一人死亡|d=0]", "deaths", 0),
        ("车损[70万元|e&]，货损[45万元|e&]", "loss_yuan", 1_150_000),
        ("[货物列车|F]第[3|p]、[8位|p]脱轨，第[8位|p]侧翻", "freight_derailed", 2),
        ("[货物列车|F][机车|p]及[3辆|v]货车脱轨", "freight_derailed", 4),
        ("[K1|T]次第[2至4节|p]、[K2|T]次第[3节|p]脱轨", "passenger_derailed", 4),
        ("[货物列车|F]脱轨[6辆|v]，第[2位|p]起火", "freight_derailed", 6),
        ("[K1|T]次[机车|p]和[发电车|p]脱轨，[车头|p]侧翻", "passenger_derailed", 2),
        ("[K1|T]次与[货物列车|F]冲突，客车脱轨[2辆|v]", "passenger_derailed", 2),
        ("[2106|T]次[货物列车|F]脱轨[2辆|v]", "freight_derailed", 2),
        ("[早6时|t]冲突，[午后2时|o]开通", "interruption_minutes", 480),
        ("[3月5日23时|t]冲突，[次日1时半|o]开通", "interruption_minutes", 150),
        ("[2月28日6时|t]冲突，[3月2日6时|o]开通", "interruption_minutes", 2880),
        ("开通：[9:40|o] 发生：[8:10|t]", "interruption_minutes", 90),
        ("[10时|t]冲突，上行[11时|o]开通，[下行|2][14时|o]开通", "both_tracks_minutes", 60),
        ("[K5|T]次[8:00|b]停车，[9:15|g]开车", "passenger_delay_minutes", 75),
    ],
)
def test_mentions_add_up(grade_labelled, marked_text, name, expected):
    assert get_facts(grade_labelled(marked_text))[name] == expected


@deterministic
@given(st.integers(0, 1439), st.integers(1, 1439), st.sampled_from(["{}:{:02}", "{}时{}分"]))
def test_two_clock_times_give_the_interruption_even_across_midnight(grade_labelled, start, minutes, template):
    start_time, end_time = (template.format(*divmod(time % 1440, 60)) for time in (start, start + minutes))
    result = grade_labelled(f"[{start_time}|b]中断行车，[{end_time}|o]开通线路")
    assert get_facts(result)["interruption_minutes"] == minutes


@deterministic
@given(st.integers(1, 60), st.integers(0, 20), st.sampled_from(["{}至第{}位", "{}-{}位", "{}位起到第{}位"]))
def test_a_position_range_is_inclusive(grade_labelled, first, extra_count, template):
    result = grade_labelled(f"[货物列车|F]机后第[{template.format(first, first + extra_count)}|p]脱轨")
    assert get_facts(result)["freight_derailed"] == extra_count + 1


@pytest.mark.parametrize(
    ("marked_text", "label", "max_grade", "code"),
    [
        ("列车冲突，伤亡[不详|k?]", "C1", "especially_major", "casualties_unknown"),
        ("列车冲突，[1人|d]死亡，[2人|m]失踪", "B1", "relatively_major", "casualties_unknown"),
        ("列车冲突，[6人|j]受伤", "C1", "general_a", "severity_unknown"),
        ("列车冲突，损失[正在核算|e?]", "C1", "general_b", "loss_unknown"),
        ("宝成线列车冲突，上行预计中断[11小时|i?]", "C1", "relatively_major", "figure_uncertain"),
        ("列车冲突，上行中断[7小时|i]", "A4.2", "relatively_major", "line_class_unknown"),
        ("甲乙线[G7|T]次冲突，上行中断[70分钟|i]", "C1", "general_b", "line_class_unknown"),
        ("列车冲突，脱轨[2辆|v]", "B4.7", "relatively_major", "train_class_unknown"),
        ("列车冲突，又有[2人|d+]死亡", "A1", "relatively_major", "figure_uncertain"),
        (
            "列车冲突，[1人|d]死亡，[10人|s]重伤，其中[1人|d+]不治",
            "relatively_major",
            "relatively_major",
            "figure_uncertain",
        ),
        ("列车冲突，前车[2人|d]死亡，后车[1人|d]死亡", "A1", "relatively_major", "figure_uncertain"),
        ("宝成线列车冲突，线路连夜抢通", "C1", "general_b", "duration_unknown"),
        ("列车冲突，司机遇难", "C1", "general_b", "casualties_unknown"),
        ("列车冲突，构成较大事故", "C1", "relatively_major", "grade_disputed"),
        (
            "京广线列车冲突，[拆除接触网|K]起复，上行中断[7小时|i]",
            "A4.1",
            "relatively_major",
            "rule_unconfirmed",
        ),
        ("京广线联络线列车冲突，上行中断[70分钟|i]", "B4.1", "general_b", "rule_unconfirmed"),
    ],
)
def test_a_doubt_causes_review_and_sets_max_grade(grade_labelled, marked_text, label, max_grade, code):
    result = grade_labelled(marked_text)
    assert (get_label(result), result.fields["max_grade"]) == (label, max_grade)
    assert code in get_review_codes(result)


@pytest.mark.parametrize(
    "marked_text",
    [
        "列车冲突，[12人|d]死亡，[3人|j]受伤",
        "列车冲突，[9人|j]受伤，其中重伤[1人|s]",
        "贵广线[D7|T]次冲突，上行中断[70分钟|i]",
    ],
)
def test_a_doubt_that_cannot_change_the_grade_causes_no_review(grade_labelled, marked_text):
    result = grade_labelled(marked_text)
    assert (result.review_reasons, result.fields["max_grade"]) == ([], result.fields["grade"])


@pytest.mark.parametrize(("probability", "grade"), [(0.3, "general_c"), (0.6, "major")])
def test_an_unsure_role_causes_review_whichever_way_it_leans(grade_labelled, probability, grade):
    def weaken_role(example):
        is_tagged = example.targets[:, Role.DEATHS] > 0
        example.targets[is_tagged, Role.DEATHS], example.targets[is_tagged, Role.HARMLESS] = (
            probability,
            1 - probability,
        )

    result = grade_labelled("列车冲突，[12人|d]没了", edit_example=weaken_role)
    assert (result.fields["grade"], result.fields["max_grade"]) == (grade, "major")
    assert get_review_codes(result) == {"figure_uncertain"}


@pytest.mark.parametrize(("kind", "excluded_probability"), [("n", 0.7), ("r", 1.0)])
def test_facts_are_dismissed_silently_only_if_the_tagger_is_sure(grade_labelled, kind, excluded_probability):
    def exclude_text(example):
        example.targets[:, SCOPE_COLUMNS] = 1 - excluded_probability, excluded_probability
        assert example.targets[:, ROLE_COLUMNS].any()

    result = grade_labelled("列车冲突，[12人|d]死亡", kind=kind, edit_example=exclude_text)
    assert (result.fields["grade"], result.fields["max_grade"]) == ("none", "major")
    assert result.review_reasons


@pytest.mark.parametrize("event", ["not_real", "routine"])
def test_the_event_model_alone_cannot_suppress_an_alert(grade_labelled, event):
    result = grade_labelled("[旅客列车|P]脱轨[3辆|v]", event=event)
    assert result.fields["grade"] == "relatively_major" and result.review_reasons


@pytest.mark.parametrize(
    ("marked_time", "expected"),
    [
        ("[2025年12月30日晚8点半|t]", "2025-12-30T20:30:00+08:00"),
        ("[12月30日8:05|t]", "2025-12-30T08:05:00+08:00"),
        ("[28日|t]", "2026-02-28"),
        ("[昨天14时|t]", "2026-03-05T14:00:00+08:00"),
        ("[9时|t]", "2026-03-06T09:00:00+08:00"),
        ("[2月30日9时|t]", None),
        ("", None),
    ],
)
def test_the_time_of_the_accident_is_completed_from_the_day_of_issue(grade_labelled, marked_time, expected):
    assert grade_labelled(f"{marked_time}列车冲突").fields["occurred_at"] == expected


def test_circumstances_are_returned_as_written(grade_labelled):
    fields = grade_labelled("[四幺洞两拐|T]在[寶成線 K12|@]冲突，[液氯|H]泄漏，影响K9次").fields
    assert (fields["trains"], fields["location"], fields["dangerous_goods"]) == (
        ["41027"],
        "寶成線 K12",
        ["液氯"],
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("京广线发生事故", "busy"),
        ("郑渝高铁发生事故", "busy"),
        ("宝成线发生事故", "other"),
        ("非繁忙干线发生事故", "other"),
        ("京广线列车转入焦柳线后冲突，中断焦柳线行车[3小时|i]", "other"),
        ("{京广线去年也出过事}，这次在宝成线", "other"),
        ("上行线发生事故", None),
    ],
)
def test_line_classification(grade_labelled, text, expected):
    assert get_facts(grade_labelled(text)).get("line") == expected


@pytest.mark.parametrize(
    ("marked_text", "expected"),
    [("K[12|T]3次冲突", ["K123"]), ("[四幺洞|T]两拐冲突", ["41027"]), ("在[K123|T]+400处冲突", [])],
)
def test_a_partly_tagged_train_number_is_completed_or_dropped(grade_labelled, marked_text, expected):
    assert grade_labelled(marked_text).fields["trains"] == expected


@pytest.mark.parametrize(("event", "max_grade"), [("not_real", "none"), ("train_strike", "relatively_major")])
def test_a_text_is_dismissed_only_if_both_models_agree(grade_labelled, event, max_grade):
    def exclude_text(example):
        example.targets[:, SCOPE_COLUMNS] = 0, 1
        example.kinds[:] = 0.05, 0, 0, 0.95

    result = grade_labelled("列车撞死[4人|d]", event, edit_example=exclude_text)
    assert (result.fields["grade"], result.fields["max_grade"]) == ("none", max_grade)
    assert bool(result.review_reasons) == (max_grade != "none")


def test_a_figure_in_a_clause_of_doubtful_scope_counts_towards_max_grade(grade_labelled):
    def blur_last_clause(example):
        example.targets[-7:-2, SCOPE_COLUMNS] = 0.5
        example.targets[-2:, SCOPE_COLUMNS] = 0, 1

    result = grade_labelled("列车冲突，遇难者合计[4人|d]", edit_example=blur_last_clause)
    assert (get_label(result), result.fields["max_grade"]) == ("C1", "relatively_major")


@pytest.mark.parametrize(("people", "max_grade"), [("一对母女", "general_a"), ("一名老人", "general_b")])
def test_an_inferred_toll_must_account_for_the_people_named(grade_labelled, people, max_grade):
    result = grade_labelled(f"{people}在道口被列车刮倒后[身亡|d=1]。", "train_strike")
    assert (result.fields["grade"], result.fields["max_grade"]) == ("general_b", max_grade)


def test_a_later_time_with_no_role_may_end_an_interruption(grade_labelled):
    result = grade_labelled(
        "[6时10分|t]京广线[31002|T]次撞上汽车，[无人伤亡|z]。9时30分恢复。", "train_strike"
    )
    assert (result.fields["grade"], result.fields["max_grade"]) == ("general_c", "general_a")
    assert "duration_unknown" in get_review_codes(result)
