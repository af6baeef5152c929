"""Parses train numbers, including slash forms (G290/87) and chains (G1-G2)."""

import re

from streamer.schema.review_reasons import ReviewCode, ReviewReason

_PREFIX = r"(?:0{1,2}|F)?(?:DJ|[GCDZTKLYSJ])"
_SLASHES = r"(?:/(?:0?[A-Z]{1,2})?\d{1,5}(?!\d|:\d\d(?![\d年月]))){0,8}"
# D1线 is a track, K23线路所 a junction and C2模式 a signalling level.
_NO_SUFFIX = r"(?![A-Z\d#+]|\.\d(?!\d*[年月次])|线|道|号|型|模式|级|处)"
_NO_UNIT = r"(?![年月日吨米人名张元辆席件个座万时分秒TM%\]]|:\d|公里|千|定员)"
_LETTERED = rf"{_PREFIX}\d{{1,5}}{_SLASHES}{_NO_SUFFIX}"
_BARE_DIGITS = r"(?:05[5-8]\d{3}|\d{4,5}|00\d(?=/))"  # a train even without 次
_DIGITS = rf"F?(?:0?\d{{3,5}}{_SLASHES}(?=次)|{_BARE_DIGITS}{_SLASHES}{_NO_SUFFIX}{_NO_UNIT})"
_TRAIN = rf"(?:{_LETTERED}|{_DIGITS})"
# A parenthesis applies only to the preceding train, so that train is excluded from the chain.
TRAINS_PATTERN = rf"(?<![A-Z\d+]){_TRAIN}(?:次?(?:-{{1,2}}|[、→]){_TRAIN}(?![/\d]|次?\()){{0,200}}"

_SLASH_GROUP = re.compile(r"[A-Z\d/]+")
_PREFIX_AND_DIGITS = re.compile(r"(0*F?[A-Z]+|)(\d+)")
_VALID_TRAIN = re.compile(r"(?:0{0,2}F?[A-Z]+[1-9]\d{0,4}|F?\d{3,6})")
# A train that changes direction is renumbered to a nearby number.
_MAX_NUMBER_DIFFERENCE = 50


def expand_trains(text: str) -> list[str]:
    """`G290/87-0G288` is G290, G287 and 0G288."""
    return parse_trains(text)[0]


def parse_trains(text: str) -> tuple[list[str], list[ReviewReason]]:
    """Returns the distinct train numbers in `text`, and a review reason for each invalid group."""
    trains, review_reasons = [], []
    for group in _SLASH_GROUP.findall(text):
        group_trains, numbers = _expand_group(group)
        trains += group_trains
        if not all(map(_VALID_TRAIN.fullmatch, group_trains)):
            review_reasons.append(ReviewReason(ReviewCode.IMPOSSIBLE_TRAIN, f"{group} is not a train number"))
        elif len(group_trains) > 1 and max(numbers) - min(numbers) > _MAX_NUMBER_DIFFERENCE:
            detail = f"the numbers in {group} are far apart"
            review_reasons.append(ReviewReason(ReviewCode.IMPOSSIBLE_TRAIN, detail))
    return list(dict.fromkeys(trains)), review_reasons


def _expand_group(group: str) -> tuple[list[str], list[int]]:
    trains, numbers = [], []
    prefix = digits = ""
    for part in group.split("/"):
        if match := _PREFIX_AND_DIGITS.fullmatch(part):
            new_prefix, new_digits = match.groups()
            if new_prefix:
                prefix, digits = new_prefix, new_digits
            else:
                digits = digits[: -len(new_digits)] + new_digits
            trains.append(prefix + digits)
            numbers.append(int(digits))
    return trains, numbers
