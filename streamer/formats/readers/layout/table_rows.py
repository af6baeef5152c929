"""The row type that CSV files, worksheets and Word tables share."""

from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

from streamer.errors import SetupError

MAX_TABLE_CHARACTERS = 256_000_000
_EMPTY: Mapping = MappingProxyType({})


class TableRow(NamedTuple):
    """A merged cell has its text at its first row and column. The other positions are empty."""

    line_number: int
    cells: list[str]  # stripped, without trailing empty cells
    parse_error: str | None = None  # set if the row could not be split into cells
    cell_count: int = 0  # including trailing empty cells
    follows_gap: bool = False  # the previous row is empty
    inherited: Mapping[int, str] = _EMPTY  # by column index, the text of a merged cell that starts above
    spans: Mapping[int, int] = _EMPTY  # by column index, the width of a cell that is wider than one column

    @property
    def filled_cells(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def get_cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


def build_row(
    line_number: int,
    cells: Iterable[str],
    *,
    follows_gap: bool = False,
    inherited: Mapping[int, str] = _EMPTY,
    spans: Mapping[int, int] = _EMPTY,
) -> TableRow:
    stripped = [cell.strip() for cell in cells]
    cell_count = len(stripped)
    while stripped and not stripped[-1]:
        stripped.pop()
    return TableRow(line_number, stripped, None, cell_count, follows_gap, inherited, spans)


def limit_characters(rows: Iterable[TableRow]) -> Iterator[TableRow]:
    """A file stores a shared string or a merged cell once, so its size does not bound that of its rows."""
    character_count = 0
    for row in rows:
        character_count += len(row.cells) + sum(map(len, row.cells)) + sum(map(len, row.inherited.values()))
        if character_count > MAX_TABLE_CHARACTERS:
            raise SetupError(f"a table has over {MAX_TABLE_CHARACTERS:,} characters. Split it")
        yield row
