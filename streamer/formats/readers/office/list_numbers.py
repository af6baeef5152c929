"""Computes the automatic numbers of list items in Word documents."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import NamedTuple

_PLACEHOLDER = re.compile("%([1-9])")
_CHINESE_DIGITS = "〇一二三四五六七八九"
_ROMAN_DIGITS = ((90, "XC"), (50, "L"), (40, "XL"), (10, "X"), (9, "IX"), (5, "V"), (4, "IV"), (1, "I"))
_SEQUENCES = {
    "upperLetter": "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
    "lowerLetter": "abcdefghijklmnopqrstuvwxyz",
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "decimalEnclosedCircleChinese": "①②③④⑤⑥⑦⑧⑨⑩",
    "decimalEnclosedParen": "⑴⑵⑶⑷⑸⑹⑺⑻⑼⑽⑾⑿⒀⒁⒂⒃⒄⒅⒆⒇",
    "decimalEnclosedFullstop": "⒈⒉⒊⒋⒌⒍⒎⒏⒐⒑⒒⒓⒔⒕⒖⒗⒘⒙⒚⒛",
    "ideographEnclosedCircle": "㈠㈡㈢㈣㈤㈥㈦㈧㈨㈩",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
}


class ListLevel(NamedTuple):
    start: int
    number_format: str  # as named in docx, such as `decimal` or `chineseCounting`
    template: str  # %1 stands for the number of the first level


class ListCounters:
    def __init__(self) -> None:
        self._numbers: dict[Hashable, dict[int, int]] = defaultdict(dict)
        self._restarted: set[Hashable] = set()

    def advance(
        self, list_id: Hashable, levels: Mapping[int, ListLevel], depth: int, restart: Hashable
    ) -> str:
        """Counts an item and returns its label. A `restart` key not seen before restarts its level."""
        if depth not in levels:
            return ""
        numbers, level = self._numbers[list_id], levels[depth]
        if restart is not None and (restart, depth) not in self._restarted:
            self._restarted.add((restart, depth))
            numbers.pop(depth, None)
        numbers[depth] = numbers.get(depth, level.start - 1) + 1
        for other_depth, other in levels.items():
            if other_depth > depth:
                numbers.pop(other_depth, None)
            else:
                numbers.setdefault(other_depth, other.start)
        if level.number_format == "bullet":
            return ""

        def format_placeholder(match: re.Match[str]) -> str:
            index = int(match[1]) - 1
            return format_number(numbers[index], levels[index].number_format) if index in numbers else ""

        return format_label(_PLACEHOLDER.sub(format_placeholder, level.template[:100]))


def format_label(label: str) -> str:
    """Adds a space where the label could otherwise run into a number, as `1.` would into `5km`."""
    label = label.strip()
    return label if not label or label.endswith(("、", "）")) else f"{label} "


def format_number(number: int, number_format: str) -> str:
    if number_format == "none":
        return ""
    if 0 < number <= len(sequence := _SEQUENCES.get(number_format, "")):
        return sequence[number - 1]
    if 0 < number < 100 and number_format.endswith("Roman"):
        numeral = ""
        for value, letters in _ROMAN_DIGITS:
            count, number = divmod(number, value)
            numeral += letters * count
        return numeral if number_format.startswith("upper") else numeral.lower()
    if 0 < number < 100 and number_format.startswith(
        ("chinese", "japanese", "taiwanese", "ideographDigital")
    ):
        tens, ones = divmod(number, 10)
        return (_CHINESE_DIGITS[tens] * (tens > 1)) + "十" * (tens > 0) + _CHINESE_DIGITS[ones] * (ones > 0)
    return str(number)
