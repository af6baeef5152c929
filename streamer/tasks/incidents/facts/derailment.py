"""How many vehicles derailed, by class of train."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.incidents.facts.findings import ReportFindings
from streamer.tasks.incidents.facts.involved_trains import InvolvedTrains
from streamer.tasks.incidents.facts.totals import Total, add_mentions
from streamer.tasks.incidents.reading.mentions import Certainty, Mention, TaggedReport
from streamer.tasks.incidents.reading.roles import Role
from streamer.tasks.incidents.reading.trains import FREIGHT, PASSENGER

_MAX_POSITION = 250  # above the longest heavy-haul train
_CONJUNCTIONS = tuple("和及与、")
_MAX_LIST_GAP = 5  # characters between 机车 and a count that excludes it: 机车及后面3辆


def read_derailment(report: TaggedReport, trains: InvolvedTrains, findings: ReportFindings) -> None:
    by_class: dict[str | None, tuple[list[Mention], list[Mention]]] = defaultdict(lambda: ([], []))
    for index, role in enumerate((Role.DERAILED, Role.DERAILED_POSITION)):
        for mention in report.get_mentions(role):
            by_class[trains.get_class_at(mention.start)][index].append(mention)
    totals = {train: _count_vehicles(report.text, *mentions, trains) for train, mentions in by_class.items()}
    for train, total in totals.items():
        findings.add_train_total("derailed", train, total, ReviewCode.FIGURE_UNCERTAIN)
    if len(trains.classes) > 1 and len(totals) == 1:
        ((train, total),) = totals.items()
        reason = ReviewReason(ReviewCode.TRAIN_CLASS_UNKNOWN, "it is not clear which train derailed")
        if train == FREIGHT:
            findings.add_uncertainty(reason, passenger_derailed=total.high)
        elif train == PASSENGER:
            findings.add_lower_alternative(reason, passenger_derailed=0, freight_derailed=total.value)


def _count_vehicles(
    text: str, counts: Sequence[Mention], positions: Sequence[Mention], trains: InvolvedTrains
) -> Total:
    """Counts and positions describe the same vehicles, so the larger number holds."""
    counted = add_mentions(counts) if counts else Total(0, 0, 0, (), positions[0].start, positions[0].end)
    if not positions:
        return counted
    count_starts = {mention.start for mention in counts}
    bounds = []
    for minimum, count in zip(
        (Certainty.SURE, Certainty.LIKELY, Certainty.POSSIBLE), counted[:3], strict=True
    ):
        selected = [mention for mention in positions if mention.certainty >= minimum]
        has_extra_locomotive = any(
            not mention.match
            and count_starts.intersection(range(mention.end, mention.end + _MAX_LIST_GAP + 1))
            for mention in selected
        )
        bounds.append(max(count + has_extra_locomotive, _count_positions(text, selected, trains)))
    if not counts and not positions[-1].match and text.startswith(_CONJUNCTIONS, positions[-1].end):
        bounds[2] += 1  # the list continues with a vehicle that the tagger did not mark
    mentions = sorted(
        [*counted.mentions, *(mention for mention in positions if mention.certainty >= Certainty.LIKELY)],
        key=lambda mention: mention.start,
    )
    spanned = mentions or positions
    return Total(bounds[0], bounds[1], bounds[2], mentions, spanned[0].start, spanned[-1].end)


def _count_positions(text: str, mentions: Iterable[Mention], trains: InvolvedTrains) -> int:
    """A position that is named twice counts once in each train."""
    positions: set[tuple[str | None, int | str]] = set()
    for mention in mentions:
        number = trains.get_number_at(mention.start)
        if mention.match:
            first, last = mention.quantity
            last = last if last <= _MAX_POSITION else first
            positions.update((number, position) for position in range(int(first), int(last) + 1))
        else:
            name = text[mention.start : mention.end]
            positions.add((number, "机车" if "机" in name or "头" in name else name))
    return len(positions)
