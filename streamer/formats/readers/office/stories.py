"""Assembles paragraphs, fields and tables from a sequence of events, as RTF and .doc files store them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from streamer.errors import SetupError
from streamer.formats.readers.layout.blocks import Block, Cell, Table, format_blocks
from streamer.formats.readers.office.symbols import convert_empty_field

MAX_TABLE_DEPTH = 16


class CellDefinition(NamedTuple):
    left: int
    right: int
    continues_above: bool


@dataclass
class _Field:
    value: str
    instruction: list[str] = field(default_factory=list)
    is_in_result: bool = False
    has_result: bool = False


@dataclass
class _OpenTable:
    rows: Table = field(default_factory=list)
    cells: list[list[Block]] = field(default_factory=list)  # of the current row
    blocks: list[Block] = field(default_factory=list)  # of the current cell


class Story:
    """One flow of text: the body, a note or a text box. A `depth` counts the tables around a paragraph."""

    def __init__(self) -> None:
        self.label = ""  # the list number of the current paragraph
        self._blocks: list[Block] = []
        self._tables: list[_OpenTable] = []
        self._parts: list[str] = []
        self._text_boxes: list[Block] = []
        self._fields: list[_Field] = []
        self._open_instructions: list[_Field] = []

    def add_text(self, text: str) -> None:
        if self._open_instructions:
            self._open_instructions[-1].instruction.append(text)
        elif text:
            self._parts.append(text)
            if self._fields:
                self._fields[-1].has_result = True

    def add_note(self, blocks: Sequence[Block]) -> None:
        """A footnote stands at its reference, so that it stays with its row or item."""
        if text := format_blocks(blocks).strip():
            self.add_text(f"（{text}）")

    def add_text_box(self, blocks: Sequence[Block]) -> None:
        """It follows the current paragraph, so that it splits no sentence."""
        self._text_boxes += blocks

    def begin_field(self, value: str = "") -> None:
        """`value` is the text of a form control, which has no stored result."""
        self._fields.append(_Field(value))
        self._open_instructions.append(self._fields[-1])

    def begin_field_result(self) -> None:
        if self._fields and not self._fields[-1].is_in_result:
            self._open_instructions.pop().is_in_result = True

    def end_field(self) -> None:
        self.begin_field_result()
        if self._fields and not (ended := self._fields.pop()).has_result:
            self.add_text(ended.value or convert_empty_field("".join(ended.instruction)))

    def end_paragraph(self, depth: int = 0) -> None:
        # RTF and .doc files store UTF-16 code units, so a surrogate pair can span two parts.
        text = "".join(self._parts).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
        self._get_blocks(depth).extend([self.label + text if text.strip() else text, *self._text_boxes])
        self.label, self._parts, self._text_boxes = "", [], []

    def add_table(self, table: Table) -> None:
        self._blocks.append(table)

    def end_cell(self, depth: int) -> None:
        self.end_paragraph(depth)
        table = self._tables[-1]
        table.cells.append(table.blocks)
        table.blocks = []

    def end_row(self, depth: int, definitions: Sequence[CellDefinition]) -> None:
        self._get_blocks(depth)
        table = self._tables[-1]
        if table.blocks:
            table.cells.append(table.blocks)
        edge = definitions[-1].right if definitions else 0  # cells with no definition follow the others
        extra_edges = range(edge, edge + len(table.cells) - len(definitions))
        definitions = [*definitions, *(CellDefinition(left, left + 1, False) for left in extra_edges)]
        table.rows.append(
            [Cell(blocks, *each) for blocks, each in zip(table.cells, definitions, strict=False)]
        )
        table.cells, table.blocks = [], []

    def finish(self) -> list[Block]:
        if self._open_instructions:
            raise SetupError("a field is never closed, so the rest of the text cannot be read. Save it again")
        if self._parts or self._text_boxes:
            self.end_paragraph()
        return self._get_blocks(0)

    def _get_blocks(self, depth: int) -> list[Block]:
        """Opens or closes tables until `depth` are open, and returns the blocks of the innermost cell."""
        if depth > MAX_TABLE_DEPTH:
            raise SetupError(f"its tables are nested more than {MAX_TABLE_DEPTH} deep")
        while len(self._tables) > depth:
            if self._tables[-1].cells or self._tables[-1].blocks:
                self.end_row(len(self._tables), ())
            rows = self._tables.pop().rows
            (self._tables[-1].blocks if self._tables else self._blocks).append(rows)
        self._tables += [_OpenTable() for _ in range(depth - len(self._tables))]
        return self._tables[-1].blocks if self._tables else self._blocks
