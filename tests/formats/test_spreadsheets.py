import csv
import io

import orjson
import pytest
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from streamer.formats.writers import workbook
from streamer.formats.writers.writers import open_writer
from streamer.pipeline.messages import InputMessage
from streamer.pipeline.processor import MessageResult

FORMULAS = ["=1+1", "+1", "-2+3", "@SUM(A1)", " =1"]


def build_result(text, *actions, **fields):
    source = {"file": "f", "line": 1}
    record = {"id": 12345678901234567, "status": "ok", "actions": actions, "source": source, **fields}
    return MessageResult(InputMessage(orjson.dumps({"text": text}), source), record, orjson.dumps(record))


def write_results(output_format, *results):
    with open_writer(output := io.BytesIO(), output_format, "commands") as write:
        write(results)
    return output.getvalue()


def write_and_read(output_format, *results):
    content = write_results(output_format, *results)
    if output_format == "csv":
        assert content.startswith(b"\xef\xbb\xbfid,")
        return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    header, *rows = load_workbook(io.BytesIO(content)).active
    assert "f" not in {cell.data_type for row in rows for cell in row}
    return [{name.value: cell.value or "" for name, cell in zip(header, row, strict=True)} for row in rows]


def test_xlsx_has_one_row_per_action_and_keeps_strings_as_text():
    actions = (
        {"kind": "add", "trains": ["0056"], "speed_kmh": 45},
        {"kind": "add", "trains": ["1551", "1554"]},
    )
    texts = [*FORMULAS, "#N/A", "<r>甲</r>", "a\x07b_x0041_"]
    first, second, *others = write_and_read("xlsx", build_result("甲", *actions), *map(build_result, texts))
    assert (first["id"], first["trains"], first["speed_kmh"]) == ("12345678901234567", "0056", 45)
    assert (second["trains"], second["text"]) == ("1551、1554", "甲")
    assert [unescape(row["text"]) for row in others] == texts


def test_csv_escapes_formulas_and_number_like_strings():
    assert [row["text"] for row in write_and_read("csv", *map(build_result, FORMULAS))] == [
        f"'{each}" for each in FORMULAS
    ]
    rows = write_and_read(
        "csv", build_result("甲", *({"trains": [each]} for each in ("0056", "1E5", "3-5", "1551", "0G237")))
    )
    assert [row["trains"] for row in rows] == ["\t0056", "\t1E5", "\t3-5", "1551", "0G237"]
    assert rows[0]["id"] == "\t12345678901234567"


@pytest.mark.parametrize("output_format", ["csv", "xlsx"])
@pytest.mark.parametrize("character", ["停", "𠮷"])
def test_a_long_text_continues_in_additional_rows_and_is_written_once(output_format, character):
    text = character * 40_000
    rows = write_and_read(output_format, build_result(text, {"kind": "add"}, {"kind": "suspend"}))
    assert "".join(row["text"] for row in rows) == text
    assert max(len(row["text"].encode("utf-16-le")) // 2 for row in rows) <= 32_767
    assert [row["kind"] for row in rows if row["status"] != "continued"] == ["add", "suspend"]


def test_a_full_sheet_is_followed_by_another(monkeypatch):
    monkeypatch.setattr(workbook, "MAX_SHEET_ROWS", 3)
    book = load_workbook(io.BytesIO(write_results("xlsx", *map(build_result, "甲乙丙"))))
    assert [sheet.max_row for sheet in book] == [3, 2]
