"""Adds up the mentions of one measure."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from streamer.tasks.incidents.reading.mentions import Certainty, Mention
from streamer.tasks.incidents.reading.roles import Relation


class Total(NamedTuple):
    low: float  # if each doubtful mention is harmless
    value: float
    high: float  # if each doubtful mention counts; infinite if a figure is said to be unknown
    mentions: Sequence[Mention]  # those that `value` counts
    start: int
    end: int

    @property
    def is_addition(self) -> bool:
        """Whether it adds to a figure from an earlier report."""
        return bool(self.mentions) and all(each.relations[1] is Relation.ADDITION for each in self.mentions)


def add_mentions(mentions: Sequence[Mention]) -> Total:
    """`mentions` is in text order, and not empty."""
    counted = [
        each
        for each in mentions
        if each.certainty >= Certainty.LIKELY and each.relations[1] is not Relation.UNCONFIRMED
    ]
    low = _add_figures(
        (each.quantity.value, each.relations[0])
        for each in counted
        if each.certainty is Certainty.SURE and each.relations[0] is not Relation.UNCONFIRMED
    )
    value = _add_figures((each.quantity.value, each.relations[1]) for each in counted)
    high = _add_figures(((each.quantity.high, each.relations[2]) for each in mentions), is_upper_bound=True)
    if len(mentions) == 1 and mentions[0].relations[1] is Relation.PART:  # the other parts are not given
        high *= 2
    spanned = counted or mentions
    return Total(min(low, value), value, max(high, value), counted, spanned[0].start, spanned[-1].end)


def _add_figures(figures: Iterable[tuple[float, Relation]], *, is_upper_bound: bool = False) -> float:
    """Repeated totals count once, parts add up, and an addition raises the latest total."""
    highest = running = largest_total = part_sum = 0.0
    for value, relation in figures:
        if relation is Relation.ADDITION:
            running += value
        elif relation is Relation.PART:
            part_sum += value
            running = max(running, part_sum)
        elif is_upper_bound and 0 < value < running:  # a corrected total is out of scope, so this may be more
            running += value
        else:
            running, largest_total = value, max(largest_total, value)
        highest = max(highest, running)
    # Parts that exceed their total are not its parts.
    if is_upper_bound and 0 < largest_total < part_sum:
        return max(highest, largest_total + part_sum)
    return highest
