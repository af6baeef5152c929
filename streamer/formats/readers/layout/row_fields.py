"""Converts the cells of a ledger row to the fields of a message."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

from streamer.formats.readers.columns import ColumnMapper
from streamer.formats.readers.context import FileContext
from streamer.formats.readers.layout.date_columns import DateColumns
from streamer.formats.readers.layout.table_rows import TableRow
from streamer.formats.readers.layout.units import Units, append_unit
from streamer.formats.readers.layout.wording import has_count, has_sentence_end, is_unit
from streamer.formats.readers.unread import has_marker
from streamer.pipeline.key_names import is_key_name, normalize_name

_ALL_COLUMNS = range(sys.maxsize)


class ColumnName(NamedTuple):
    parts: tuple[str, ...]  # one from each header row, such as 伤亡情况 and 死亡

    @property
    def label(self) -> str:
        parts = ["".join(part.splitlines()).rstrip(":：") for part in self.parts]
        if len(parts) > 1 and is_unit(parts[-1]):
            return f"{' '.join(parts[:-1])}（{parts[-1].strip('()（）')}）"
        return " ".join(parts)

    def select(self, columns: ColumnMapper) -> str:
        """The name that identifies the column: 发令日期 for 发令 above 日期, or else the lowest part."""
        joined = "".join(self.parts)
        return joined if len(self.parts) < 2 or columns.is_known(joined) else self.parts[-1]


class RowMapper:
    """Reads the columns `indexes` of a table. `skipped_indexes` collects those with content that it omits."""

    def __init__(
        self,
        column_names: Sequence[ColumnName],
        field_indexes: dict[str, int],
        context: FileContext,
        indexes: range = _ALL_COLUMNS,
    ) -> None:
        columns = context.columns
        names = _select_names(column_names, indexes, columns)
        self.indexes = indexes
        self.text_index = field_indexes["text"]
        self.labels = [name.label for name in column_names]
        self.skipped_indexes: set[int] = set()
        self.units: Units = {}  # from the lines above the header
        self._dates = DateColumns(names, field_indexes, context)
        self._overflow_index = self.text_index + 1 if context.is_comma_separated else None
        self._needs_date = context.spec.uses_issue_date
        field_indexes.pop("issued_at", None)
        # Keep the key columns beside an `id` column, because `send` derives the Kafka key from them.
        for index in columns.find_columns("id", names):
            if index != field_indexes.get("id") and is_key_name(names[index]):
                field_indexes.setdefault(names[index], index)
        self.field_indexes = field_indexes
        self.mapped_indexes = {*field_indexes.values(), *columns.find_columns("issued_at", names)}
        self._appends_cells = context.spec.appends_other_cells and bool(column_names)
        self._reserved_indexes = {self.text_index} | {
            index
            for index, name in enumerate(column_names)
            if not context.reserved_names.isdisjoint(map(normalize_name, (*name.parts, names[index])))
        }

    @classmethod
    def from_names(cls, column_names: Sequence[ColumnName], indexes: range, context: FileContext) -> Self:
        names = _select_names(column_names, indexes, context.columns)
        # If every cell becomes part of the text, it does not matter which text column comes first.
        field_indexes = context.columns.map_fields(names, allow_several=context.spec.appends_other_cells)
        return cls(column_names, field_indexes, context, indexes)

    def select_cells(self, row: TableRow) -> list[str]:
        """The row's own cells in this table, at their indexes in the row."""
        start, stop = self.indexes.start, self.indexes.stop
        return row.cells if self.indexes == _ALL_COLUMNS else [""] * start + row.cells[start:stop]

    def read_fields(self, cells: Sequence[str]) -> dict[str, Any]:
        fields: dict[str, Any] = {
            field: cells[index]
            for field, index in self.field_indexes.items()
            if index < len(cells) and cells[index]
        }
        if "text" not in fields:
            return {"text": unread} if (unread := "".join(filter(has_marker, cells))) else fields
        for field in ("id", "row_number", "meta"):  # an optional field must not cost the row its record
            if has_marker(fields.get(field, "")):
                del fields[field]
                self.skipped_indexes.add(self.field_indexes[field])
        dates = self._dates.read_cells(cells)
        if not self._needs_date and any(map(has_marker, dates.values())):
            dates = {}
            self.skipped_indexes.update(self._dates.indexes)
        if fields.get("meta", "").startswith("{"):
            with suppress(ValueError, RecursionError):
                fields["meta"] = json.loads(fields["meta"])
        return dates | fields

    def read_other_cells(self, cells: Sequence[str]) -> list[str]:
        """The lines to append to the row's text."""
        lines = []
        for index, cell in enumerate(cells):
            if not cell:
                continue
            if self._appends_cells and (
                index not in self._reserved_indexes or self._is_rest_of_text(cells, index)
            ):
                label = self.labels[index] if index < len(self.labels) else ""
                lines.append(f"{label}：{append_unit(cell, label, self.units)}" if label else cell)
            elif index not in self.mapped_indexes:
                self.skipped_indexes.add(index)
        return lines

    def _is_rest_of_text(self, cells: Sequence[str], index: int) -> bool:
        """An unquoted comma can move the end of a sentence into the next column, even a label column."""
        return (
            index == self._overflow_index
            and has_count(cells[index])
            and not has_sentence_end(cells[index - 1][-1:])
        )


def _select_names(column_names: Sequence[ColumnName], indexes: range, columns: ColumnMapper) -> list[str]:
    return [name.select(columns) if index in indexes else "" for index, name in enumerate(column_names)]
