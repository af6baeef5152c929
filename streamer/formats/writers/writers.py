"""Writes results as JSON Lines, CSV or xlsx, a batch at a time."""

import codecs
import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import IO

from streamer.formats.result_columns import get_table_columns
from streamer.formats.writers.table import CellValue, build_table_rows
from streamer.pipeline.processor import MessageResult

ResultWriter = Callable[[Sequence[MessageResult]], None]
OUTPUT_FORMATS = ("jsonl", "csv", "xlsx")

_FORMULA = re.compile(r"[\s\x00-\x1f]*[=+\-@＝＋－＠]")
_NUMBER_LIKE = re.compile(r"[\d.][\d .,:/%eE+-]*")
_SAFE_NUMBER = re.compile(r"[1-9][0-9]{0,10}|\d{4}-\d\d-\d\d|\d\d:\d\d")


@contextmanager
def open_writer(output: IO[bytes], output_format: str, task: str) -> Iterator[ResultWriter]:
    """Yields a function that writes results. The output is a valid file even after an exception."""
    if output_format == "jsonl":

        def write_lines(results: Sequence[MessageResult]) -> None:
            output.writelines(result.serialized + b"\n" for result in results)
            output.flush()

        yield write_lines
        return
    columns = get_table_columns(task)
    with open_table(output, output_format, columns) as add_row:

        def write_rows(results: Sequence[MessageResult]) -> None:
            for result in results:
                for row in build_table_rows(result, columns, task):
                    add_row(row)
            output.flush()

        yield write_rows


def open_table(
    output: IO[bytes], output_format: str, columns: list[str]
) -> AbstractContextManager[Callable[[list[CellValue]], object]]:
    """Yields a function that adds a row. `output_format` is `csv` or `xlsx`."""
    if output_format == "csv":
        return _open_csv_table(output, columns)
    from streamer.formats.writers.workbook import open_xlsx_table  # openpyxl is slow to import

    return open_xlsx_table(output, columns)


@contextmanager
def _open_csv_table(output: IO[bytes], columns: list[str]) -> Iterator[Callable[[list[CellValue]], object]]:
    writer = csv.writer(codecs.getwriter("utf-8-sig")(output))  # with no BOM, Excel in China assumes GBK
    writer.writerow(columns)
    yield lambda row: writer.writerow(map(_escape_cell, row))


def _escape_cell(cell: CellValue) -> CellValue:
    """CSV is untyped, so Excel would evaluate =A1, and convert 0056 to 56 and 3-5 to a date."""
    if not isinstance(cell, str):
        return cell
    if _FORMULA.match(cell):
        return f"'{cell}"
    return f"\t{cell}" if _NUMBER_LIKE.fullmatch(cell) and not _SAFE_NUMBER.fullmatch(cell) else cell
