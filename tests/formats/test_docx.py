import docx
import pytest
from docx.enum.style import WD_STYLE_TYPE

from streamer.errors import SetupError
from streamer.formats.readers.office.list_numbers import format_number
from tests.formats.builders import add_table, build_docx, replace_in_package, serialize_document

LEDGER = [["序号", "事故概况"], [1, "甲站货物列车脱轨。"], [2, "乙站调车冲突。"]]


def format_run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def format_cell(text):
    return f"<w:tc><w:p>{format_run(text)}</w:p></w:tc>"


def format_field(instruction, result, data=""):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin">{data}</w:fldChar>'
        f"<w:instrText>{instruction}</w:instrText></w:r>"
        f'<w:r><w:fldChar w:fldCharType="separate"/></w:r>{result}<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


@pytest.mark.parametrize(
    ("properties", "speed"),
    [("<w:strike/>", 60), ("<w:dstrike/>", 60), ("<w:vanish/>", 60), ('<w:strike w:val="0"/>', 160)],
)
def test_a_struck_or_hidden_run_is_omitted(read_texts, properties, speed):
    paragraph = f"<w:p>{format_run('限速')}{format_run(1, properties)}{format_run('60km/h')}</w:p>"
    assert read_texts(build_docx(paragraph)) == [f"限速{speed}km/h"]


def test_a_run_inherits_and_overrides_the_strike_of_its_styles(read_texts):
    document = docx.Document()
    base, derived = (document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH) for name in "AB")
    base.font.strike, derived.base_style = True, base
    document.add_paragraph("G1次、", derived).add_run("G3次停运").font.strike = False
    assert read_texts(serialize_document(document)) == ["G3次停运"]


@pytest.mark.parametrize(("switch", "expected"), [("strike", "甲\n乙"), ("vanish", "甲")])
def test_a_text_box_is_hidden_but_not_struck_with_its_anchor(read_texts, switch, expected):
    text_box = f"<w:pict><w:txbxContent><w:p>{format_run('乙')}</w:p></w:txbxContent></w:pict>"
    paragraph = f"<w:p>{format_run('甲')}<w:r><w:rPr><w:{switch}/></w:rPr>{text_box}</w:r></w:p>"
    assert read_texts(build_docx(paragraph)) == [expected]


def test_list_numbers_come_from_the_style_and_count_struck_items(read_texts):
    document = docx.Document()
    items = [document.add_paragraph(text, "List Number") for text in ("甲", "乙", "5km")]
    items[1].runs[0].font.strike = True
    document.add_paragraph("丁", "List Bullet")
    assert read_texts(serialize_document(document)) == ["1. 甲\n\n3. 5km\n丁"]


@pytest.mark.parametrize(
    ("number", "number_format", "expected"),
    [
        *(
            (10, "chineseCounting", "十"),
            (21, "chineseCountingThousand", "二十一"),
            (14, "lowerRoman", "xiv"),
        ),
        *((3, "decimalEnclosedCircleChinese", "③"), (11, "decimalEnclosedCircleChinese", "11")),
    ],
)
def test_list_number_formats(number, number_format, expected):
    assert format_number(number, number_format) == expected


def test_fields_and_check_boxes_read_as_they_are_shown(read_texts):
    check_box = format_field("FORMCHECKBOX", "", "<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>")
    symbol = '<w:r><w:sym w:font="Wingdings 2" w:char="00A3"/></w:r>'
    train = format_field("MERGEFIELD train", format_run("G1次"))
    paragraph = f"<w:p>{train}{check_box}{format_run('脱轨')}{symbol}{format_run('火灾')}</w:p>"
    assert read_texts(build_docx(paragraph)) == ["G1次☑脱轨□火灾"]


@pytest.mark.parametrize(
    ("element", "name"),
    [
        ('<w:altChunk r:id="rId99"/>', "altChunk"),
        ("<w:p><w:r><w:object/></w:r></w:p>", "embedded object"),
        ('<w:p><w:r><w:sym w:font="Webdings" w:char="F061"/></w:r></w:p>', "symbol"),
        (f"<w:p>{format_field('EQ \\f(1,2)', '')}</w:p>", "field"),
    ],
)
def test_unread_content_makes_the_report_an_error_row(read_texts, element, name):
    (error,) = read_texts(build_docx("货物列车脱轨，伤亡如下。", element))
    assert error.startswith("unread_content") and name in error


def test_a_report_with_a_picture_has_a_record_and_an_error_row(read_texts):
    text, error = read_texts(
        build_docx("货物列车脱轨。", "<w:p><w:r><w:drawing><a:blip/></w:drawing></w:r></w:p>")
    )
    assert text == "货物列车脱轨。"
    assert error.startswith("unread_content: cannot read a picture")


def test_a_row_that_starts_late_keeps_its_columns_and_a_deleted_row_is_omitted(read_rows):
    rows = [
        format_cell("编号") + format_cell("命令内容") + format_cell("备注"),
        '<w:trPr><w:gridBefore w:val="1"/></w:trPr>' + format_cell("G1次停运") + format_cell("已传达"),
        "<w:trPr><w:del/></w:trPr>" + format_cell(2) + format_cell("G3次停运"),
    ]
    table = f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"
    assert read_rows(build_docx(table)) == [(None, "G1次停运", None)]


def test_a_merged_date_counts_for_each_row(read_rows):
    document = docx.Document()
    table = add_table(document, [["发令日期", "命令内容"], ["2026年3月5日", "甲"], ["", "乙"], ["", "丙"]])
    table.cell(1, 0).merge(table.cell(2, 0))
    assert [row[2] for row in read_rows(serialize_document(document))] == ["2026-03-05", "2026-03-05", None]


@pytest.mark.parametrize("outer_rows", [[["三月汇总"], [""]], [["事故概况"], [""]]])
def test_a_nested_ledger_has_one_text_in_each_row(read_texts, outer_rows):
    document = docx.Document()
    add_table(add_table(document, outer_rows).cell(1, 0), LEDGER)
    assert read_texts(serialize_document(document)) == ["甲站货物列车脱轨。", "乙站调车冲突。"]


def test_a_table_inside_a_report_cell_stays_in_that_report(read_texts):
    document = docx.Document()
    add_table(add_table(document, LEDGER).cell(1, 1), [["死亡", "重伤"], [1, 2]])
    assert read_texts(serialize_document(document)) == [
        "甲站货物列车脱轨。\n死亡|重伤|\n1|2|",
        "乙站调车冲突。",
    ]


@pytest.mark.parametrize("text_name", ["内容", "存在问题", "描述"])
def test_a_report_includes_its_tables(read_texts, text_name):
    content = build_docx("货物列车脱轨，造成12人死亡。", [["序号", text_name], [1, "加强线路检查"]])
    assert read_texts(content) == [f"货物列车脱轨，造成12人死亡。\n序号|{text_name}|\n1|加强线路检查|"]


def test_a_numbered_command_includes_its_table_of_items(read_texts):
    content = build_docx(
        "调度命令", "2026年3月5日 第7号", [["序号", "命令内容"], [1, "G1次停运"], [2, "G3次停运"]]
    )
    assert read_texts(content, task="commands") == [
        "调度命令\n2026年3月5日 第7号\n序号|命令内容|\n1|G1次停运|\n2|G3次停运|"
    ]


def test_text_beside_a_ledger_is_a_notice_or_an_error_row(read_texts, caplog):
    assert len(read_texts(build_docx("三月事故台账", "现将本月事故汇总如下。", LEDGER))) == 2
    assert "skipped the text outside the tables" in caplog.text
    content = build_docx(LEDGER, "另有丙站列车火灾，造成3人死亡。")
    assert "--input-format whole" in read_texts(content)[2]
    assert len(read_texts(content, text_column="事故概况")) == 2
    assert len(read_texts(content, input_format="whole")) == 1


def test_the_main_part_can_have_any_name_and_the_strict_namespace(read_texts):
    content = replace_in_package(
        build_docx("货物列车脱轨。"),
        ("document.xml", "document2.xml"),
        ("schemas.openxmlformats.org/wordprocessingml/2006", "purl.oclc.org/ooxml/wordprocessingml"),
        ("schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument"),
    )
    assert read_texts(content) == ["货物列车脱轨。"]


def test_table_nesting_has_a_limit(read_texts):
    with pytest.raises(SetupError, match="nested more than 16 deep"):
        read_texts(build_docx("<w:tbl><w:tr><w:tc>" * 17 + "</w:tc></w:tr></w:tbl>" * 17))
