"""Parses the value of a quantity, once its role says whether it is a count, a sum of money or a duration."""

import re
from math import inf
from typing import NamedTuple

from streamer.tasks.incidents.reading.lexer import DURATION, RANGE_LINK, VALUE
from streamer.tasks.incidents.reading.roles import DURATION_ROLES, Role
from streamer.text.numerals import parse_numeral

DAY_MINUTES = 24 * 60
_RANGE = re.compile(rf"({VALUE})(?:{RANGE_LINK}({VALUE}))?")
_DURATION = re.compile(DURATION)
_HOURS_AND_MINUTES = re.compile(r"([0-9]{1,2})[时:](?:([0-9]{1,2})分?)?")
_SPELLINGS = str.maketrans({"W": "万", "廿": "二十", "个": None})
_DIGITS = "一二两三四五六七八九"
_ADJACENT_DIGITS = re.compile(f"([{_DIGITS}])([{_DIGITS}])")  # 七八 is 7 or 8
_LEADING_UNIT = re.compile("^[上数]?(?=[百千万亿])|^[上数](?=十)")
_APPROXIMATE_SUFFIX = re.compile("[余多来]")
_MULTIPLIER = re.compile("[十百千]?[万亿W]$")
_UPPER_BOUND_PREFIX = re.compile(
    r"(?:不足|不到|不满|未满|少于|低于|小于|未达到?|未到|[未不]超过)(?<!不少于)$"
)
_LOWER_BOUND_PREFIX = re.compile(r"(?:至少|不少于|起码|最少|各|每)[^,。;]{0,4}$")
_DIGITS_BEFORE = re.compile(r"(?<![0-9A-Z.:+-])[0-9]{1,2} $")
_DIGITS_AFTER = re.compile(r" [0-9]{1,3}(?![0-9:时点月日])")
_NEARLY_PREFIX = re.compile(r"(?<![附邻最靠])近$")
_LABEL_UNIT = re.compile(r"(亿元?|万元?|千元|元|小时|分钟?|MIN|H)\)?[:=为约]{0,2}$")
_DOCUMENT_UNIT = re.compile(r"单位:?(亿元|万元|千元|元)|\((亿元|万元|千元)\)")
_UNIT_FACTORS = {"亿": 10**8, "万": 10**4, "千": 1000, "小": 60, "H": 60}
_CONTEXT_LENGTH = 10
_UNIT_CONTEXT_LENGTH = 200


class Quantity(NamedTuple):
    value: float  # what the text supports
    high: float  # what it leaves possible


UNKNOWN = Quantity(0, inf)


def parse_quantity(text: str, quantity: re.Match[str], role: Role) -> Quantity | None:
    """Returns None if `quantity` cannot be a value of `role`, such as a date that is tagged as deaths."""
    start, end = quantity.span()
    prefix = text[max(0, start - _CONTEXT_LENGTH) : start]
    if role in DURATION_ROLES:
        parsed = _parse_minutes(quantity, prefix)
    elif quantity.lastgroup != "number":
        return None
    else:
        parsed = parse_range(quantity[0])
        if role is Role.LOSS_YUAN:
            parsed = _apply_money_unit(parsed, text, quantity, prefix)
    if parsed is None:
        return None
    if _is_split_number(text, start, end):
        return parsed._replace(high=inf)
    if text.startswith(("以下", "以内"), end) or _UPPER_BOUND_PREFIX.search(prefix):
        return Quantity(min(1, parsed.value), max(min(1, parsed.value), parsed.high - 1))
    if _NEARLY_PREFIX.search(prefix):
        return Quantity(parsed.value * 9 // 10, parsed.high)
    return parsed._replace(high=2 * parsed.high) if _LOWER_BOUND_PREFIX.search(prefix) else parsed


def _is_split_number(text: str, start: int, end: int) -> bool:
    """Whether a space may have split one number, as in 3 4人."""
    return bool(
        (text[start].isdigit() and _DIGITS_BEFORE.search(text, max(0, start - 4), start))
        or (text[end - 1].isdigit() and _DIGITS_AFTER.match(text, end))
    )


def parse_range(written: str) -> Quantity:
    """Parses 3, 3至5, 七八, 十几, 20余 and 80至120万. `written` must start with a number."""
    match = _RANGE.match(written)
    assert match
    if not match[2]:
        return _parse_approximation(match[1])
    multiplier = None if _MULTIPLIER.search(match[1]) else _MULTIPLIER.search(match[2])
    first = _parse_approximation(match[1] + (multiplier[0] if multiplier else ""))
    return Quantity(first.value, max(first.high, _parse_approximation(match[2]).high))


def _parse_approximation(written: str) -> Quantity:
    if written.isascii() and written.isdigit():
        return Quantity(int(written), int(written))
    numeral = _LEADING_UNIT.sub("几" if written[0] == "数" else "一", written.translate(_SPELLINGS))
    numeral = _APPROXIMATE_SUFFIX.sub("", numeral)
    if "点" in numeral or len(_ADJACENT_DIGITS.findall(numeral)) != 1:
        bounds = numeral.replace("几", "二"), numeral.replace("几", "九")
    else:
        bounds = _ADJACENT_DIGITS.sub(r"\1", numeral), _ADJACENT_DIGITS.sub(r"\2", numeral)
    value, high = sorted(parse_numeral(bound.replace("几", "五")) for bound in bounds)
    if written[0] == "上" or _APPROXIMATE_SUFFIX.search(written):
        digits = str(int(high))
        high += 10 ** (len(digits) - len(digits.rstrip("0"))) - 1
    return Quantity(value, high)


def _apply_money_unit(amount: Quantity, text: str, quantity: re.Match[str], prefix: str) -> Quantity:
    if any(unit in quantity[0] for unit in "万亿元W") or text.startswith("块", quantity.end()):
        return amount
    if label_unit := _LABEL_UNIT.search(prefix):
        return _scale(amount, _UNIT_FACTORS.get(label_unit[1][0], 1))
    context = max(0, quantity.start() - _UNIT_CONTEXT_LENGTH), quantity.end() + _CONTEXT_LENGTH
    if document_unit := _DOCUMENT_UNIT.search(text, *context):
        return _scale(amount, _UNIT_FACTORS.get((document_unit[1] or document_unit[2])[0], 1))
    # Railway forms count in 万元, but this one does not say so.
    return amount if amount.value >= 10**4 else amount._replace(high=amount.high * 10**4)


def _parse_minutes(quantity: re.Match[str], prefix: str) -> Quantity | None:
    if quantity.lastgroup == "number":
        amount = parse_range(quantity[0])
        if unit := _LABEL_UNIT.search(prefix):
            return _scale(amount, _UNIT_FACTORS.get(unit[1][0], 1))
        return amount._replace(high=amount.high * 60) if amount.high <= 72 else amount
    if (clock := _HOURS_AND_MINUTES.fullmatch(quantity[0])) and not prefix.endswith(tuple("至到于自从")):
        minutes = 60 * int(clock[1]) + int(clock[2] or 0)
        return Quantity(minutes, minutes)
    if not (duration := _DURATION.fullmatch(quantity[0])):
        return None
    value = high = (
        bool(duration["half_day"]) * DAY_MINUTES / 2
        + bool(duration["half"] or duration["and_half"] or duration["then_half"]) * 30
        + parse_numeral(duration["quarters"] or "0") * 15
    )
    for name, unit_minutes in (("days", DAY_MINUTES), ("hours", 60), ("minutes", 1)):
        if duration[name]:
            part = _scale(parse_range(duration[name]), unit_minutes)
            value, high = value + part.value, high + part.high
    if high == value and _APPROXIMATE_SUFFIX.search(quantity[0]):
        high += 29 if "半" in quantity[0] else 0 if duration["minutes"] else 59
    return Quantity(value, high)


def _scale(amount: Quantity, factor: float) -> Quantity:
    return Quantity(round(amount.value * factor, 2), round(amount.high * factor, 2))
