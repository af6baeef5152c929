"""Parses numerals: 12, 1,200, 十二, 壹佰贰拾, 1.2亿, 一亿二千万, 两万五."""

import re

_DIGITS = {
    **{character: value for value, character in enumerate("零一二三四五六七八九")},
    **{character: value for value, character in enumerate("〇壹贰叁肆伍陆柒捌玖")},
    **{"两": 2, "俩": 2, "仨": 3},
}
_SMALL_UNITS = {"十": 10, "拾": 10, "百": 100, "佰": 100, "千": 1000, "仟": 1000}
_LARGE_UNITS = {"万": 10**4, "亿": 10**8}

_ARABIC = r"(?:[0-9]{1,3}(?:,[0-9]{3}(?![0-9])){1,4}|[0-9]{1,12})(?:\.[0-9]{1,6})?"
CHINESE_DIGITS = "".join(_DIGITS)
_DIGIT = f"[{CHINESE_DIGITS}]"
_CHINESE = f"[{CHINESE_DIGITS}十拾][{''.join([*_DIGITS, *_SMALL_UNITS])}]{{0,8}}"
_START = f"(?<![0-9{''.join([*_DIGITS, *_SMALL_UNITS]).replace('零', '')}])(?<![0-9]\\.)"

# Subpatterns without capturing groups.
COUNT = f"{_START}(?:[0-9]{{1,4}}(?![0-9])|{_CHINESE})"
NUMBER = f"(?:{_ARABIC}|{_CHINESE}(?:点{_DIGIT}{{1,4}})?)"
DECIMAL = _START + NUMBER
AMOUNT = f"{DECIMAL}(?:[余多]?[十百千]?[万亿]零?{NUMBER}?[百千]?){{0,2}}"

_TOKEN = re.compile(f"{_ARABIC}|{_DIGIT}+(?:点{_DIGIT}+)?|.")
_TO_ARABIC = str.maketrans({"点": ".", ",": "", **{key: str(value) for key, value in _DIGITS.items()}})


def parse_numeral(numeral: str) -> float:
    """Returns the value of `numeral`, which must match one of this module's patterns."""
    if numeral.isascii() and numeral.isdigit():
        return float(numeral)
    total = group = digits = 0.0
    unit = 1  # the last unit, which implies the unit of a trailing digit: 两万五 is 25,000
    tokens = _TOKEN.findall(numeral.replace("余", "").replace("多", ""))
    for token in tokens:
        if token in _SMALL_UNITS:
            unit = _SMALL_UNITS[token]
            group, digits = group + (digits or 1) * unit, 0
        elif token in _LARGE_UNITS:
            unit = _LARGE_UNITS[token]
            total, group, digits = total + (group + digits) * unit, 0, 0
        elif token == "点":
            return total + group + digits + parse_numeral("零" + numeral[numeral.index("点") :])
        else:
            digits = float(token.translate(_TO_ARABIC))
    if unit >= 100 and len(tokens[-1]) == 1:
        digits *= unit // 10
    return round(total + group + digits, 4)
