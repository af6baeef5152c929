"""Runs the starter model on synthetic commands."""

from datetime import date

import pytest
from opencc import OpenCC

from model_export.commands.evaluation import DETAIL_FIELDS
from model_export.evaluation.runner import run_task
from streamer.pipeline.settings import PipelineSettings
from streamer.schema.review_reasons import ReviewCode
from streamer.tasks.commands.preprocessing.document import parse_document
from streamer.tasks.registry import load_task
from streamer.tasks.spec import TaskRequest

SCORED_KEYS = ("kind", "trains", "dates", *DETAIL_FIELDS)
TRANSFER_COMMAND = """因检修需要，根据南昌局申请，CRH2A-2233动车组由福州南站回送至合肥南站，具体安排如下：
  1、3月4日，福州南站-合肥南站间加开0072/1次，经福州站、合福高速线、长临河站运行，有动力回送。
  2、列车编组：CRH2A-2233动车组，计8辆。
  3、运行时刻：0072/1次福州南站9:10开，黄山北(3G)12:02/05，合肥南站13:30到。
  4、全程限速200km/h。"""


def format_action(action):
    """Returns the values of SCORED_KEYS on one line, without the prefix 2026-03- of dates."""
    values = (action[key] for key in SCORED_KEYS if key in action)
    return " ".join(",".join(value) if isinstance(value, list) else str(value) for value in values).replace(
        "2026-03-", ""
    )


@pytest.mark.parametrize(
    ("text", "actions"),
    [
        (
            "因客流不足，准：3月5日至7日南昌西开G3390/87次、3月6日、8日合肥南开G3388/9次停运。",
            ["suspend G3390,G3387 05,06,07 南昌西", "suspend G3388,G3389 06,08 合肥南"],
        ),
        ("3月2日至6日（隔日）昆明开K9632次停运。", ["suspend K9632 02,04,06 昆明"]),
        (
            "3月9日贵阳北开G2961次、昆明南开G2962次恢复开行，使用CRH380D型动车组担当。",
            ["resume G2961 09 贵阳北 CRH380D", "resume G2962 09 昆明南 CRH380D"],
        ),
        (
            "3月3日南宁开K872次运行至怀化终止，3月4日重庆西开K871次改为怀化始发，"
            "同时怀化-重庆西间K872次停运、重庆西-怀化间K871次停运。",
            [
                "terminate K872 03 南宁 怀化",
                "change_origin K871 04 怀化",
                "suspend K872 03 怀化 重庆西",
                "suspend K871 04 重庆西 怀化",
            ],
        ),
        (
            "3月8日杭州东开D3111次，车底由CRH1A改为CRH2A担当。",
            ["change_stock D3111 08 杭州东 CRH2A CRH1A"],
        ),
        (
            "2026年03月02日，CR400AF-2101+2102：0G611-G611-G612-G613(停运)-0G613(停运)。",
            ["roster 0G611,G611,G612 02 CR400AF 2101,2102", "suspend G613,0G613 02"],
        ),
        ("3月2日，G7311次南京南站终到后，车底在南京南站-芜湖站间开行0074次。", ["add 0074 02 南京南 芜湖"]),
        ("[青岚坳线路所—六安]轨道车56031（1:15/现时刻）", ["add 56031 青岚坳线路所 六安"]),
        (TRANSFER_COMMAND, ["add 0072,0071 04 福州南 合肥南 CRH2A 2233 200"]),
        ("2月27日发60118号命令第2项取消。", ["revoke 60118"]),
        ("自接令时起，封锁麻城站至红安站间下行线。", ["block 麻城 红安 down"]),
        (
            "金寨至六安间上行线K88+100至K89+050处限速60公里/小时。",
            ["speed_limit 金寨 六安 up 88100 89050 60"],
        ),
    ],
)
def test_commands_are_parsed_into_actions(parse_command, text, actions):
    result = parse_command(text)
    assert ([format_action(action) for action in result.fields["actions"]], result.review_reasons) == (
        actions,
        [],
    )


def test_an_action_has_its_details_and_their_spans(parse_command):
    [action] = parse_command(TRANSFER_COMMAND).fields["actions"]
    assert (action["reason"], action["applicant"]) == ("检修需要", "南昌局")
    assert action["route"] == ["福州站", "合福高速线", "长临河站"]
    assert action["timetable"][0]["stops"][1] == {
        "place": "黄山北",
        "arrive": "12:02",
        "depart": "12:05",
        "track": "3",
    }
    span_texts = {
        key: [TRANSFER_COMMAND[start:end] for start, end in spans] for key, spans in action["spans"].items()
    }
    assert span_texts.keys() == action.keys() - {"kind", "spans", "status", "review"}
    assert (span_texts["trains"], span_texts["from"], span_texts["speed_kmh"]) == (
        ["0072/1"],
        ["福州南站"],
        ["200km/h"],
    )


def test_a_revocation_identifies_the_revoked_command(parse_command):
    [action] = parse_command("取消2月27日前发60118号命令第2项。").fields["actions"]
    assert (action["revokes"], action["revokes_date"], action["revokes_item"]) == ("60118", "2026-02-27", "2")


def test_start_and_end_times_are_parsed(parse_command):
    [action] = parse_command("自9时05分起至11时30分止，金寨站至六安站间上行线封锁。").fields["actions"]
    assert (action["start_time"], action["end_time"]) == ("09:05", "11:30")


@pytest.mark.parametrize(
    "transform_text",
    [
        OpenCC("s2t").convert,
        str.lower,
        lambda text: text.translate({code: code + 0xFEE0 for code in range(0x21, 0x7F)}),
        lambda text: "\n".join(text[start : start + 7] for start in range(0, len(text), 7)),
    ],
    ids=["traditional", "lower case", "full width", "wrapped"],
)
def test_actions_do_not_depend_on_character_forms_or_wrapping(parse_command, transform_text):
    def parse_without_spans(text):
        return [{**action, "spans": None} for action in parse_command(text).fields["actions"]]

    assert (
        parse_without_spans(transform_text(TRANSFER_COMMAND)) == parse_without_spans(TRANSFER_COMMAND) != []
    )


@pytest.mark.parametrize("text", ["食堂今天供应饺子，欢迎品尝。", "请问G7401次几点到？", "hello world"])
def test_a_non_command_text_yields_no_action(parse_command, text):
    result = parse_command(text)
    assert result.fields["actions"] == []
    assert any(reason.code is ReviewCode.NO_ACTION for reason in result.review_reasons)


def test_each_action_of_a_document_has_its_item_number(parse_command):
    rows = "".join(
        f"{item}|3月5日，CRH2A-{4000 + item}：0D{item}1-D{item}1-D{item}2。|\n" for item in range(1, 301)
    )
    result = parse_command(f"高铁计划命令|\n2026年3月4日||第|60007|号|\n{rows}", None)
    assert (result.review_reasons, result.fields["header"]["number"]) == ([], "60007")
    assert [(action["item"], format_action(action)) for action in result.fields["actions"]] == [
        (item, f"roster 0D{item}1,D{item}1,D{item}2 05 CRH2A {4000 + item}") for item in range(1, 301)
    ]


def test_a_prediction_does_not_depend_on_its_batch(command_task, lexer):
    texts = [TRANSFER_COMMAND, "3月5日合肥南开G7401次停运。", "因故障，金寨至六安间可能要慢一些。"]
    model_inputs = [parse_document(text, lexer).items[0].parts[0].model_input for text in texts]
    for (symbols, probability), model_input in zip(
        command_task.predict(model_inputs), model_inputs, strict=True
    ):
        assert command_task.predict([model_input]) == [(symbols, pytest.approx(probability, abs=0.01))]


def test_memoization_does_not_change_results():
    texts = [
        "3月5日至9日洛阳龙门开G3190次停运。",
        "3月5日至9日郑州东开G81次隔日停运。",
        "取消3月5日第52301号命令。",
    ]
    texts += [f"3月5日，CRH380A-{unit}：G{unit - 2000}。" for unit in (2801, 2802)]
    requests = [
        TaskRequest(text, day) for day in (date(2026, 3, 1), date(2027, 11, 20), None) for text in texts
    ]
    uncached_task, memoizing_task = (
        load_task("commands", PipelineSettings(cache_entries=size)) for size in (0, 1000)
    )
    assert run_task(memoizing_task, requests * 2) == run_task(uncached_task, requests * 2)


def test_a_daily_overnight_period_adds_no_date(parse_command):
    [action] = parse_command("4月8日至9日每日22时至次日3时，金寨至六安间下行线限速60km/h。").fields["actions"]
    assert (action["dates"], action["daily"]) == (["2026-04-08", "2026-04-09"], True)


def test_a_long_roster_keeps_each_chain_between_its_marked_trains(parse_command):
    text = (
        "4月8日，CRH2A-2101：D11(加开)-D12(加开)-D13(停运)-D14(停运)-D15-D16-D17-D18(停运)-D19(加开)"
        "-D20(停运)-D21-D22-D23(停运)-D24(加开)。"
    )
    trains = {action["kind"]: action["trains"] for action in parse_command(text).fields["actions"]}
    assert trains == {
        "roster": [f"D{number}" for number in (11, 12, 15, 16, 17, 19, 21, 22, 24)],
        "suspend": [f"D{number}" for number in (13, 14, 18, 20, 23)],
    }


def test_an_unmet_requirement_given_as_a_cause_is_no_condition(parse_command):
    text = "4月8日，金寨至六安间加开0G55次，有动力回送。因不具备达速条件，有动力回送限速160km/h。"
    [action] = parse_command(text).fields["actions"]
    assert (action["kind"], action["speed_kmh"]) == ("add", 160)
