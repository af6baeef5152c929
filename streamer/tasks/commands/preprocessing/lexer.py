"""Tokenizes a passage into values, names and words."""

import re
from collections.abc import Iterable

from ahocorasick_rs import AhoCorasick, Implementation, MatchKind
from msgspec import Struct

from streamer.tasks.commands.preprocessing.marks import find_marks
from streamer.tasks.commands.values import dates, listings, measures, scope, stock, trains


class Token(Struct, gc=False):  # a third of the time of a dataclass to create
    """A mark has no width: it precedes the tokens of its word, which is its `text`."""

    type: str  # a key of _VALUE_PATTERNS, one of MARK_TYPES, "timetable", "place", "org", "word" or "unknown"
    text: str
    start: int
    end: int


def _join_named_groups(patterns: dict[str, str]) -> str:
    return "|".join(f"(?P<{name}>{pattern})" for name, pattern in patterns.items())


# Of two patterns that match at the same offset, the earlier entry takes precedence.
_VALUE_PATTERNS = {
    "stock": stock.STOCK_PATTERN,
    "route": listings.ROUTE_PATTERN,
    "consist": listings.CONSIST_PATTERN,
    "capacity": listings.CAPACITY_PATTERN,
    "switch": scope.SWITCHES_PATTERN,
    "track": scope.TRACKS_PATTERN,
    "duration": scope.DURATION_PATTERN,
    "nth": scope.NTH_TRAIN_PATTERN,
    "date": dates.DATES_PATTERN,
    "time": measures.TIME_PATTERN,
    "speed": measures.SPEED_PATTERN,
    "post": measures.POST_PATTERN,
    "direction": measures.DIRECTION_PATTERN,
    "item": r"第(?:\d{1,3}(?:[、,至~-]\d{1,3}){0,20}|[一二三四五六七八九十]{1,3})[项条]|(?<=[号令])\d{1,3}项",
    "number": (
        r"(?<![A-Z\d])\d{3,8}(?=(?:、\d{1,8}){0,20}号)|\d{1,2}(?=号(?:调度|客调)?命?令)"
        r"|(?:(?<=[令编]号:)|(?<=号码:)|(?<=[令编]号)|(?<=令号码))\d{1,8}"
    ),
    "train": trains.TRAINS_PATTERN,
    "code": r"[A-Z]{2}[A-Z\d]*(?:-[A-Z]*\d[A-Z\d]*)*|[A-Z][A-Z\d]*",
    "n": r"\d+(?:\.\d{1,2}(?![\d年月日次:时]))?",
}
SCOPE_TYPES = ("switch", "track", "duration", "nth")  # a format 1 model has no placeholders for these
_FIRST_CHARACTER = r"[A-Z\dⅠ-Ⅻ经定上下第即今本明每首头一二两三四五六七八九十]"
_LINE = re.compile(scope.LINE_PATTERN)
_LINE_SUFFIX = re.compile("[线铁专际]")
_TIMETABLE = re.compile(listings.TIMETABLE_PATTERN, re.ASCII)
_TIMETABLE_PREFILTER = re.compile(r"[:时]\d\d分?[/开到通始终发折]")

_YARD = r"(?:(?![至到间开现在向往和及与由经的站内次进入])[\u4e00-\u9fff]){2}场|[Ⅰ-Ⅻ一二三四五东西南北]场"
_STATION_SUFFIX = re.compile(
    _join_named_groups(
        {
            "org": r"(?:铁路)?(?:局(?:集团(?:有限)?(?:公司)?)?|集团(?:公司)?)"
            r"|(?:高铁)?(?:机务|车务|工务|电务|供电|车辆|客运|动车|基础设施|工务机械)段",
            "place": rf"[东西南北]?(?:站?(?:{_YARD})|(?:动车(?:运用)?|线路|客技|客整)所|站(?![台线场]))"
            r"|[东西南北](?!京|[端侧头]|咽喉)",
        }
    )
)
_WINDOW_CHARACTERS = 64
_WINDOW_OVERLAP_CHARACTERS = 16  # a match that starts here may be truncated, so the next window repeats it


class Lexer:
    def __init__(self, words: Iterable[str], stations: Iterable[str], *, is_format_1: bool = False) -> None:
        """With `is_format_1`, there are no tokens for marks, lines or SCOPE_TYPES."""
        self._is_format_1 = is_format_1
        patterns = {
            name: pattern
            for name, pattern in _VALUE_PATTERNS.items()
            if not (is_format_1 and name in SCOPE_TYPES)
        }
        self._value_regex = re.compile(f"(?={_FIRST_CHARACTER})(?:{_join_named_groups(patterns)})", re.ASCII)
        entry_types = dict.fromkeys(stations, "place") | dict.fromkeys(words, "word")
        self._types = list(entry_types.values())
        self._words = {word for word, token_type in entry_types.items() if token_type == "word"}
        self._automaton = AhoCorasick(
            list(entry_types), MatchKind.LeftmostLongest, implementation=Implementation.ContiguousNFA
        )

    def tokenize(self, text: str) -> list[Token]:
        tokens: list[Token] = []
        position = 0
        for timetable in _TIMETABLE.finditer(text) if _TIMETABLE_PREFILTER.search(text) else ():
            self._add_values(tokens, text, position, timetable.start())
            tokens.append(Token("timetable", timetable[0], *timetable.span()))
            position = timetable.end()
        self._add_values(tokens, text, position, len(text))
        return tokens if self._is_format_1 else _insert_marks(tokens, text)

    def _add_values(self, tokens: list[Token], text: str, position: int, end: int) -> None:
        for value in self._value_regex.finditer(text, position, end):
            start, stop = value.span()
            if (gap := text[position:start]) in self._words:  # usually a punctuation mark
                tokens.append(Token("word", gap, position, start))
            elif gap:
                self._add_words(tokens, text, position, start)
            tokens.append(Token(value.lastgroup or "", value[0], start, stop))
            position = stop
        if (rest := text[position:end]) in self._words:
            tokens.append(Token("word", rest, position, end))
        else:
            self._add_words(tokens, text, position, end)

    def _add_words(self, tokens: list[Token], text: str, position: int, end: int) -> None:
        if not self._is_format_1 and _LINE_SUFFIX.search(text, position, end):
            for line in _LINE.finditer(text, position, end):
                self._add_names_and_words(tokens, text, position, line.start())
                tokens.append(Token("line", line[0], *line.span()))
                position = line.end()
        self._add_names_and_words(tokens, text, position, end)

    def _add_names_and_words(self, tokens: list[Token], text: str, position: int, end: int) -> None:
        while position < end:
            # A name's suffix can end inside a matched word, so matching restarts after each suffix.
            # The bounded window keeps the total time linear.
            window_start, window_end = position, min(end, position + _WINDOW_CHARACTERS)
            for index, start, stop in self._automaton.find_matches_as_indexes(text[window_start:window_end]):
                start, stop, token_type = window_start + start, window_start + stop, self._types[index]
                if window_end < end and start > window_end - _WINDOW_OVERLAP_CHARACTERS:
                    _add_unknown_token(tokens, text, position, start)
                    position = start
                    break
                if position < start:
                    _add_unknown_token(tokens, text, position, start)
                if token_type == "place" and (suffix := _STATION_SUFFIX.match(text, stop, end)):
                    position = suffix.end()
                    tokens.append(Token(str(suffix.lastgroup), text[start:position], start, position))
                    break
                tokens.append(Token(token_type, text[start:stop], start, stop))
                position = stop
            else:
                if position < window_end:
                    _add_unknown_token(tokens, text, position, window_end)
                position = window_end


def _insert_marks(tokens: list[Token], text: str) -> list[Token]:
    """Skips a mark that is inside a value or a known name, such as the 无 of 无锡."""
    if not (marks := find_marks(text)):
        return tokens
    marked_tokens: list[Token] = []
    index = 0
    for mark_type, start, end in marks:
        while index < len(tokens) - 1 and tokens[index].end <= start:
            marked_tokens.append(tokens[index])
            index += 1
        token = tokens[index]
        if token.type in ("word", "unknown") or end > token.end:
            marked_tokens.append(Token(mark_type, text[start:end], token.start, token.start))
    return marked_tokens + tokens[index:]


def _add_unknown_token(tokens: list[Token], text: str, start: int, end: int) -> None:
    if start < end and text[start:end] != " ":
        tokens.append(Token("unknown", text[start:end], start, end))
