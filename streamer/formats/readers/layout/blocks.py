"""The content of a word processor's document, and its conversion to rows and lines."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from streamer.formats.readers.layout.table_rows import TableRow, build_row


@dataclass(slots=True)
class Cell:
    blocks: list[Block]
    left: int  # the position of its edges, in any unit
    right: int
    continues_above: bool = False  # it is merged with the cell above it


type Table = list[list[Cell]]
type Block = str | Table  # a string is a paragraph


@dataclass
class Document:
    blocks: list[Block] = field(default_factory=list)
    skipped: dict[str, None] = field(default_factory=dict)  # descriptions, in order


def format_blocks(blocks: Sequence[Block]) -> str:
    """A table row becomes the line `a|b|`."""
    return "\n".join(
        block if isinstance(block, str) else "\n".join("|".join(row.cells) + "|" for row in align_rows(block))
        for block in blocks
    )


def align_rows(table: Table) -> Iterator[TableRow]:
    """Yields the non-empty rows, with each cell in the column in which a person sees it.

    The row with the most cells defines the columns, because the edges of other rows can be slightly off.
    """
    centers = sorted((cell.left + cell.right) / 2 for cell in max(table, key=len, default=[]))
    texts_above: dict[int, str] = {}
    follows_gap = False
    for line_number, cells in enumerate(table, 1):
        texts: list[str] = []
        inherited, spans = {}, {}
        is_regular = len(cells) == len(centers) > 0 and cells[0].left <= centers[0]
        for cell in cells:
            index = len(texts) if is_regular else max(len(texts), bisect_left(centers, cell.left))
            text = format_blocks(cell.blocks).strip()
            texts += [*[""] * (index - len(texts)), text]
            if not is_regular and (width := bisect_left(centers, cell.right) - index) > 1:
                spans[index] = width
            if not cell.continues_above or text:
                texts_above[index] = text
            elif texts_above.get(index):
                inherited[index] = texts_above[index]
        row = build_row(line_number, texts, follows_gap=follows_gap, inherited=inherited, spans=spans)
        follows_gap = not row.cells
        if row.cells:
            yield row
