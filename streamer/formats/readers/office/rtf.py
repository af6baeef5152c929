"""Parses RTF files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from streamer.errors import SetupError
from streamer.formats.readers.layout.blocks import Document, format_blocks
from streamer.formats.readers.office import omissions
from streamer.formats.readers.office.list_numbers import format_label
from streamer.formats.readers.office.rtf_tokens import SYMBOL_CHARSET, TEXT, Token, decode_bytes, split_tokens
from streamer.formats.readers.office.stories import CellDefinition, Story
from streamer.formats.readers.office.symbols import convert_symbol
from streamer.formats.readers.unread import Unread

_MAX_GROUP_DEPTH = 1000
_TEXT_BY_WORD = {
    **{"tab": "\t", "line": "\n", "~": "\xa0", "_": "-", "emdash": "—", "endash": "–", "bullet": "•"},
    **{"lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”", "emspace": " ", "enspace": " "},
}
_OMITTING_WORDS = {"strike", "striked", "v", "deleted", "mvfrom"}
_MARKER_BY_DESTINATION = {"pict": Unread.PICTURE, "object": Unread.OBJECT, "mmath": Unread.EQUATION}
# Destinations with no visible text, or with a duplicate for older programs.
_IGNORED_DESTINATIONS = set(
    "colortbl stylesheet info listtable listoverridetable revtbl nonshppict nonesttables shprslt xe tc "
    "pntxta pntxtb ftnsep ftnsepc aftnsep aftnsepc".split()
)
_OMISSION_BY_DESTINATION = {
    **{part + page: omissions.PAGE_HEADERS for part in ("header", "footer") for page in ("", *"lrf")},
    "annotation": omissions.COMMENTS,
}
# The destinations that are read although \* permits ignoring them.
_OPTIONAL_DESTINATIONS = {
    *"fldinst shpinst shppict shpgrp nesttableprops footnote do dptxbxtext listtext pntext ud".split(),
    *_MARKER_BY_DESTINATION,
    *_OMISSION_BY_DESTINATION,
}


class _Mode(Enum):
    TEXT = auto()
    FONT_TABLE = auto()
    SHAPE = auto()  # its properties are not text


class _State(NamedTuple):
    """The properties that a group inherits, and that its end restores."""

    story: Story
    mode: _Mode = _Mode.TEXT
    font: int | None = None
    is_single_byte: bool = False
    omitting_words: frozenset[str] = frozenset()
    table_depth: int = 0
    fallback_length: int = 1  # the number of bytes after \u that older programs read instead
    is_nested_row: bool = False


@dataclass
class _RowDefinition:
    cells: list[CellDefinition] = field(default_factory=list)
    left: int = 0
    continues_above: bool = False


def parse_rtf(content: bytes) -> Document:
    return _Parser(split_tokens(content)).parse()


class _Parser:
    def __init__(self, tokens: Iterator[Token]) -> None:
        self._tokens = tokens
        self._document = Document()
        self._state = _State(Story())
        self._groups: list[tuple[_State, list[Callable[[], object]]]] = []  # with the actions at its end
        self._bytes = bytearray()  # a double-byte character can span tokens
        self._skip_count = 0
        self._code_page = 936
        self._default_font: int | None = None
        self._charsets: dict[int | None, int] = {}
        self._font_names: dict[int | None, str] = {}
        self._rows = {False: _RowDefinition(), True: _RowDefinition()}  # by `is_nested_row`

    def parse(self) -> Document:
        body = self._state.story
        for kind, value in self._tokens:
            if isinstance(value, bytes):
                self._bytes += value[self._skip_count :]
                self._skip_count = max(self._skip_count - len(value), 0)
                continue
            if self._bytes:
                self._flush_bytes()
            self._skip_count = 0
            self._read_word(kind, value)
            if not self._groups:
                if any(map(_is_content, self._tokens)):
                    body.add_text(Unread.TRAILING_DATA)
                self._document.blocks = body.finish()
                return self._document
        raise SetupError("the RTF data is cut short. Get a complete copy")

    def _read_word(self, word: str, value: int | None) -> None:
        if word == "{":
            if len(self._groups) == _MAX_GROUP_DEPTH:
                raise SetupError(f"its RTF groups are nested more than {_MAX_GROUP_DEPTH} deep")
            self._groups.append((self._state, []))
        elif word == "}":
            self._end_group()
        elif word == "*":
            destination, parameter = next(self._tokens, (TEXT, None))
            if destination in _OPTIONAL_DESTINATIONS or destination in ("{", "}"):
                self._read_word(destination, parameter if isinstance(parameter, int) else None)
            else:
                self._skip_group()
        elif word == "u":
            self._add_text(chr((value or 0) % 0x10000))
            self._skip_count = self._state.fallback_length
        elif word in _TEXT_BY_WORD:
            self._add_text(_TEXT_BY_WORD[word])
        else:
            self._read_property(word, value)
            self._read_structure(word, value or 0)
            self._read_destination(word)

    def _read_property(self, word: str, value: int | None) -> None:
        match word:
            case "f":
                self._update(font=value)
            case "plain":
                self._update(font=None, omitting_words=frozenset(), is_single_byte=False)
            case "hich" | "loch" | "dbch":
                self._update(is_single_byte=word == "hich")
            case "uc":
                self._update(fallback_length=max(value or 0, 0))
            case "pard" | "itap":
                self._update(table_depth=max(value or 0, 0))
            case "intbl":
                self._update(table_depth=max(self._state.table_depth, 1))
            case "ansicpg":
                self._code_page = value or self._code_page
            case "deff":
                self._default_font = value
            case "fcharset":
                self._charsets[self._state.font] = value or 0
            case _ if word in _OMITTING_WORDS:
                words = self._state.omitting_words
                self._update(omitting_words=words - {word} if value == 0 else words | {word})

    def _read_structure(self, word: str, value: int) -> None:
        state = self._state
        row = self._rows[state.is_nested_row]
        match word:
            case "par" | "sect" | "page":
                # Without its mark, a paragraph joins the next one.
                if state.omitting_words <= {"strike", "striked"}:
                    state.story.end_paragraph(state.table_depth)
            case "cell":
                state.story.end_cell(1)
            case "nestcell":
                state.story.end_cell(max(state.table_depth, 2))
            case "row" | "nestrow":
                state.story.end_row(1 if word == "row" else max(state.table_depth, 2), row.cells)
            case "trowd":
                self._rows[state.is_nested_row] = _RowDefinition()
            case "trleft":
                row.left = value
            case "clvmrg":
                row.continues_above = True
            case "cellx":
                row.cells.append(CellDefinition(row.left, value, row.continues_above))
                row.left, row.continues_above = value, False

    def _read_destination(self, word: str) -> None:
        story = self._state.story
        match word:
            case "fonttbl":
                self._update(mode=_Mode.FONT_TABLE)
            case "shpinst" | "do":
                self._update(mode=_Mode.SHAPE)
            case "upr":  # its first group repeats the \ud group, in the document's code page
                if next(self._tokens, (TEXT, None))[0] == "{":
                    self._read_word("{", None)
                    self._skip_group()
            case "nesttableprops":
                self._update(is_nested_row=True)
            case "field":
                story.begin_field()
                self._groups[-1][1].append(story.end_field)
            case "fldrslt":
                story.begin_field_result()
            case "footnote" if self._state.omitting_words:
                self._omit_destination(omissions.STRUCK_OR_HIDDEN)
            case "shptxt" | "dptxbxtext" if "deleted" in self._state.omitting_words:
                self._omit_destination(omissions.STRUCK_OR_HIDDEN)
            case "footnote":
                self._begin_story(lambda note: story.add_note(note.finish()))
            case "shptxt" | "dptxbxtext":
                self._begin_story(lambda text_box: story.add_text_box(text_box.finish()))
                self._update(omitting_words=frozenset())  # the formatting of its anchor does not apply
            case "listtext" | "pntext":
                self._begin_story(lambda label: _set_label(story, label))
            case _ if word in _OMISSION_BY_DESTINATION:
                self._omit_destination(_OMISSION_BY_DESTINATION[word])
            case _ if word in _MARKER_BY_DESTINATION:
                if not self._state.omitting_words:
                    story.add_text(_MARKER_BY_DESTINATION[word])
                self._skip_group()
            case _ if word in _IGNORED_DESTINATIONS:
                self._skip_group()

    def _update(self, **properties: Any) -> None:
        self._state = self._state._replace(**properties)

    def _begin_story(self, finish_story: Callable[[Story], object]) -> None:
        story, rows = Story(), self._rows
        self._rows = {False: _RowDefinition(), True: _RowDefinition()}
        self._update(story=story, mode=_Mode.TEXT, table_depth=0)
        self._groups[-1][1].extend([lambda: finish_story(story), lambda: setattr(self, "_rows", rows)])

    def _omit_destination(self, description: str) -> None:
        def report_text(story: Story) -> None:
            if format_blocks(story.finish()).strip():
                self._document.skipped[description] = None

        self._begin_story(report_text)

    def _end_group(self) -> None:
        self._state, actions = self._groups.pop()
        for action in reversed(actions):
            action()

    def _skip_group(self) -> None:
        depth = 1
        for kind, _ in self._tokens:
            depth += (kind == "{") - (kind == "}")
            if not depth:
                self._end_group()
                return

    def _flush_bytes(self) -> None:
        content, state = bytes(self._bytes), self._state
        self._bytes.clear()
        font = self._default_font if state.font is None else state.font
        if state.mode is _Mode.FONT_TABLE:
            self._font_names.setdefault(font, content.decode("latin-1").strip(" ;"))
        elif (charset := self._charsets.get(font)) == SYMBOL_CHARSET:
            self._add_text("".join(chr(0xF000 + code) if code != 0x20 else " " for code in content))
        else:
            self._add_text(
                decode_bytes(content, charset, self._code_page, is_single_byte=state.is_single_byte)
            )

    def _add_text(self, text: str) -> None:
        state = self._state
        if state.mode is not _Mode.TEXT:
            return
        if state.omitting_words:
            self._document.skipped[omissions.STRUCK_OR_HIDDEN] = None
            return
        if "\uf000" <= text.lstrip()[:1] <= "\uf0ff":
            font_name = self._font_names.get(state.font, "")
            text = "".join(each if each == " " else convert_symbol(font_name, ord(each)) for each in text)
        state.story.add_text(text)


def _is_content(token: Token) -> bool:
    """Some programs pad a file after its last group, with NUL, FF or spaces."""
    kind, value = token
    if isinstance(value, bytes):
        return any(each.isalnum() for each in value.decode("gb2312", "ignore"))
    return kind in ("par", "u", "cell", "rtf")


def _set_label(story: Story, label: Story) -> None:
    """A bullet is not text."""
    text = format_blocks(label.finish())
    story.label = format_label(text) if any(each.isalnum() for each in text) else ""
