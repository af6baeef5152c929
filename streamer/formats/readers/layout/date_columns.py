"""Extracts the candidate issue dates from a table row."""

import re
from collections.abc import Mapping, Sequence

from streamer.formats.readers.cell_formats import convert_serial
from streamer.formats.readers.context import FileContext
from streamer.pipeline.issued_at import find_possible_days, is_time_key
from streamer.text.date_formats import is_time_only

_EXCEL_SERIAL = re.compile(r"[3-6][0-9]{4}(\.[0-9]+)?")  # 1982 to 2091, in a cell not formatted as a date


class DateColumns:
    def __init__(self, header: Sequence[str], field_indexes: Mapping[str, int], context: FileContext) -> None:
        columns, self._is_1904 = context.columns, context.is_1904
        self._header = header
        self.indexes = columns.find_columns("issued_at", header)
        self._used_indexes = {*self.indexes, *field_indexes.values(), *columns.find_columns("id", header)}
        # true if the task has `uses_issue_date`
        self._reads_unknown_columns = columns.has_name("issued_at", "date")

    def read_cells(self, cells: Sequence[str]) -> dict[str, str]:
        """A single date becomes `issued_at`. Several keep their column names, for the pipeline to compare."""
        dates: dict[str, str] = {}
        for index in self.indexes:
            if index < len(cells) and cells[index]:
                name = self._header[index]
                # Column names can repeat. The pipeline ignores the suffix in parentheses.
                dates[f"{name}({index + 1})" if name in dates else name] = self._convert_serial(cells[index])
        if all(map(is_time_only, dates.values())):
            return self._find_unknown_dates(cells) if self._reads_unknown_columns else {}
        return dates if len(dates) > 1 else {"issued_at": next(iter(dates.values()))}

    def _find_unknown_dates(self, cells: Sequence[str]) -> dict[str, str]:
        """Dates in unmapped columns. Without them, an old row would be dated by its Kafka timestamp with no
        review reason.
        """
        dates = {}
        for index, cell in enumerate(cells):
            if cell and index not in self._used_indexes:
                name = self._header[index] if index < len(self._header) else ""
                value = self._convert_serial(cell) if is_time_key(name) else cell
                if find_possible_days(name or "date", value):
                    dates[f"date_column_{index + 1}"] = value
        return dates

    def _convert_serial(self, cell: str) -> str:
        if not _EXCEL_SERIAL.fullmatch(cell):
            return cell
        return convert_serial(float(cell), is_1904=self._is_1904).isoformat().removesuffix("T00:00:00")
