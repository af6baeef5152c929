"""Train numbers, and the class of train that a number implies."""

import re

PASSENGER, FREIGHT = "passenger", "freight"

# Digits alone are a train only with 次 or a word for a train after them.
TRAIN_NUMBER = re.compile(
    r"(?<![A-Z0-9.+])(?:(?:0?DJ|0?[GCDZTKLYSXJF])[0-9]{1,5}(?![0-9+.]|KM|公里|处|类|[型级]|[至~-]K)"
    r"(?:/[0-9]{1,4})?次?|[0-9]{4,5}(?:/[0-9]{1,4})?(?:次|(?=[货客旅]|列车)))"
)
SPOKEN_DIGITS = "洞零幺一两二三四五六拐七八九勾"
_TO_DIGITS = str.maketrans(SPOKEN_DIGITS, "001122345677899", " 次;,。:、()")
_WHOLE_NUMBER = re.compile(r"(?:0?DJ|0?[GCDZTKLYSXJF])[0-9]{1,5}|[0-9]{3,5}")


def parse_train_number(written: str) -> str | None:
    """Returns the number in digits, so 拐洞两 is 702. None if `written` is no train number."""
    match = _WHOLE_NUMBER.fullmatch(written.translate(_TO_DIGITS).partition("/")[0])
    return match and match[0]


def classify_train_number(written: str) -> str | None:
    """None for empty stock and inspection trains, whose number does not determine the class."""
    if written[0] in "GCDZTKLYS" and not written.startswith("DJ"):
        return PASSENGER
    if written[0] == "X":
        return FREIGHT
    if written[0] in "123456789":
        return FREIGHT if written[:5].isdigit() and len(written) > 4 else PASSENGER
    return None
