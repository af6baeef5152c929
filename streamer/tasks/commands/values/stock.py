"""Parses multiple-unit types and their unit numbers."""

import re

_UNIT = r"\d{4}(?![\d年次/])"
# The type excludes the prefix of a directly following train number, as in CRH380BG123次.
_TYPE = (
    r"(?:CRH-?(?:380|\d)|CR-?\d{3})(?:[A-Z]{1,3}(?!\d{1,4}(?:/\d+)*次)(?:\d(?=-))?)?"
    r"(?:-[A-Z]{1,3}(?![A-Z]|\d{1,3}(?!\d)|\d+[/次]))?"
)
_ADDITIONAL_UNITS = rf"(?:号?(?:\([^()\d]{{1,6}}\))?[+/、](?:{_TYPE}[- ]?)?{_UNIT}){{0,7}}"
STOCK_PATTERN = rf"{_TYPE}(?:(?:\(统型?\)|统型?|型)?(?:[- ]{{0,2}}|\(){_UNIT}{_ADDITIONAL_UNITS}\)?|统型?)?"

_TYPE_REGEX = re.compile(_TYPE)
_REDUNDANT_DASH = re.compile(r"(?<=[RH])-(?=\d)")
_TYPE_OR_UNIT = re.compile(rf"{_TYPE}|(\d{{4}})")


def parse_stock(text: str) -> tuple[str, list[str]]:
    """`CRH380A统-2801+2802` is CRH380A, units 2801 and 2802."""
    stock_type = _TYPE_REGEX.findall(text)[0]
    return _REDUNDANT_DASH.sub("", stock_type), [unit for unit in _TYPE_OR_UNIT.findall(text) if unit]
