import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.errors import SetupError
from streamer.formats.readers import text as text_module
from streamer.tasks.spec import SLICE_BYTES

FIRST, SECOND = "3月5日G101次停运。", "开行0056次, 限速45km/h。"
EXPECTED = [("007", FIRST, "2026-03-05"), ("8", SECOND, None)]
PLAIN_CSV = f'id,issued_at,text\n007,2026-03-05,{FIRST}\n8,,"{SECOND}"\n'
OBJECTS = [{"id": "007", "issued_at": "2026-03-05", "text": FIRST}, {"id": "8", "text": SECOND}]
ENCODINGS = ["utf-8", "utf-8-sig", "gb18030", "utf-16"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("text", ["停运", "脱轨", "限速", "钢轨断裂", "G1次停运", "㐀𠮷站封锁。", "abc"])
def test_a_short_file_is_read_in_any_encoding(read_rows, encoding, text):
    assert read_rows(text.encode(encoding)) == [(None, text, None)]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_chinese_can_start_late_and_span_a_block_boundary(read_rows, encoding):
    texts = ["x" * 999] * (SLICE_BYTES // 990) + [FIRST * 99] * 300
    assert [row[1] for row in read_rows("\n".join(texts).encode(encoding))] == texts


def test_an_invalid_byte_rejects_only_its_row(read_rows):
    valid = f"{FIRST}\n".encode("gb18030")
    assert read_rows(valid + b"\xff\n" + valid, encoding="gb18030")[:2] == [(None, FIRST, None), "not_utf8"]
    table = f"text,id\n{FIRST},1\n".encode() * 2
    assert read_rows(table + b"\xff,2\n", "f.csv") == [("1", FIRST, None), ("1", FIRST, None), "not_utf8"]


@pytest.mark.parametrize("name", ["f.csv", "F.CSV", "f.txt", "<stdin>"])
@pytest.mark.parametrize(
    "content",
    [
        PLAIN_CSV,
        PLAIN_CSV.replace("\n", "\r\n").encode("gb18030"),
        PLAIN_CSV.replace("\n", "\r"),
        f"编号\t发令日期\t命令内容\n007\t2026年3月5日\t{FIRST}\n8\t\t{SECOND}".encode("utf-16"),
        f"sep=;\n ID ;Issued At;TEXT;\n007; 2026/3/5 8:30 ;{FIRST};\n8;;{SECOND};\n".encode("utf-8-sig"),
        f'调度命令,,\n,,\n命令 内容（必填）,日期,序号\n\n{FIRST},46086,007\n,,\n"{SECOND}",16:12,8',
        f"编号，日期，内容\n007，２０２６．３．５，{FIRST}\n编号，日期，内容\n8，，{SECOND}",
    ],
)
def test_common_table_variants_are_read(read_rows, name, content):
    assert read_rows(content, name) == EXPECTED


@pytest.mark.parametrize("name", ["f.json", "f.jsonl", "<stdin>"])
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=1, ensure_ascii=False).encode("gb18030"),
        json.dumps({"description": "ok", "data": OBJECTS}, indent=1),
        "\n".join(json.dumps(each, indent=1) for each in OBJECTS),
        "\r\n\u3000\r\n".join(map(json.dumps, OBJECTS)).encode("utf-16"),
        f'{{"编号": "007", "日期": "2026/3/5", "命令内容": "{FIRST}"}}\n{{"ID": "8", "Text": "{SECOND}"}}',
    ],
)
def test_common_json_layouts_are_read(read_rows, name, content):
    assert read_rows(content, name) == EXPECTED


def test_plain_text_defaults_to_one_text_per_line(read_rows):
    lines = ["[甲站-乙站]工程车57001", "内容", "命令，准G1次停运", SECOND]
    assert [row[1] for row in read_rows("\n".join(lines), "f.txt")] == lines
    assert read_rows("\n".join(lines), "f.txt", input_format="whole") == [(None, "\n".join(lines), None)]


def test_an_ambiguous_table_requires_text_column(read_rows):
    for table in ("事故概况,事故经过\n甲,乙", "概要,详情\n甲,乙", "单位,类型,详情\n甲,隐患,乙\n丙,隐患,丁"):
        with pytest.raises(SetupError, match="--text-column"):
            read_rows(table, "f.csv")
    assert read_rows("事故概况,事故经过\n甲,乙", "f.csv", text_column="事故经过") == [(None, "乙", None)]
    assert read_rows("甲,乙\n丙,丁", "f.csv", text_column="2") == [(None, "乙", None), (None, "丁", None)]
    assert read_rows('{"text": "甲", "详情": "乙"}', text_column="详情") == [(None, "乙", None)]
    assert read_rows('{"内容": "甲", "描述": "乙"}\n丙') == ["missing_text", (None, "丙", None)]
    with pytest.raises(SetupError, match="no column is named '详请', among '概要', '详情'"):
        read_rows("概要,详情\n甲,乙", "f.csv", text_column="详请")


def test_an_unquoted_separator_never_truncates_a_text(read_rows):
    assert read_rows("text\n因故,G1次停运", "f.csv") == [(None, "因故,G1次停运", None)]
    assert read_rows("id,text,备注\n1,因故,G1次停运,\n2,乙,", "f.csv") == ["broken_row", ("2", "乙", None)]
    assert read_rows("text,id\n甲,1,\n乙,2,\n", "f.csv") == [("1", "甲", None), ("2", "乙", None)]
    assert read_rows("text,id,\n甲,1,a note", "f.csv") == [("1", "甲", None)]
    assert read_rows("id,text\n1,因故,G1次停运\n2,乙", "f.csv") == ["broken_row", ("2", "乙", None)]


def test_an_unclosed_quote_reports_the_consumed_lines(read_messages):
    valid, broken = read_messages('id,text\n1,"甲\n乙"\n2,"丙\n3,丁\n', "f.csv")
    assert json.loads(valid.value)["text"] == "甲\n乙"
    assert "lines 4 to 5" in broken.read_error.detail


def test_an_ambiguous_date_is_unusable_and_an_incidents_generic_date_is_not_read(read_rows):
    table = "日期,内容\n05/03/2026,甲"
    assert read_rows(table, "f.csv") == ["bad_issued_at"]
    assert read_rows(table, "f.csv", task="incidents") == [(None, "甲\n日期：05/03/2026", None)]


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("f.doc", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"save it as \.docx"),
        ("f.xls", b"<html>", r"\.xlsx"),
        ("<stdin>", b"%PDF-1.7", "PDF"),
        ("f.xlsx", b"", "not a real"),
        ("f.xlsx", b"PK\x03\x04 cut short", "corrupt"),
        ("f.json", b'[\n{"text": "a"},\n{"text"', "line 3"),
        pytest.param("f.json", b'[{"a":' * 100_000, "too deeply", id="deeply-nested"),
    ],
)
def test_the_error_for_an_unreadable_file_states_the_fix(read_rows, name, content, advice):
    with pytest.raises(SetupError, match=f"Cannot read {name}: .*{advice}"):
        read_rows(content, name)


def test_a_json_document_has_a_size_limit(read_rows, monkeypatch):
    monkeypatch.setattr(text_module, "MAX_BUFFERED_FILE_BYTES", 50)
    with pytest.raises(SetupError, match="JSON Lines"):
        read_rows(json.dumps(OBJECTS), "f.json")


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.text('停运G1,;|\t"\n ').map(lambda text: f"甲{text}乙"), max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(ENCODINGS),
    st.sampled_from([None, 32]),
)
def test_csv_writer_output_round_trips(read_rows, texts, separator, encoding, chunk_bytes):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows([("编号", "命令内容"), *enumerate(texts)])
    actual = read_rows(buffer.getvalue().encode(encoding), "f.csv", chunk_bytes)
    assert actual == [(str(number), text, None) for number, text in enumerate(texts)]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.binary() | st.lists(st.sampled_from([*'{}[]":,\n\t1\0', "text", "内容", "日期"])).map("".join),
    st.sampled_from(["f", "f.csv", "f.json"]),
)
def test_any_file_yields_rows_or_raises_setup_error(read_rows, content, name):
    try:
        assert all(isinstance(row, str) or row[1].strip() for row in read_rows(content, name))
    except SetupError as error:
        assert str(error).startswith(f"Cannot read {name}: ")
