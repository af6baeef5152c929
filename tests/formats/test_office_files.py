import io
import zipfile
from datetime import datetime
from random import Random

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from streamer.errors import SetupError
from streamer.formats.readers import text as text_module
from streamer.formats.readers.office import packages
from tests.formats.builders import FILES, add_table, build_workbook, serialize_document


def test_every_sheet_with_a_text_column_is_read(read_rows, read_messages, caplog):
    workbook = build_workbook(
        说明=[["请勿修改", "表头"]],
        三月=[
            ["调度命令"],
            [],
            ["编号", "日期", "命令内容"],
            [56, datetime(2026, 3, 5, 8), "甲"],
            [],
            [2.0, 46087, "乙"],
        ],
        四月=[[None, "内容"], [None, "丙_x000D_\n丁"], [1, "#N/A"]],
        旧表=[["内容"], ["戊"]],
    )
    workbook["三月"]["A4"].number_format = "0000"
    workbook["旧表"].sheet_state = "hidden"
    assert read_rows(serialize_document(workbook), "<stdin>") == [
        ("0056", "甲", "2026-03-05"),
        ("2", "乙", "2026-03-06"),
        (None, "丙\r\n丁", None),
        "unread_content",
    ]
    assert read_messages(serialize_document(workbook), "f.xlsx")[1].source == {
        "file": "f.xlsx",
        "sheet": "三月",
        "line": 6,
    }
    assert "skipped the sheet 说明" in caplog.text
    assert "skipped the sheet 旧表" in caplog.text


def test_only_a_single_column_sheet_needs_no_header(read_rows):
    assert read_rows(serialize_document(build_workbook(a=[["甲"], ["乙"]]))) == [
        (None, "甲", None),
        (None, "乙", None),
    ]
    with pytest.raises(SetupError, match="--text-column"):
        read_rows(serialize_document(build_workbook(a=[["甲", "乙"]])))


def test_an_archive_over_the_size_limit_is_rejected(read_rows, monkeypatch):
    monkeypatch.setattr(packages, "MAX_UNPACKED_BYTES", 1 << 20)
    file = io.BytesIO(serialize_document(build_workbook(a=[["甲"]])))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/filler.xml", bytes(2 << 20))
    with pytest.raises(SetupError, match="unpacks to over 1 MiB"):
        read_rows(file.getvalue())


def test_a_document_is_one_text_with_its_tracked_changes_applied(read_rows):
    document = docx.Document()
    document.add_paragraph("货物列车脱轨。")
    paragraph = document.add_paragraph("造成")._p
    paragraph.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>1</w:delText></w:r></w:del>"))
    paragraph.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>3人死亡。</w:t></w:r></w:ins>"))
    assert read_rows(serialize_document(document), "f.docx") == [
        (None, "货物列车脱轨。\n造成3人死亡。", None)
    ]
    assert [row[1] for row in read_rows(serialize_document(document), input_format="lines")] == [
        "货物列车脱轨。",
        "造成3人死亡。",
    ]


def test_a_table_of_texts_is_read_by_row_despite_merged_cells(read_rows):
    document = docx.Document()
    document.add_paragraph("三月命令汇总")
    table = add_table(document, [["编号", "单位", "命令内容"], ["1", "某局", "甲"], ["2", "", "乙"]])
    table.cell(2, 0).merge(table.cell(2, 1))
    assert read_rows(serialize_document(document)) == [("1", "甲", None), ("2", "乙", None)]


def test_a_command_form_is_read_as_one_text(read_rows):
    document = docx.Document()
    add_table(document, [["受令处所", "甲站"], ["内容", "G101次停运"], ["签发", "某某"]])
    assert read_rows(serialize_document(document)) == [
        (None, "受令处所|甲站|\n内容|G101次停运|\n签发|某某|", None)
    ]


COMMAND_TEXT = """调度命令 第12号
甲站至乙站限速60km/h。

𠮷安站封锁，见附件。（脚注文字）
一、G101次停运。
二、加开列车：
（3）G103次
（4）G105次
车次|时刻|
G103||8:00
正点|
|乙站|到|9:00|
开|9:05||
签发
文本框文字"""
OFFICE_FILES = ["command.doc", "command.rtf", "command.docx", "workbook.xls", "workbook.xlsx"]


@pytest.mark.parametrize("name", ["f.doc", "f.wps", "f.txt", "<stdin>"])
@pytest.mark.parametrize("suffix", ["doc", "rtf", "docx"])
def test_a_document_reads_the_same_in_each_format_and_under_any_name(read_rows, caplog, suffix, name):
    assert read_rows((FILES / f"command.{suffix}").read_bytes(), name) == [(None, COMMAND_TEXT, None)]
    assert sorted(caplog.messages) == [
        f"{name}: skipped the comments",
        f"{name}: skipped the page headers and footers",
        f"{name}: skipped the struck, hidden or deleted text",
    ]


@pytest.mark.parametrize("suffix", ["xls", "xlsx"])
def test_a_workbook_reads_the_same_in_each_format(read_rows, caplog, suffix):
    command = (
        "调 度 命 令|\n2026-03-08|第1207号|发令人：|某某|\n1|3月9日北京南开G107次停运。|\nG111次同时停运。"
    )
    assert read_rows((FILES / f"workbook.{suffix}").read_bytes(), "f.et") == [
        ("0056", "𠮷安站限速60km/h。", "2026-03-05"),
        ("57", "G101次停运。", "2026-03-05"),
        "unread_content",
        (None, command, None),
    ]
    for skipped in (
        "the sheet 旧表",
        "line 1",
        "the column '经办'",
        "the comments",
        "the struck",
        "the hidden rows: line 6",
    ):
        assert f"skipped {skipped}" in caplog.text


def test_delimited_text_is_read_under_the_name_of_a_workbook(read_rows):
    assert read_rows("编号\t内容\n1\t甲".encode("gb18030"), "f.xls") == [("1", "甲", None)]


@pytest.mark.parametrize("name", ["command.doc", "command.rtf", "workbook.xls"])
def test_a_buffered_format_has_a_size_limit(read_rows, monkeypatch, name):
    monkeypatch.setattr(text_module, "MAX_BUFFERED_FILE_BYTES", 1000)
    with pytest.raises(SetupError, match="the file exceeds"):
        read_rows((FILES / name).read_bytes())


@pytest.mark.parametrize(
    ("limit", "content", "message"),
    [
        ("office.xls.MAX_CELLS", (FILES / "workbook.xls").read_bytes(), "over 5 cells"),
        (
            "layout.table_rows.MAX_TABLE_CHARACTERS",
            (FILES / "workbook.xlsx").read_bytes(),
            "over 5 characters",
        ),
        ("layout.table_rows.MAX_TABLE_CHARACTERS", (FILES / "command.doc").read_bytes(), "over 5 characters"),
        ("plain_text.MAX_LINE_COUNT", "调度命令\n第7号" + "\n" * 5, "over 5 lines"),
    ],
    ids=["xls", "xlsx", "doc", "txt"],
)
def test_content_that_expands_has_a_limit(read_rows, monkeypatch, limit, content, message):
    monkeypatch.setattr(f"streamer.formats.readers.{limit}", 5)
    with pytest.raises(SetupError, match=message):
        read_rows(content)


def test_an_encrypted_document_is_rejected(read_rows):
    content = bytearray((FILES / "command.doc").read_bytes())
    content[content.index(b"\xec\xa5") + 11] |= 1  # fEncrypted, in the file information block
    with pytest.raises(SetupError, match="it has a password"):
        read_rows(bytes(content))


@pytest.mark.parametrize("name", OFFICE_FILES)
def test_a_truncated_file_is_rejected(read_rows, name):
    content = (FILES / name).read_bytes()
    for size in (100, len(content) // 2, len(content) * 3 // 4):
        with pytest.raises(SetupError, match=r"corrupt|cut short"):
            read_rows(content[:size])


@pytest.mark.parametrize("name", ["command.doc", "command.rtf", "workbook.xls"])
def test_a_damaged_file_yields_rows_or_raises_setup_error(read_messages, name):
    random, original = Random(16), (FILES / name).read_bytes()
    outcomes = set()
    for _ in range(100):
        content = bytearray(original)
        for _ in range(8):
            content[random.randrange(8, len(content))] = random.choice(b"\0\1\x7f\xff{}\\")
        try:
            outcomes.add(type(read_messages(bytes(content))))
        except SetupError:
            outcomes.add(SetupError)
    assert outcomes == {list, SetupError}
