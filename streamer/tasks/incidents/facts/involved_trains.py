"""The trains in the accident, and the train that a figure belongs to."""

import re
from bisect import bisect_right
from itertools import pairwise
from string import ascii_uppercase, digits
from typing import NamedTuple

from streamer.tasks.incidents.reading.mentions import Certainty, Mention, TaggedReport
from streamer.tasks.incidents.reading.roles import Role
from streamer.tasks.incidents.reading.trains import (
    FREIGHT,
    PASSENGER,
    SPOKEN_DIGITS,
    classify_train_number,
    parse_train_number,
)

_CLASS_ROLES = {Role.PASSENGER_TRAIN: PASSENGER, Role.FREIGHT_TRAIN: FREIGHT}
_MAX_NUMBER_LENGTH = 8
_VEHICLE_WORD = re.compile(r"([客货])车[^,。;客货撞]*$")


class TrainMention(NamedTuple):
    start: int
    end: int
    train_class: str | None
    number: str | None


class InvolvedTrains:
    def __init__(self, report: TaggedReport) -> None:
        mentions = [
            TrainMention(mention.start, mention.end, train_class, None)
            for role, train_class in _CLASS_ROLES.items()
            for mention in report.get_mentions(role, Certainty.LIKELY)
            if report.text[mention.start : mention.end].strip("次列火车")  # these name no class
        ]
        mentions += filter(
            None,
            (
                _read_number(report.text, each)
                for each in report.get_mentions(Role.TRAIN_NUMBER, Certainty.LIKELY)
            ),
        )
        mentions.sort(key=lambda mention: mention.start)
        overridden = {_find_overridden(report.text, *pair) for pair in pairwise(mentions)}
        self.classified = [each for each in mentions if each.train_class and each not in overridden]
        self._text = report.text
        self._numbered = [mention for mention in mentions if mention.number]
        self.classes = {mention.train_class for mention in self.classified}
        self.numbers = list(dict.fromkeys(str(mention.number) for mention in self._numbered))

    def get_class_at(self, offset: int) -> str | None:
        """The class of the vehicles named at `offset`, else of the preceding train, else of the first."""
        if len(self.classes) > 1 and (word := _VEHICLE_WORD.search(self._text, max(0, offset - 8), offset)):
            return PASSENGER if word[1] == "客" else FREIGHT
        return _find_preceding(self.classified, offset).train_class if self.classified else None

    def get_number_at(self, offset: int) -> str | None:
        return _find_preceding(self._numbered, offset).number if self._numbered else None


def _find_overridden(text: str, number: TrainMention, words: TrainMention) -> TrainMention | None:
    """Numbering has changed over the years, so 客 or 货 after a number overrides it: 2208次货物列车."""
    is_conflict = number.train_class not in (None, words.train_class) and words.start - number.end <= 1
    if not (is_conflict and number.number) or words.number:
        return None
    return (
        number
        if ("客" if words.train_class == PASSENGER else "货") in text[words.start : words.end]
        else words
    )


def _find_preceding(mentions: list[TrainMention], offset: int) -> TrainMention:
    return mentions[max(0, bisect_right(mentions, offset, key=lambda mention: mention.start) - 1)]


def _read_number(text: str, mention: Mention) -> TrainMention | None:
    """Extends the mention over adjacent letters and digits, since a partial number is a wrong number."""
    start, end = mention.start, mention.end
    alphabet = SPOKEN_DIGITS if text[start] in SPOKEN_DIGITS else ascii_uppercase + digits + "+"
    while start > max(0, mention.start - _MAX_NUMBER_LENGTH) and text[start - 1] in alphabet:
        start -= 1
    while end < min(len(text), mention.end + _MAX_NUMBER_LENGTH) and text[end] in alphabet:
        end += 1
    number = parse_train_number(text[start:end])
    return TrainMention(start, end, classify_train_number(number), number) if number else None
