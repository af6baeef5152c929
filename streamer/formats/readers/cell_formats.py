"""Shows a spreadsheet number as its number format does, but with all its digits and with ISO dates."""

import operator
import re
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import takewhile

# The built-in formats that matter here. 27 to 36 and 50 to 58 are those of Chinese Excel.
BUILT_IN_FORMATS = {
    **dict.fromkeys((14, 15, 16, 17, 22, *range(27, 32), 36, *range(50, 55), 57, 58), "yyyy-mm-dd"),
    **dict.fromkeys((18, 19, 20, 21, 45, 47, *range(32, 36), 55, 56), "h:mm"),
    **{9: "0%", 10: "0.00%", 46: "[h]:mm:ss"},
}
_TOKEN = re.compile(
    r'"[^"]*"|\[[^\]]*\]|[\\!_*].|general|g/通用格式|e[+-]|am/pm|.', re.IGNORECASE | re.DOTALL
)
_DIGIT_TOKENS = {"0", "#", "?", "general", "g/通用格式", "@"}
_CONDITION = re.compile(r"\[(<>|[<>]=?|=) *(-?[0-9]+(?:\.[0-9]+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_SECONDS_PER_DAY = 86_400
_MAX_SERIAL = 2_950_000  # about the year 9976


@lru_cache(maxsize=1024)
def _split_sections(number_format: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format[:255]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def hides_values(number_format: str) -> bool:
    return number_format == ";;;"


def format_number(value: float, number_format: str, *, is_1904: bool) -> str:
    tokens = _select_section(value, _split_sections(number_format))
    codes = [token.lower() for token in tokens]
    if 0 <= value < _MAX_SERIAL and any(map(_is_time_code, codes)):
        return _format_time(value, codes, is_1904)
    digit_indexes = [index for index, code in enumerate(codes) if code in _DIGIT_TOKENS]
    number = Decimal(f"{value:.15g}").scaleb(2 * ("%" in codes))
    if not digit_indexes:
        return f"{number:f}"
    first, last = digit_indexes[0], digit_indexes[-1]
    prefix, suffix = ("".join(map(_get_literal, each)) for each in (tokens[:first], tokens[last + 1 :]))
    if exponent := _get_scale_exponent(tokens, digit_indexes):
        return f"{prefix}{number.scaleb(-exponent).normalize():f}{suffix}"
    text = f"{number:f}"
    integer_codes = "".join(codes[first : last + 1]).partition(".")[0]
    if (
        any(map(_get_literal, tokens[first:last]))
        and value % 1 == 0
        and value >= 0
        and "e+" not in codes
        and "/" not in codes
    ):
        return _interleave_digits(text, tokens, digit_indexes)  # such as K12+300
    if re.fullmatch("0+", integer_codes) and value % 1 == 0:
        text = text.zfill(len(integer_codes))  # train 56, shown as 0056
    return prefix + text + suffix


def _select_section(value: float, sections: list[list[str]]) -> list[str]:
    """The first section whose condition, such as [>=10000], holds or is absent."""
    for tokens in sections:
        condition = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
        if condition is None or _COMPARISONS[condition[1]](value, float(condition[2])):
            return tokens
    return []


def _get_scale_exponent(tokens: list[str], digit_indexes: list[int]) -> int:
    """Each comma after the digits divides by 1,000, and a literal point moves the decimal point.

    For example, `0\\.0,"万元"` shows 6000000 as 600.0万元.
    """
    first, last = digit_indexes[0], digit_indexes[-1]
    comma_count = len(list(takewhile(",".__eq__, tokens[last + 1 :])))
    points = [index for index in range(first, last) if _get_literal(tokens[index]) == "."]
    decimal_count = sum(index > points[0] for index in digit_indexes) if len(points) == 1 else 0
    return 3 * comma_count + decimal_count


def _is_time_code(code: str) -> bool:
    return re.fullmatch(r"[ydhms]|\[(?:h+|m+|s+)\]", code) is not None


def _get_literal(token: str) -> str:
    if token[0] in '"\\!':
        return token.strip('"') if token[0] == '"' else token[1:]
    return "" if token[0] in "[_*.," or token.lower() in _DIGIT_TOKENS else token


def _interleave_digits(digits: str, tokens: list[str], digit_indexes: list[int]) -> str:
    parts = list(map(_get_literal, tokens))
    for index in reversed(digit_indexes):
        count = len(digits) if index == digit_indexes[0] else 1
        parts[index], digits = digits[-count:] or "0" * (tokens[index] == "0"), digits[:-count]
    return "".join(parts)


def _format_time(serial: float, codes: list[str], is_1904: bool) -> str:
    seconds = round(serial * _SECONDS_PER_DAY)
    has_date = "y" in codes or "d" in codes or not {"h", "s"} & {code.strip("[]")[:1] for code in codes}
    is_duration = any(code[0] == "[" and _is_time_code(code) for code in codes)
    if is_duration or (not has_date and serial < 366):
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}" + (
            f":{seconds % 60:02}" if seconds % 60 else ""
        )
    moment = convert_serial(serial, is_1904=is_1904)
    return moment.isoformat(" ", "seconds" if moment.second else "minutes").removesuffix(" 00:00")


def convert_serial(serial: float, *, is_1904: bool) -> datetime:
    epoch = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30)
    return epoch + timedelta(seconds=round(serial * _SECONDS_PER_DAY))
