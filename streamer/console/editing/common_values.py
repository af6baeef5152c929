"""The value types that several tasks use."""

import re
from collections.abc import Callable

from streamer.console.editing.model import EditContext, FieldError, ValueType, normalize_written
from streamer.text.date_formats import parse_time
from streamer.text.numerals import COUNT, parse_numeral

_SEPARATORS = re.compile(r"[\s,，、;；]+")


def split_list(written: str) -> list[str]:
    return [element for element in _SEPARATORS.split(written) if element]


def build_pattern_type(
    name: str, pattern: str, parse: Callable[[str], object], example: str, prefix: str = "", suffix: str = ""
) -> ValueType:
    """A type whose whole value matches `pattern`, alone or between the optional `prefix` and `suffix`."""

    def parse_written(written: str, *_: object) -> object:
        value = "".join(normalize_written(written).split())
        for candidate, start in ((value, 0), (prefix + value + suffix, len(prefix))):
            match = re.compile(pattern).search(candidate)
            if match and match.start() <= start and match.end() >= start + len(value):
                return parse(match[0])
        raise FieldError

    return ValueType(name, parse_written, example, pattern)


def parse_count(written: str, *_: object) -> int:
    if not (match := re.fullmatch(f"第?({COUNT})[项条]?", normalize_written(written))):
        raise FieldError
    return int(parse_numeral(match[1]))


def _parse_date_time(written: str, context: EditContext, _: object) -> str:
    if not (parsed := parse_time(written, context.issued_on)):
        raise FieldError
    return parsed.date_time.isoformat(timespec="minutes") if parsed.date_time else parsed.day.isoformat()


CHOICE = ValueType("choice", lambda written, *_: written)
FLAG = ValueType("flag", lambda written, *_: written == "true")
WORDS = ValueType("words", lambda written, *_: written)
PARAGRAPH = ValueType("paragraph", WORDS.parse)
WORD_LIST = ValueType("list", lambda written, *_: split_list(written))
INTEGER = ValueType("integer", parse_count, "2")
DATE_TIME = ValueType("date_time", _parse_date_time, "2026年3月5日8:30")
