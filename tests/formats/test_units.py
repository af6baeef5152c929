"""Units that a title, a neighbouring cell or a number format gives to a number."""

import pytest

from streamer.formats.readers.cell_formats import format_number
from tests.formats.builders import build_docx, build_xlsx

TEXT = "甲站货物列车脱轨。"
HEADER = ["事故概况", "损失"]


@pytest.mark.parametrize(
    "title", ["单位：万元", "填报单位：甲段 金额单位：万元", "（单位：人、万元）", "台账（万元）"]
)
def test_a_unit_line_applies_to_the_table_below_it(read_texts, title):
    rows, expected = [HEADER, [TEXT, 600]], [f"{TEXT}\n损失：600万元"]
    assert read_texts(build_xlsx([[title], *rows])) == expected
    assert read_texts(build_docx(title, rows)) == expected


def test_a_unit_line_applies_only_to_bare_numbers_of_its_quantity(read_texts):
    header = ["事故概况", "死亡", "损失", "赔偿（元）", "费用", "损失工作日", "中断行车"]
    [text] = read_texts(build_xlsx([["单位：万元、分钟"], header, [TEXT, 1, 2, 3, "4元", 5, 6]]))
    assert [line.partition("：")[2] for line in text.splitlines()[1:]] == [
        "1",
        "2万元",
        "3",
        "4元",
        "5",
        "6分钟",
    ]


def test_each_table_has_its_own_unit(read_texts):
    rows = [
        ["单位：万元"],
        HEADER,
        [TEXT, 1],
        ["单位：元"],
        HEADER,
        [TEXT, 2],
        [],
        ["事故经过", "金额"],
        [TEXT, 3],
    ]
    assert [text.rpartition("：")[2] for text in read_texts(build_xlsx(rows))] == ["1万元", "2元", "3"]


def test_a_form_takes_units_from_a_unit_line_or_the_next_cell(read_texts):
    rows = [["单位：万元"], ["事故概况", TEXT], ["死亡人数", 12, "人"], ["损失", 600]]
    assert read_texts(build_xlsx(rows))[0].endswith("\n死亡人数：12人\n损失：600万元")


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (6_001_234, r'0\.0,"万元"', "600.1234万元"),
        (6_000_000, '0!.0,"万元"', "600万元"),
        (6_000_000, '0"."0000"万元"', "600万元"),
        (6_000_000, '#,##0.0,"千元"', "6000千元"),
        (6_000_000, '#,##0"元"', "6000000元"),
        (600, r'[>=10000]0\.0,"万元";0"元"', "600元"),
        (60_000, r'[>=10000]0\.0,"万元";0"元"', "6万元"),
    ],
)
def test_a_scaled_number_agrees_with_the_unit_in_its_format(value, number_format, expected):
    assert format_number(value, number_format, is_1904=False) == expected
