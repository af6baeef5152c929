"""Converts a record to spreadsheet rows, using its task's `columns` and `flatten_record`."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import orjson

from streamer.errors import InvalidInputError
from streamer.formats.readers.rows import format_source
from streamer.pipeline.decoder import decode_message
from streamer.pipeline.processor import MessageResult
from streamer.tasks.registry import TASKS
from streamer.tasks.spec import TableValues

CellValue = str | int | float

LIST_SEPARATOR = "、"  # Excel would read 1551,1554 as one number
# A record can have hundreds of rows. Repeating a long value on each would make the file size quadratic.
_MAX_REPEATED_CHARACTERS = 2000
_MAX_CELL_CHARACTERS = 32_000  # Excel holds 32,767 UTF-16 units


def build_table_rows(result: MessageResult, columns: list[str], task: str) -> Iterator[list[CellValue]]:
    record = orjson.loads(result.serialized)
    task_values = TableValues({}) if record["status"] == "error" else TASKS[task].flatten_record(record)
    shared = {
        name: convert_to_cell(value)
        for name, value in (_get_common_values(result, record, task) | dict(task_values.shared)).items()
        if name in columns
    }
    repeated = {name: cell for name, cell in shared.items() if len(str(cell)) <= _MAX_REPEATED_CHARACTERS}
    if "review" not in repeated:
        repeated["review"] = "(see this record's first row)"
    for index, row_values in enumerate(task_values.rows or [{}]):
        defaults = repeated if index else shared
        yield from _split_long_cells(
            [
                convert_to_cell(row_values[name]) if name in row_values else defaults.get(name, "")
                for name in columns
            ]
        )


def _get_common_values(result: MessageResult, record: dict[str, Any], task: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    with suppress(InvalidInputError):
        fields = decode_message(result.message, task)
    return {
        **record,
        "id": str(record["id"]),
        "text": _get_scalar(fields, "text"),
        "issued_at": _get_scalar(fields, "issued_at") or record.get("issued_at"),
        "review": "; ".join(record.get("review", ())),
        "warnings": "; ".join(record.get("warnings", ())),
        "error": f"{record['cause']}: {record['detail']}" if "cause" in record else None,
        "source": format_source(record["source"]),
        "meta": orjson.dumps(result.record["meta"]).decode() if "meta" in record else None,
    }


def _get_scalar(fields: dict[str, Any], name: str) -> CellValue | None:
    """An invalid input value can exceed orjson's nesting limit, so containers are dropped."""
    return None if isinstance(value := fields.get(name), dict | list) else value


def convert_to_cell(value: Any) -> CellValue:
    if value is None:
        return ""
    if type(value) in (str, int, float):
        return value
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return LIST_SEPARATOR.join(value)
    return orjson.dumps(value).decode()


def _split_long_cells(row: list[CellValue]) -> Iterator[list[CellValue]]:
    """Moves the overflow of long cells to additional rows with the status `continued`."""
    for index, chunks in enumerate(zip_longest(*map(split_cell, row), fillvalue="")):
        yield [row[0], "continued", *chunks[2:]] if index else list(chunks)


def split_cell(cell: CellValue) -> list[CellValue]:
    if not isinstance(cell, str) or len(cell) <= _MAX_CELL_CHARACTERS // 2:
        return [cell]
    # A character outside the BMP is two UTF-16 code units.
    chunk_length = _MAX_CELL_CHARACTERS // (1 if max(cell) <= "\uffff" else 2)
    return [cell[start : start + chunk_length] for start in range(0, len(cell), chunk_length)]
