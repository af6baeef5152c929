"""Whole commands: headers, numbering, nesting and headings."""

import re
from itertools import count, product
from random import Random

import pytest

from streamer.api import CommandParser
from streamer.inference.predictors import Predictions
from streamer.tasks.commands.alignment import align_command
from streamer.tasks.commands.corrections import convert_correction
from streamer.tasks.commands.labels import parse_labelled_command
from streamer.tasks.commands.preprocessing.document import parse_document
from streamer.tasks.commands.preprocessing.items import MAX_HEADING_CHARACTERS
from streamer.tasks.commands.preprocessing.marks import MARK_TYPES
from streamer.tasks.commands.preprocessing.passage import build_passage
from streamer.tasks.commands.task import ParserOutput
from streamer.tasks.spec import TaskRequest
from streamer.text.normalization import normalize_characters

NUMERALS = "一二三四五六七八九"
NUMBERINGS = {
    **{
        form: form.format
        for form in ("{}、", "{}.", "{}． ", "{}）", "（{}）", "({})、", "【{}】", "第{}项：", "{}：")
    },
    **{
        form: lambda number, form=form: form.replace("一", NUMERALS[number - 1])
        for form in ("一、", "（一）", "第一条 ", "一是")
    },
    **{first: lambda number, first=first: chr(ord(first) + number - 1) for first in "①⑴⒈㈠"},
    "A.": lambda number: f"{chr(ord('A') + number - 1)}.",
}
ROW_NUMBERINGS = {form: form.format for form in ("{}\t", "{}|", "\t{}\n\t", "{} ")} | {
    "•": lambda number: "• "
}
FULL_HEADER = {
    "title": "调度命令",
    "date": "2026-03-04",
    "time": "09:10",
    "number": "60211",
    "issuer": "王明",
    "recipients": ["合肥南站", "G7401次司机"],
    "copies": ["合肥客运段"],
}
# Each entry is the text above the body, the text below it, and the expected header.
HEADERS = [
    ("", "", None),
    ("命令内容：", "", None),
    ("调度命令\n", "", {"title": "调度命令"}),
    ("调度命令（第60211号）\n", "", {"title": "调度命令", "number": "60211"}),
    ("第60211号\n", "", {"number": "60211"}),
    ("受令处所：合肥南站、六安站\n", "", {"recipients": ["合肥南站", "六安站"]}),
    ("抄送：合肥客运段。\n命令内容：\n", "", {"copies": ["合肥客运段"]}),
    (
        "调度命令\n2026年3月4日9时10分 第60211号\n受令处所：合肥南站、\nG7401次司机\n"
        "抄送：合肥客运段\n发令人：王明\n",
        "",
        FULL_HEADER,
    ),
    (
        "调 度 命 令\r\n命令号码：60211　发令时间：2026-03-04 09:10:33\r\n"
        "受令处所：合肥南站 G7401次司机\r\n内　容：\r\n",
        "\r\n抄送：合肥客运段\r\n调度员：王明",
        FULL_HEADER,
    ),
    (
        "调度命令\t\t\n2026年3月4日\t9时10分\t第\t60211\t号\n受令处所\t合肥南站，G7401次司机\t调度员姓名\t王明\n命令内容\t",
        "\n抄送\t合肥客运段\n受令车站\t\t车站值班员\t李华",
        FULL_HEADER,
    ),
    (
        "调度命令\n发令时间\t命令号码\t发令人\t受令处所\t抄送\t命令内容\n"
        "2026/3/4 9:10\t60211\t王明\t合肥南站、G7401次司机\t合肥客运段\t",
        "",
        FULL_HEADER,
    ),
]
OPENINGS = [
    *("", "因客流不足，准：", "根据合肥客运段申请：", "因线路施工，现将列车调整安排如下：", "自接令时起："),
    *(
        "下列限速取消：",
        "下列限速取消。",
        "以下列车停运",
        "因水害，准：\n以下列车停运：",
        "取消限速，具体如下：",
    ),
]
SECTION_HEADINGS = ["以下列车停运：", "下列限速取消：", "因设备故障，准：", "加开下列列车："]
LIMITS = (
    "合肥南站至六安站间上行线K10+000至K11+000处限速45km/h",
    "六安站至金寨站间下行线K90+000至K91+000处限速60km/h",
)


def normalize_text(text):
    return build_passage(normalize_characters(text), [(0, len(text))]).text


def normalize_heading(text):
    return normalize_text(text) + ("" if text.endswith(("：", "。")) or not text else ":")


def list_items(lexer, text):
    return [(item.number, item.passage.text) for item in parse_document(text, lexer).items]


def get_review_codes(result):
    return {reason.code.code for reason in result.review_reasons}


def generate_orders(random):
    for index in count(1):
        order = random.choice(
            (
                f"3月{index}日合肥南开G74{index:02}次停运",
                f"2026年4月{index}、{index + 1}日六安开K{index}01/4次停运",
                f"57{index:03}次在六安站3、4道间转线，总重890.5吨",
                f"六安站至金寨站间上行线K{index}+000至K{index}+900处限速45km/h",
                f"根据工务段要求，10:30起金寨站{index}道封锁",
            )
        )
        yield order + random.choice("。；")


def generate_body(random, opening, style, nesting):
    """Returns the text, and the number and passage of each expected item."""
    format_number, orders = (NUMBERINGS | ROW_NUMBERINGS)[style], generate_orders(random)
    is_inline = style in NUMBERINGS and nesting == "flat" and opening.endswith("：") and random.random() < 0.3
    lines, expected, prefix = [opening] if opening else [], [], normalize_heading(opening)
    for number in range(1, random.randint(2, 4) + 1):
        if nesting == "flat" or (number > 1 and random.random() < 0.3):
            lines.append(format_number(number) + (order := next(orders)))
            expected.append((number, prefix + normalize_text(order)))
        elif nesting == "headings":
            lines.append(format_number(number) + (heading := random.choice(SECTION_HEADINGS)))
            format_child = NUMBERINGS[random.choice(list(NUMBERINGS))]
            for child_number in range(1, random.randint(2, 3) + 1):
                lines.append(f"    {format_child(child_number)}{(order := next(orders))}")
                expected.append((number, prefix + normalize_text(heading + order)))
        else:
            order = f"5月{number}日合肥南站至六安站间加开007{number}次，具体要求如下："
            details = ["  1、列车编组：8辆。", "  2、运行时刻：合肥南9:00开。", "  3、当日0G71次停运。"]
            lines += [format_number(number) + order, *details]
            expected.append((number, prefix + normalize_text(order + "".join(details))))
    return ("" if is_inline else random.choice(("\n", "\r\n", "\n\n"))).join(lines), expected


@pytest.mark.parametrize("nesting", ["flat", "headings", "details"])
def test_every_layout_yields_each_item_with_only_its_own_headings(lexer, nesting):
    random = Random(nesting)
    for opening, style in product(OPENINGS, NUMBERINGS | ROW_NUMBERINGS):
        for header_text, footer_text, header in random.sample(HEADERS, 3):
            body, expected = generate_body(random, opening, style, nesting)
            text = header_text + body + footer_text
            document = parse_document(text, lexer)
            assert [(item.number, item.passage.text) for item in document.items] == expected, text
            assert document.header == header, text
            assert not any(item.review_reasons for item in document.items), text
            for item in document.items:
                for token in item.parts[0].tokens:
                    source = text[slice(*item.passage.get_source_span(token.start, token.end))]
                    assert (
                        token.text == ":" or token.type in MARK_TYPES or normalize_text(source) == token.text
                    ), text


@pytest.mark.parametrize(
    ("style", "numbers"), list(product(["{}、", "（{}）", "{}\t"], [(1, 2, 1, 2), (1, 2, 3, 4)]))
)
def test_a_later_heading_replaces_the_earlier_one(lexer, style, numbers):
    lines = [f"{style.format(number)}G{index}次。" for index, number in enumerate(numbers)]
    text = "\n".join(["因水害，准：", "以下列车停运：", *lines[:2], "下列列车恢复开行：", *lines[2:]])
    assert [passage for _, passage in list_items(lexer, text)] == [
        *(f"因水害,准:以下列车停运:G{index}次。" for index in (0, 1)),
        *(f"因水害,准:下列列车恢复开行:G{index}次。" for index in (2, 3)),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "1、G1次停运。\n2、G2次停运。\n4、G4次停运。",
            [(1, "G1次停运。"), (2, "G2次停运。"), (4, "G4次停运。")],
        ),
        ("3、G1次停运。\n3、G2次停运。", [(3, "G1次停运。"), (3, "G2次停运。")]),
        ("1、G1次停运\n2.G2次停运", [(1, "G1次停运"), (2, "G2次停运")]),
        ("1、G1次停运，2、G2次停运", [(1, "G1次停运,"), (2, "G2次停运")]),
        ("3月5日G1次停运。\n1、G2次停运。", [(None, "3月5日G1次停运。"), (1, "G2次停运。")]),
        ("1、3月5日加开G1次。\n2、当日G2次停运。", [(1, "3月5日加开G1次。2、当日G2次停运。")]),
        (
            "一、停运\n1.1 G1次\n1.2 G2次\n二、加开\n2.1 G3次\n2.2 G4次",
            [(1, "停运:G1次"), (1, "停运:G2次"), (2, "加开:G3次"), (2, "加开:G4次")],
        ),
        (
            "1、停运：\n1、G1次。\n2、G2次。\n2、加开G3次。",
            [(1, "停运:G1次。"), (1, "停运:G2次。"), (2, "加开G3次。")],
        ),
        (
            "1、限速45km/h\n下列限速\n取消：\n2、限速60km/h",
            [(1, "限速45KM/H"), (2, "下列限速取消:限速60KM/H")],
        ),
        ("六安站封锁：1、2道。", [(None, "六安站封锁:1、2道。")]),
        ("5、6日G1次停运。\n7、8日G2次停运。", [(None, "5、6日G1次停运。7、8日G2次停运。")]),
        ("受令处所：\nG1次、G2次停运", [(None, "G1次、G2次停运")]),
        ("受令处所：六安站 金寨站 3道封锁", [(None, "金寨站3道封锁")]),
        ("调度命令 第9号\n时间：8时至10时\n六安站3道封锁", [(None, "时间:8时至10时六安站3道封锁")]),
        ("暂缓执行以下命令\n1、六安站3道开通。", [(1, "暂缓执行以下命令:六安站3道开通。")]),
        ("调度命令\nG1次停运。\n  2026年3月4日", [(None, "G1次停运。")]),
    ],
)
def test_irregular_layouts_lose_no_text(lexer, text, expected):
    assert list_items(lexer, text) == expected


def test_a_date_does_not_leak_into_the_next_item(parse_command):
    text = "因客流不足，准：\n1、3月5日合肥南开G7401次停运。\n2、黄山北开G7402次停运。"
    first, second = parse_command(text).fields["actions"]
    assert (first["dates"], second.get("dates"), second["trains"]) == (["2026-03-05"], None, ["G7402"])
    assert text[slice(*second["spans"]["reason"][0])] == second["reason"] == "客流不足"


def test_a_heading_gives_its_kind_and_date_to_each_item(parse_command):
    actions = parse_command("3月5日以下列车停运：\n1、合肥南开G7401次；\n2、黄山北开G7402次。").fields[
        "actions"
    ]
    assert [(action["kind"], action["trains"], action["dates"]) for action in actions] == [
        ("suspend", [train], ["2026-03-05"]) for train in ("G7401", "G7402")
    ]


@pytest.mark.parametrize(
    ("heading", "kind", "is_accounted"),
    [
        ("下列限速取消：", "lift_speed_limit", True),
        ("因施工取消，准：", "speed_limit", True),
        ("根据《限速取消办法》要求：", "speed_limit", True),
        ("下列地段限速：", "speed_limit", True),
        ("下列限速取消：", "speed_limit", False),
        ("下列限速暂不取消：", "lift_speed_limit", False),
        ("以下各项作罢：", "speed_limit", False),
        ("因故搁置：", "speed_limit", False),
        ("因故暂缓执行下列各项，请知照：", "speed_limit", False),
        ("工务段申请，未予批准：", "speed_limit", False),
        ("经研究不予批准，具体如下：", "speed_limit", False),
        ("因故暂缓执行，具体如下：", "speed_limit", False),
        ("根据申请予以驳回，具体如下：", "speed_limit", False),
        ("各有关单位：\n根据工务段申请，经研究决定：", "speed_limit", True),
        ("因大风，经调度所同意：", "speed_limit", True),
        ("经调度所未同意：", "speed_limit", False),
        ("山洪冲刷路基，下列地段限速：", "speed_limit", True),
        ("未获批准，下列地段限速：", "speed_limit", False),
        ("汛期重点地段限速：", "speed_limit", True),
        ("下列限速泡汤：", "speed_limit", False),
        ("待检查完毕后：", "speed_limit", False),
        ("下列区间封锁：", "speed_limit", False),
        ("自10时30分起：", "speed_limit", False),
        ("关于取消限速的命令\n第9号", "speed_limit", False),
        ("因" + "水害" * MAX_HEADING_CHARACTERS + "，准：", "speed_limit", False),
    ],
)
def test_a_heading_that_the_actions_ignore_causes_review(parse_command, heading, kind, is_accounted):
    result = parse_command(f"{heading}\n1、{LIMITS[0]}。", symbols=f"[{kind}] <post:0> <post:1> <speed:0>")
    assert ("unread_heading" not in get_review_codes(result)) == is_accounted


@pytest.mark.parametrize(
    "template",
    [
        "下列限速取消：\n1、{}；\n2、{}。",
        "下列限速取消：\n{}\n{}",
        "以下两项不再执行：①{}②{}",
        "1、{}。\n2、{}。\n以上限速取消。",
    ],
)
def test_a_withdrawn_limit_is_never_accepted_as_imposed(parse_command, template):
    result = parse_command(template.format(*LIMITS))
    assert result.review_reasons or "speed_limit" not in {
        action["kind"] for action in result.fields["actions"]
    }


def test_an_item_that_fits_two_levels_causes_review(lexer):
    text = "1、G1次停运。\n2、下列列车停运：\n1、G2次。\n2、G3次。\n3、G4次。"
    items = parse_document(text, lexer).items
    assert [[reason.code.code for reason in item.review_reasons] for item in items] == [
        [],
        [],
        [],
        ["ambiguous_numbering"],
    ]


def test_the_items_of_a_second_command_cause_review(lexer):
    text = "调度命令 第1号\n1、G1次停运。\n2、G2次停运。\n调度命令 第2号\n1、G3次停运。"
    first, *_, last = parse_document(text, lexer).items
    assert (first.review_reasons, last.review_reasons[0].code.code) == ([], "ambiguous_numbering")


def test_a_final_number_without_text_causes_review(parse_command):
    assert "no_action" in get_review_codes(parse_command("1、3月5日合肥南开G7401次停运。\n2、"))


def test_issued_at_comes_from_the_message_then_the_header():
    header = "调度命令 第9号 2026年3月4日9时10分\n"
    cases = [
        (header, None, "2026-03-04T09:10+08:00"),
        (header, "2026-03-04", "2026-03-04T09:10+08:00"),
        (header, "2026-03-03", "2026-03-03"),
        (header, "2026-03-04T02:30:59Z", "2026-03-04T10:30+08:00"),
        ("发令时间：3月4日 9:10\n", "2026-03-04", "2026-03-04T09:10+08:00"),
        ("", "2026-03-04T09:10+08:00", "2026-03-04T09:10+08:00"),
        ("", None, None),
    ]
    with CommandParser() as parser:
        records = parser.parse(
            [{"text": f"{text}G7401次停运。", "issued_at": value} for text, value, _ in cases]
        )
    assert [record["issued_at"] for record in records] == [expected for _, _, expected in cases]


def test_a_corrected_item_is_trained_with_its_heading(lexer, command_task):
    actions = [{"kind": "suspend", "trains": [f"G740{number}"], "item": number} for number in (1, 2)]
    correction = {"text": "以下列车停运：\n1、G7401次。\n2、G7402次。", "actions": actions, "changed": [2]}
    [row] = convert_correction(correction, command_task)
    assert (row["text"], row["actions"]) == ("以下列车停运：\nG7402次。", actions[1:])


def test_a_list_that_is_labelled_without_item_numbers_is_one_example(lexer):
    actions = [{"kind": "suspend", "trains": ["G7401", "G7402"]}]
    command = parse_labelled_command(
        {"text": "以下列车停运：\n1、G7401次。\n2、G7402次。", "actions": actions}
    )
    assert align_command(command, lexer).target == ["[suspend]", "<train:0>", "<train:1>"]


@pytest.mark.parametrize(
    ("last_item", "is_notice"),
    [
        ("客运段备足途中食品，车站派人引导旅客", True),
        ("各站不得向旅客收取手续费", True),
        ("暂缓执行", False),
        ("待通知后办理", False),
        ("全部泡汤", False),
        ("车站通知G7403次", False),
        ("全线接触网停电", False),
    ],
)
def test_an_item_with_no_action_is_accepted_only_as_a_notice(command_task, last_item, is_notice):
    text = f"1、停运：\n（1）2026年3月5日合肥南开G7401次。\n2、{last_item}。"
    prepared = command_task.preprocess_request(TaskRequest(text))
    marks = " ".join(re.findall("<(?:negation|condition):.>", prepared.model_inputs[-1]))
    outputs = [*command_task.predict(prepared.model_inputs[:1]), ParserOutput(f"[background] {marks}", 1.0)]
    result = command_task.postprocess_predictions(prepared, Predictions({command_task.predictor: outputs}))
    assert ("no_action" not in get_review_codes(result)) == is_notice
    assert result.fields["remarks"][-1]["item"] == 2


def test_a_notice_with_no_order_beside_it_causes_review(parse_command):
    assert "no_action" in get_review_codes(parse_command("请各站做好退票工作。"))


def test_a_detail_of_all_preceding_trains_joins_their_items(lexer):
    items = "1、加开G1次。\n2、加开G2次。\n3、{}使用CRH2A型动车组。\n4、G3次停运。"
    assert [number for number, _ in list_items(lexer, items.format("上述列车均"))] == [1, 4]
    assert [number for number, _ in list_items(lexer, items.format("该次列车"))] == [1, 2, 4]


def test_a_label_is_not_a_reference_to_the_preceding_item(lexer):
    text = "1、停运：G1次。\n2、折返：G2次运行至六安站终止。"
    assert [number for number, _ in list_items(lexer, text)] == [1, 2]
