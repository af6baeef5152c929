"""Converts the stored cells of a worksheet to the rows that a person sees."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from streamer.formats.readers.context import format_line_range
from streamer.formats.readers.layout.table_rows import TableRow, build_row
from streamer.formats.readers.unread import Unread

MAX_COLUMNS = 1024


class StoredRow(NamedTuple):
    line_number: int
    cells: dict[int, str]  # the non-empty ones, by column index
    is_hidden: bool


class CellRange(NamedTuple):
    lines: range
    columns: range


def build_rows(
    rows: Iterable[StoredRow],
    merges: Iterable[CellRange],
    hidden_columns: Collection[int],
    skipped: dict[str, None],
) -> Iterator[TableRow]:
    """Yields the non-empty visible rows, and describes the others in `skipped`."""
    upcoming = sorted(merges, key=lambda merge: merge.lines.start, reverse=True)
    covering: dict[int, tuple[CellRange, str]] = {}  # by column index, the latest merge and its text
    hidden_lines: list[list[int]] = []
    previous_line = 0
    for line_number, cells, is_hidden in rows:
        spans = {}
        while upcoming and upcoming[-1].lines.start <= line_number:
            merge = upcoming.pop()
            columns = [index for index in merge.columns[:MAX_COLUMNS] if index not in hidden_columns]
            text = cells.get(merge.columns.start, "") if merge.lines.start == line_number else ""
            covering |= dict.fromkeys(columns[1:], (merge, ""))
            if columns:
                covering[columns[0]] = merge, text
            if columns and text:
                del cells[merge.columns.start]
                cells[columns[0]], spans[columns[0]] = text, columns[-1] + 1 - columns[0]
        covering = {index: each for index, each in covering.items() if each[0].lines.stop > line_number}
        # A covered cell can keep a value that nobody sees.
        cells = {index: text for index, text in cells.items() if index not in covering or index in spans}
        if visible_indexes := [index for index in cells if index not in hidden_columns]:
            texts = [""] * (min(max(visible_indexes), MAX_COLUMNS) + 1)
            for index in visible_indexes:
                texts[min(index, MAX_COLUMNS)] = cells[index] if index < MAX_COLUMNS else Unread.DISTANT_CELL
        else:
            texts = []
        if len(visible_indexes) < len(cells):
            skipped["the hidden columns"] = None
        if is_hidden:
            if texts and hidden_lines and hidden_lines[-1][1] == previous_line:
                hidden_lines[-1][1] = line_number
            elif texts:
                hidden_lines.append([line_number, line_number])
            previous_line = line_number
            continue
        row = build_row(
            line_number,
            texts,
            follows_gap=line_number > previous_line + 1,
            inherited={
                index: text.strip() for index, (_, text) in covering.items() if text and index not in spans
            },
            spans={index: width for index, width in spans.items() if width > 1},
        )
        if row.cells or row.inherited:
            previous_line = line_number
        if row.cells:
            yield row
    if hidden_lines:
        ranges = ", ".join(format_line_range(first, last) for first, last in hidden_lines[:20])
        skipped[f"the hidden rows: {ranges}{', and others' * (len(hidden_lines) > 20)}"] = None
