"""Ledgers, forms and multi-line texts, which read alike in every format."""

import json
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.errors import SetupError
from tests.formats.builders import (
    build_csv,
    build_docx,
    build_workbook,
    build_xlsx,
    replace_in_package,
    serialize_document,
)

BUILDERS = {"f.csv": build_csv, "f.xlsx": build_xlsx, "f.docx": build_docx}
FIRST, SECOND = "甲站货物列车脱轨。", "乙站调车冲突。"


@pytest.fixture(params=BUILDERS)
def read_table(request, read_texts):
    return lambda rows, **options: read_texts(BUILDERS[request.param](rows), request.param, **options)


def test_an_incidents_other_cells_are_appended_except_labels_and_results(read_table, caplog):
    rows = [
        ["序号", "事故概况", "死亡人数", "直接经济损失（万元）", "事故等级", "条款", "status", "rule"],
        [1, FIRST, 12, 35, "重大", "A1", "ok", "x"],
        [2, SECOND, 0],
        ["合计", None, 12, 35],
    ]
    assert read_table(rows) == [f"{FIRST}\n死亡人数：12\n直接经济损失（万元）：35", f"{SECOND}\n死亡人数：0"]
    assert "skipped the columns '事故等级', '条款', 'status', 'rule'" in caplog.text
    assert "line 4: skipped a row of totals" in caplog.text
    assert read_table(rows[:3], task="hazards") == [FIRST, SECOND]
    assert "skipped the columns '死亡人数', " in caplog.text


@pytest.mark.parametrize(
    "header",
    [
        [["序号", "事故概况", "伤亡", None, "损失"], [None, None, "死亡", "重伤"]],
        [["序号", "事故概况", "伤亡", "伤亡", "损失"], ["序号", "事故概况", "死亡", "重伤", "损失"]],
        [["序号", None, "伤亡", None, "损失"], [None, "事故概况", "死亡", "重伤"]],
    ],
)
def test_a_header_can_have_two_rows(read_table, header):
    assert read_table([["三月台账"], *header, [1, FIRST, 12, 3, "35万元"]]) == [
        f"{FIRST}\n伤亡 死亡：12\n伤亡 重伤：3\n损失：35万元"
    ]


def test_a_header_can_have_three_rows_or_a_row_of_units(read_table):
    header = [["事故概况", "伤亡"], [None, "路内", None, "路外"], [None, "死亡", "重伤", "死亡"]]
    assert read_table([*header, [FIRST, 1, None, 2]]) == [f"{FIRST}\n伤亡 路内 死亡：1\n伤亡 路外 死亡：2"]
    assert read_table([["事故概况", "损失"], [None, "万元"], [FIRST, 35]]) == [f"{FIRST}\n损失（万元）：35"]


def test_a_merged_group_name_is_not_the_text_column(read_texts):
    rows = [["序号", "事故情况", None, "损失"], [None, "地点", "简要经过"], [1, "甲站", FIRST, 5]]
    assert read_texts(build_xlsx(rows, "A1:A2", "B1:C1", "D1:D2")) == [
        f"{FIRST}\n事故情况 地点：甲站\n损失：5"
    ]


def test_a_row_of_short_values_is_not_a_header(read_table):
    rows = [
        ["类型", "问题描述", "部门"],
        ["隐患", "扣件松动", "工务部门"],
        ["问题", "未记录检查时间", "车务"],
    ]
    assert read_table(rows, task="hazards") == ["扣件松动", "未记录检查时间"]
    assert read_table([["事故概况", "处理"], ["列车脱轨", "已救援"]]) == ["列车脱轨\n处理：已救援"]


def test_a_toll_that_an_unquoted_comma_moves_stays_in_the_report(read_texts):
    assert read_texts("编号,事故概况,备注\n1,列车脱轨,造成12人死亡", "f.csv") == [
        "列车脱轨\n备注：造成12人死亡"
    ]


def test_merged_cells_count_for_each_row_and_a_merged_text_is_one_text(read_rows):
    rows = [
        ["发令日期", "命令内容", "车次"],
        [date(2026, 3, 5), "甲"],
        [None, "乙", "G1"],
        [None, None, "G3"],
    ]
    content = build_xlsx(rows, "A2:A4", "B3:B4")
    assert read_rows(content) == [(None, "甲", "2026-03-05"), (None, "乙", "2026-03-05")]
    assert read_rows(content, task="incidents")[1] == (None, "乙\n车次：G1\n车次：G3", "2026-03-05")


@pytest.mark.parametrize("between", [[], [[]], [["四月"]], [[], ["2026年4月事故台账"], ["填报单位：某局"]]])
def test_a_second_table_has_its_own_header(read_table, between):
    second = [["事故编号", "死亡人数", "事故简要经过", "报告时间"], ["S2", 3, SECOND, "2026-04-01"]]
    assert read_table([["序号", "事故概况"], [1, FIRST], *between, *second]) == [
        FIRST,
        f"{SECOND}\n死亡人数：3",
    ]


def test_tables_can_stand_side_by_side(read_table):
    rows = [
        ["事故概况", "死亡", None, "事故概况", "死亡"],
        [FIRST, 1, None, SECOND, 2],
        [None, None, None, FIRST],
    ]
    assert read_table(rows) == [f"{FIRST}\n死亡：1", f"{SECOND}\n死亡：2", FIRST]


@pytest.mark.parametrize("name", ["事故简要经过", "故障概况及原因", "铁路交通事故基本情况", "简要情况"])
def test_a_text_column_can_have_a_composed_name(read_texts, name):
    workbook = build_workbook(a=[["事故概况"], [FIRST]], b=[["序号", name], [1, SECOND]])
    assert read_texts(serialize_document(workbook)) == [FIRST, SECOND]


def test_the_rows_of_a_ledger_with_an_unknown_text_column_are_error_rows(read_rows):
    known, unknown = [["序号", "事故概况"], [1, FIRST]], [["序号", "地点", "纪要"], [1, "乙站", SECOND]]
    for sheets in ({"a": known, "b": unknown}, {"a": [*known, [], *unknown]}):
        assert read_rows(serialize_document(build_workbook(**sheets))) == [("1", FIRST, None), "missing_text"]
    assert read_rows(build_xlsx([*unknown, [], *known])) == ["missing_text", ("1", FIRST, None)]
    with pytest.raises(SetupError, match="--text-column"):
        read_rows(build_xlsx([["调度命令"], *unknown]))


@pytest.mark.parametrize(
    "fields",
    [
        [["事故概况", "货物列车脱轨"], ["死亡人数", 12], ["地点", "甲站"]],
        [["事故概况", "造成12人死亡"]],
        [["地点", "甲站"], ["事故概况", FIRST], ["死亡人数", 12]],
        [["地点", "甲站", "死亡人数", 12], ["事故经过", FIRST]],
        [["地点", "甲站"], ["类别", "列车脱轨"], ["死亡人数", 12]],
    ],
)
def test_a_form_is_one_report(read_table, fields):
    lines = [f"{row[index]}：{row[index + 1]}" for row in fields for index in range(0, len(row), 2)]
    assert read_table(fields) == ["\n".join(lines)]


def test_a_repeated_form_is_one_report_each_time(read_messages):
    rows = [["事故编号", "S1"], ["事故概况", FIRST], [], ["事故编号", "S2"], ["事故概况", SECOND]]
    messages = read_messages(build_xlsx(rows), task="incidents")
    assert [(json.loads(each.value)["id"], each.source["line"]) for each in messages] == [
        ("S1", 1),
        ("S2", 4),
    ]


def test_a_transposed_ledger_is_not_merged_into_one_report(read_table):
    (error,) = read_table([["地点", "甲站", "乙站"], ["事故概况", FIRST, SECOND]])
    assert "one text in each column" in error


@pytest.mark.parametrize(
    "rows",
    [
        [["调度命令"], ["第7号"], ["G1次停运。"], ["G3次停运。"]],
        [["某局通知"], ["2026年3月5日", "第", 7, "号"], [1, "G1次停运。"], [2, "G3次停运。"]],
        [["客调命令", None, "第7号"], ["序号", "内容"], [1, "G1次停运。"], [2, "G3次停运。"]],
    ],
)
def test_a_command_that_is_laid_out_on_a_sheet_is_one_text(read_table, rows):
    expected = "\n".join("|".join(str(cell or "") for cell in row) + "|" for row in rows)
    assert read_table(rows, task="commands") == [expected]


@pytest.mark.parametrize(
    ("task", "text"),
    [
        ("incidents", "关于甲站列车脱轨事故的报告\n货物列车脱轨。\n造成12人死亡。"),
        ("incidents", "地点：甲站\n事故概况：列车脱轨\n死亡：12"),
        ("incidents", "一、事故概况\n货物列车脱轨。\n\n二、伤亡情况\n12人死亡。"),
        ("incidents", "货物列车在甲站脱轨，\n造成12人死亡。"),
        ("commands", "调度命令\n2026年3月5日 第7号\n1.G1次停运。\n2.G3次停运。"),
        ("commands", "根据某局申请，准：\nG1次停运。\nG3次停运。"),
    ],
)
def test_lines_are_one_text_if_their_form_shows_it(read_texts, caplog, task, text):
    assert read_texts(text.replace("\n", "\r\n"), "f.txt", task=task) == [text]
    assert read_texts(text, "f.txt", task=task, input_format="lines") == text.replace("\n\n", "\n").split(
        "\n"
    )
    assert len(caplog.messages) == 1 and "--input-format lines" in caplog.text


def test_a_repeated_title_starts_another_text(read_texts):
    texts = [f"调度命令\n第{number}号\nG{number}次停运。" for number in (7, 9)]
    assert read_texts("\n\n".join(texts), task="commands") == texts
    assert read_texts("\n".join(texts), task="commands", input_format="whole") == ["\n".join(texts)]


@pytest.mark.parametrize(
    ("task", "lines"),
    [
        ("incidents", ["货物列车脱轨。", "造成12人死亡。"]),
        ("incidents", [f"事故概况：{FIRST}", f"事故概况：{SECOND}"]),
        ("commands", ["取消3月5日第7号命令", "G1次停运"]),
        ("commands", ["2026年3月5日第7号：G1次停运", "2026年3月5日第8号：G3次停运"]),
    ],
)
def test_other_lines_are_separate_texts_with_a_notice(read_texts, caplog, task, lines):
    assert read_texts("\n".join(lines), "f.txt", task=task) == lines
    assert "--input-format whole" in caplog.text


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.permutations(["序号", "事故概况", "死亡人数", "备注"]),
            st.integers(1, 3),
            st.sampled_from([[], [[]], [[], ["某月台账"]]]),
        ),
        min_size=1,
        max_size=4,
    )
)
def test_each_row_of_stacked_tables_keeps_its_own_cells(read_texts, tables):
    rows, expected = [], []
    for header, row_count, preamble in tables:
        rows += [*preamble, header]
        for number in range(len(expected), len(expected) + row_count):
            cells = {"序号": number, "事故概况": f"{number}次脱轨", "死亡人数": number + 1, "备注": "无"}
            rows.append([cells[name] for name in header])
            other_lines = [f"{name}：{cells[name]}" for name in header if name in ("死亡人数", "备注")]
            expected.append("\n".join([cells["事故概况"], *other_lines]))
    assert read_texts(build_csv(rows), "f.csv") == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            [["项目", "内容"], ["事故概况", FIRST], ["死亡人数", 12]],
            f"项目|内容|\n事故概况：{FIRST}\n死亡人数：12",
        ),
        (
            [["序号", "项目", "内容"], [1, "事故概况", FIRST], [2, "死亡人数", 12]],
            f"序号|项目|内容|\n1|\n事故概况：{FIRST}\n2|\n死亡人数：12",
        ),
        (
            [["事故概况", FIRST], ["伤亡", "死亡", 3, "重伤", 2]],
            f"事故概况：{FIRST}\n伤亡 死亡：3\n伤亡 重伤：2",
        ),
        ([["事故概况", FIRST], ["死亡", "重伤"], ["无", 2]], f"事故概况：{FIRST}\n死亡|重伤|\n无|2|"),
    ],
)
def test_a_form_can_have_a_header_groups_and_a_table(read_table, rows, expected):
    assert read_table(rows) == [expected]


def test_a_form_that_starts_with_any_field_can_repeat(read_texts):
    texts = [f"地点：甲站\n车次：{train}\n死亡：1" for train in (101, 103)]
    assert read_texts("\n".join(texts)) == texts


def test_rows_under_one_merged_row_number_are_one_report(read_texts):
    rows = [["序号", "事故概况"], [1, "列车脱轨，"], [None, "造成12人死亡。"], [2, SECOND]]
    assert read_texts(build_xlsx(rows, "A2:A3")) == ["列车脱轨，\n造成12人死亡。", SECOND]


def test_a_signature_is_skipped_but_a_note_with_a_toll_is_not(read_rows, caplog):
    rows = [["序号", "事故概况"], [1, FIRST], ["制表：某某", "审核人：某某"], ["注：另有3人死亡"]]
    assert read_rows(build_xlsx(rows)) == [("1", FIRST, None), "missing_text"]
    assert "line 3: skipped a note or a signature" in caplog.text


def test_a_sheet_that_may_hold_a_report_is_not_skipped(read_rows, caplog):
    workbook = build_workbook(
        a=[["事故概况"], [FIRST]],
        b=[["乙站列车火灾，造成3人死亡。"]],
        c=[["序号", "纪要", "死亡"], [1, "丙站列车相撞", 3]],
        d=[["单位", "件数"], ["某局某某车务段", 2]],
    )
    assert read_rows(serialize_document(workbook)) == [(None, FIRST, None), "missing_text", "missing_text"]
    assert "skipped the sheet d" in caplog.text


def test_dated_rows_with_no_header_are_not_merged_into_one_command(read_rows):
    with pytest.raises(SetupError, match="--text-column"):
        read_rows(build_xlsx([["调度命令"], ["2026-03-05", "G1次停运"], ["2026-04-05", "G3次停运"]]))


def test_an_empty_field_is_not_the_group_of_the_next_field(read_table):
    rows = [["事故概况", FIRST], ["死亡人数", None, "重伤人数", 3]]
    assert read_table(rows) == [f"事故概况：{FIRST}\n死亡人数|\n重伤人数：3"]


def test_a_form_in_one_column_is_one_text(read_table):
    assert read_table([["事故概况"], [FIRST], ["死亡人数"], [12]]) == [f"事故概况|\n{FIRST}|\n死亡人数|\n12|"]


def test_a_numbered_rows_sentence_can_continue_in_the_next_row(read_table):
    rows = [["序号", "事故概况"], [1, "甲站脱轨，"], [None, "造成12人死亡。"], [None, SECOND]]
    assert read_table(rows) == ["甲站脱轨，\n造成12人死亡。", SECOND]


def test_a_toll_that_a_comma_moves_into_a_label_column_is_kept(read_texts):
    assert read_texts("事故概况,事故等级\n甲站脱轨,造成12人死亡。\n乙站冲突,重大\n", "f.csv") == [
        "甲站脱轨\n事故等级：造成12人死亡。",
        "乙站冲突",
    ]


def test_a_table_belongs_to_the_sentence_that_refers_to_its_trains(read_table):
    rows = [["3月5日下列列车停运："], ["序号", "内容"], [1, "G101次"], [2, "G102次"]]
    assert read_table(rows, task="commands") == ["3月5日下列列车停运：|\n序号|内容|\n1|G101次|\n2|G102次|"]


def test_a_new_number_starts_a_command_but_a_cited_number_does_not(read_texts):
    first, second = "客调命令\n第8号\n取消下列命令：\n第1号\nG101次恢复开行。", "第9号\nG102次停运。"
    assert read_texts(f"{first}\n{second}", task="commands") == [first, second]


@pytest.mark.parametrize(
    ("task", "lines"),
    [
        ("commands", ["第101号 G101停运", "第102号 K202停运"]),
        ("commands", ["客调命令", '{"text": "G101停运"}']),
        ("reports", ["轨道电路红光带原因", "调车作业人员受伤情况"]),
        (
            "incidents",
            ["时间：3月5日；地点：甲站；类别：脱轨；死亡：无", "类别：冲突；地点：乙站；死亡：1人；重伤：无"],
        ),
    ],
)
def test_lines_that_only_resemble_one_text_stay_separate(read_messages, task, lines):
    assert [each.value.decode().strip() for each in read_messages("\n".join(lines), task=task)] == lines


def test_too_many_adjacent_tables_are_refused(read_texts):
    with pytest.raises(SetupError, match="over 32 tables"):
        read_texts(build_csv([["事故概况"] * 33, [FIRST] * 33]), "f.csv")


def test_a_column_of_zero_width_is_hidden(read_texts):
    workbook = build_workbook(表=[["事故概况", "死亡人数"], [FIRST, 12]])
    workbook["表"].column_dimensions["B"].width = 77
    content = replace_in_package(serialize_document(workbook), ('width="77"', 'width="0"'))
    assert read_texts(content) == [FIRST]


def test_a_character_in_a_symbol_font_is_converted(read_texts):
    run = '<w:r><w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr><w:t>\uf0fe</w:t></w:r>'
    assert read_texts(build_docx(f"<w:p>{run}<w:r><w:t>脱轨</w:t></w:r></w:p>")) == ["☑脱轨"]
