"""Applies a table's unit line, such as 单位：万元, to the numbers that have no unit of their own."""

import re
from collections.abc import Iterable, Mapping

_UNIT_LIST = re.compile(r"单位\s{0,4}[:：为]([^|]{1,30})|[(（]([万亿千]?元)[)）]\s{0,4}$")
_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")
# By quantity: its units, the labels that name it, and the labels that have a unit or count something else.
_QUANTITIES = {
    "amount": (
        "(?:人民币)?((?:百万|千万|[万亿千])?元)",
        "损失|金额|费用|赔偿",
        "[元万日天辆台人件]|工时|时间",
    ),
    "duration": ("(小时|分钟?)", "中断|延时|时长|耽误|停时", "小时|分|min|h|[次列]数|[(（][次列]"),
}
type Units = Mapping[str, str]  # by quantity


def find_units(lines: Iterable[str]) -> Units:
    """The last unit of each quantity. 单位 also means an organization, so only whole words are units."""
    return {
        quantity: unit[1]
        for line in lines
        for match in _UNIT_LIST.finditer(line)
        for word in re.split(r"\W+", match[1] or match[2])
        for quantity, (unit_pattern, _, _) in _QUANTITIES.items()
        if (unit := re.fullmatch(unit_pattern, word))
    }


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def append_unit(value: str, label: str, units: Units) -> str:
    for quantity, unit in units.items():
        _, label_pattern, excluded_pattern = _QUANTITIES[quantity]
        if is_number(value) and re.search(label_pattern, label) and not re.search(excluded_pattern, label):
            return value + unit
    return value
