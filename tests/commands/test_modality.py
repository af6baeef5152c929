"""Runs the starter model on commands that forbid, withdraw, condition or narrow an order."""

from random import Random

import pytest

from model_export.commands.corpus.generator import TEMPLATES

SECTION = "金寨站至六安站间"
LOCATION = {"from": "金寨", "to": "六安"}
UP, DOWN = LOCATION | {"direction": "up"}, LOCATION | {"direction": "down"}
STOP = {"trains": ["K512"], "from": "金寨"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"不得向{SECTION}上行线接触网送电。", [{"kind": "prohibit", "of": "power_on", **UP}]),
        ("取消K512次在金寨站临时停车。", [{"kind": "cancel", "of": "extra_stop", **STOP}]),
        (f"工务段申请{SECTION}上行线开通，未予批准。", [{"kind": "prohibit", "of": "reopen", **UP}]),
        (
            f"待地线拆除后，{SECTION}上行线接触网送电。",
            [{"kind": "conditional", "of": "power_on", "condition": "待地线拆除后", **UP}],
        ),
        (f"解除{SECTION}下行线封锁。", [{"kind": "reopen", **DOWN}]),
        (f"因故障尚未排除，{SECTION}下行线继续封锁。", [{"kind": "block", **DOWN}]),
        (
            f"{SECTION}上行线封锁，邻线限速60km/h。",
            [{"kind": "block", **UP}, {"kind": "speed_limit", "speed_kmh": 60, **DOWN}],
        ),
        (f"{SECTION}上行线开通，下行线继续封锁。", [{"kind": "reopen", **UP}, {"kind": "block", **DOWN}]),
        ("金寨站5道、Ⅱ道封锁。", [{"kind": "block", "from": "金寨", "tracks": ["5", "Ⅱ"]}]),
        (
            f"{SECTION}上行线旅客列车限速80km/h，货物列车限速60km/h。",
            [
                {"kind": "speed_limit", "speed_kmh": 80, "train_class": "passenger", **UP},
                {"kind": "speed_limit", "speed_kmh": 60, "train_class": "freight", **UP},
            ],
        ),
        (
            "3月5日起金寨开K512次停运3天。",
            [{"kind": "suspend", "dates": ["2026-03-05", "2026-03-06", "2026-03-07"], **STOP}],
        ),
        (
            "自3月5日起金寨开K512次停运。",
            [{"kind": "suspend", "dates": ["2026-03-05"], "ends": "further_order", **STOP}],
        ),
        (
            f"自K512次列车到六安站起，{SECTION}改用电话闭塞法。",
            [{"kind": "telephone_block", "starts": "train", "start_train": "K512", **LOCATION}],
        ),
        (
            f"自接令时起至另有命令时止，宁西线{SECTION}下行线K98+200前后各500m限速45km/h。",
            [
                {
                    "kind": "speed_limit",
                    "km_from_m": 97700,
                    "km_to_m": 98700,
                    "speed_kmh": 45,
                    "line": "宁西线",
                }
                | {"starts": "receipt", "ends": "further_order", **DOWN}
            ],
        ),
        (f"除轨道车外，{SECTION}下行线封锁。", [{"kind": "block", "excepted": "轨道车", **DOWN}]),
        (
            f"下列限速取消：\n1、{SECTION}上行线限速45km/h；\n2、{SECTION}下行线限速60km/h。",
            [{"kind": "lift_speed_limit", "item": 1, **UP}, {"kind": "lift_speed_limit", "item": 2, **DOWN}],
        ),
    ],
)
def test_modality_scope_and_validity_are_parsed(parse_command, text, expected):
    result = parse_command(text)
    ignored_keys = ("spans", "status", "review", "reason", "applicant")
    actions = [
        {key: value for key, value in action.items() if key not in ignored_keys}
        for action in result.fields["actions"]
    ]
    assert (actions, result.review_reasons) == (expected, [])


@pytest.mark.parametrize(
    "text",
    [
        f"{SECTION}上行线K380+000至K381+000处限速××km/h。",
        f"如风速超过30m/s，禁止开通{SECTION}上行线。",
        f"{SECTION}上行线限速在现有基础上降低20km/h。",
        f"{SECTION}上行线预计16时开通。",
    ],
)
def test_text_that_no_action_can_hold_goes_to_review(parse_command, text):
    assert parse_command(text).review_reasons


def test_a_clause_that_no_action_holds_is_a_remark_as_written(parse_command):
    text = "因道岔故障，金寨站3道封锁，停止接发列车。联系人：王工。"
    remarks = parse_command(text).fields["remarks"]
    assert [remark["text"] for remark in remarks] == ["停止接发列车", "联系人：王工"]
    assert all(text[slice(*remark["span"])] == remark["text"] for remark in remarks)


# `^` is the offset of the verb.
BASE_COMMANDS = (
    f"自接令时起，{SECTION}上行线^开通",
    f"{SECTION}下行线接触网^送电",
    f"{SECTION}下行线接触网^停电",
    f"因水害，{SECTION}上下行线^封锁",
    f"{SECTION}上行线K88+100至K89+050处^恢复常速",
    f"{SECTION}上行线K88+100至K89+050处^限速45km/h",
    f"准许K512次在{SECTION}利用下行线^反方向运行",
    "K512次在金寨站^临时停车",
    "因客流不足，根据上海局申请，准：3月5日至7日合肥南开G7401/4次^停运",
    "3月9日合肥南开G7401次、六安开G7402次^恢复开行",
    "3月4日，合肥南站-六安站间^加开0072次动车组回送列车，司机由合肥机务段担当",
    "3月8日合肥开K512次^加挂YW1辆",
)
# The lexer marks some of these words and not others. The corpus has none of them.
NEW_ADVERBS = ("切莫", "万勿", "毋得", "甭", "休要", "断不可", "姑且不", "没法", "严令禁", "难于", "懒得")
NEW_PREFIXES = ("倘使情况属实，", "一俟专家点头，", "设若雨停，", "吊销这条：", "兹否决这条：", "雨停的话，")
NEW_SUFFIXES = (
    *(
        "，此议告吹",
        "，这条吊销",
        "，且慢",
        "，先搁着",
        "，以上一笔勾销",
        "，回头再说",
        "，等信儿",
        "（尚属酝酿）",
    ),
    *("，先放一放", "，这事黄了", "，此条泡汤", "，上头摇头", "，纯属虚构", "（胎死腹中）", "，束之高阁"),
)
FILLERS = ("", "", "，请各单位做好安全工作", "，其他事项按有关规定执行，请各站认真做好组织工作")


def test_the_corpus_lacks_the_words_of_the_property_test():
    corpus = "".join(path.read_text(encoding="utf-8") for path in TEMPLATES.glob("*.txt"))
    phrases = [phrase.strip("，：（）") for phrase in (*NEW_ADVERBS, *NEW_PREFIXES, *NEW_SUFFIXES)]
    assert [phrase for phrase in phrases if phrase in corpus] == []


@pytest.mark.parametrize("command", BASE_COMMANDS)
def test_a_command_modified_with_new_words_is_never_accepted_with_its_old_meaning(parse_command, command):
    random, plain = Random(command), command.replace("^", "")
    original = parse_command(f"{plain}。")
    assert original.review_reasons == []
    original_kinds = {action["kind"] for action in original.fields["actions"]}
    texts = [
        *(command.replace("^", adverb) + random.choice(FILLERS) for adverb in NEW_ADVERBS),
        *(prefix + plain + random.choice(FILLERS) for prefix in NEW_PREFIXES),
        *(plain + random.choice(FILLERS) + suffix for suffix in NEW_SUFFIXES),
    ]
    results = {text: parse_command(f"{text}。") for text in texts}
    assert [
        text
        for text, result in results.items()
        if not result.review_reasons
        and original_kinds & {action["kind"] for action in result.fields["actions"]}
    ] == []
