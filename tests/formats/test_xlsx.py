from datetime import datetime

import pytest
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from streamer.formats.readers.cell_formats import format_number
from tests.formats.builders import build_workbook, build_xlsx, replace_in_package, serialize_document

ROWS = [["编号", "命令内容"], [1, "G1次停运"]]


@pytest.mark.parametrize(
    "replacements",
    [
        [("<fills", "<fills><fill/></fills><fills")],
        [("workbook.xml", "book2.xml")],
        [
            ("schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"),
            ("schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument"),
        ],
        [(' r="A2"', ""), (' r="B2"', ""), (' r="2"', "")],
    ],
)
def test_the_packages_of_other_writers_are_read(read_rows, replacements):
    assert read_rows(replace_in_package(build_xlsx(ROWS), *replacements)) == [("1", "G1次停运", None)]


@pytest.mark.parametrize("format_id", [14, 31, 57, 0x1B])
def test_a_built_in_date_format_follows_the_1904_date_system(read_rows, format_id):
    workbook = build_workbook(表=[["发令日期", "命令内容"], [datetime(2026, 3, 5), "甲"]])
    workbook.epoch = CALENDAR_MAC_1904
    content = replace_in_package(
        serialize_document(workbook), ('<xf numFmtId="164"', f'<xf numFmtId="{format_id}"')
    )
    assert read_rows(content) == [(None, "甲", "2026-03-05")]


def test_a_serial_without_a_date_format_follows_the_1904_date_system(read_rows):
    workbook = build_workbook(表=[["发令日期", "命令内容"], [44624, "甲"]])
    workbook.epoch = CALENDAR_MAC_1904
    assert read_rows(serialize_document(workbook)) == [(None, "甲", "2026-03-05")]


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (56, "0000", "0056"),
        (999.96, '#,##0.0"万元"', "999.96万元"),
        (0.1 + 0.2, "General", "0.3"),
        (3, "General\\人", "3人"),
        (12030, '"K"0"+"000', "K12+030"),
        (0.125, "0.0%", "12.5%"),
        (45, '0" km/h";[Red]-0', "45 km/h"),
        (1200, "0.00E+00", "1200"),
        (1.5, "# ?/?", "1.5"),
        (46086.5, '[$-804]yyyy"年"m"月"d"日"', "2026-03-05 12:00"),
        (0.375, "h:mm", "09:00"),
        (2.25, "[h]:mm", "54:00"),
    ],
)
def test_a_number_keeps_its_digits_and_the_text_of_its_format(value, number_format, expected):
    assert format_number(value, number_format, is_1904=False) == expected


@pytest.mark.parametrize("cached_value", ["<v></v>", "<v>0</v>"])
@pytest.mark.parametrize("row", [["=D1"], ["列车脱轨", "=D1"], [None, "=D1"]])
def test_a_formula_with_no_cached_value_is_an_error_row(read_texts, row, cached_value):
    content = replace_in_package(build_xlsx([["事故概况", "死亡人数"], row]), ("</f>", f"</f>{cached_value}"))
    (error,) = read_texts(content)
    assert error.startswith("unread_content: cannot read a formula with no cached value")


def test_an_uncached_row_number_does_not_cost_the_record(read_texts, caplog):
    assert read_texts(build_xlsx([["序号", "事故概况"], ["=ROW()-1", "列车脱轨"]])) == ["列车脱轨"]
    assert "skipped the column '序号'" in caplog.text


def test_a_hidden_column_is_skipped(read_texts, caplog):
    workbook = build_workbook(表=[["事故概况", "死亡人数", "重伤人数"], ["列车脱轨", 12, 1]])
    workbook["表"].column_dimensions["B"].hidden = True
    assert read_texts(serialize_document(workbook)) == ["列车脱轨\n重伤人数：1"]
    assert "skipped the hidden columns" in caplog.text


def test_a_cell_that_a_condition_may_strike_is_an_error_row(read_rows):
    workbook = build_workbook(表=[*ROWS, [2, "G3次停运"]])
    workbook["表"].conditional_formatting.add("B3", FormulaRule(["$A3=2"], font=Font(strike=True)))
    assert read_rows(serialize_document(workbook)) == [("1", "G1次停运", None), "unread_content"]


def test_a_distant_cell_is_not_dropped_silently(read_texts):
    workbook = build_workbook(表=[["事故概况", "备注"], ["列车脱轨"]])
    workbook["表"]["XFD2"] = "12人死亡"
    assert "beyond column 1,024" in read_texts(serialize_document(workbook))[0]
