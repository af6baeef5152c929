"""Converts a row's corrected `facts`, in the form that records have, to labels for the tagger."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import msgspec

from streamer.tasks.incidents.reading.lexer import find_quantities
from streamer.tasks.incidents.reading.report import NormalizedReport
from streamer.tasks.incidents.reading.roles import MEASURE_ROLES, UNSTATED_COUNT, Relation, Role
from streamer.tasks.incidents.reading.values import parse_quantity

FACT_ROLES = {role.name.lower(): role for role in MEASURE_ROLES if role is not Role.DERAILED_POSITION} | {
    "passenger_derailed": Role.DERAILED,
    "freight_derailed": Role.DERAILED,
    "passenger_delay_minutes": Role.DELAY_MINUTES,
    "freight_delay_minutes": Role.DELAY_MINUTES,
    "both_tracks_minutes": Role.INTERRUPTION_MINUTES,
}
_MENTION_ROLES = {role.name.lower(): role for role in Role}


@dataclass(frozen=True)
class LabelledMention:
    span: tuple[int, int]  # in the original text
    role: Role
    relation: Relation
    count: int | None  # for words that stand for a count and have no number


class _Figure(msgspec.Struct, kw_only=True):
    value: float | str | None = None
    span: tuple[int, int] | None = None
    text: str | None = None  # serves instead of `span` if it occurs once
    relation: Literal["total", "part", "addition"] = "total"


class _MentionEntry(_Figure):
    role: str


class _FactEntry(_Figure):
    name: str
    mentions: list[_MentionEntry] = []


def parse_fact_labels(text: str, facts: object) -> list[LabelledMention]:
    """`facts` is a list or its JSON text, with all of the report's figures. Raises ValueError otherwise."""
    try:
        entries = (
            msgspec.json.decode(facts, type=list[_FactEntry])
            if isinstance(facts, str)
            else msgspec.convert(facts, list[_FactEntry])
        )
    except msgspec.MsgspecError as error:
        raise ValueError(
            f"`facts` must be a list of objects with `name`, `value` and `span`: {error}"
        ) from error
    report = NormalizedReport(text)
    return [mention for entry in entries for mention in _convert_fact(report, entry)]


def _convert_fact(report: NormalizedReport, fact: _FactEntry) -> Iterator[LabelledMention]:
    if isinstance(fact.value, str):  # a setting, which the rule table or a train number decides
        return
    if fact.name not in FACT_ROLES:
        raise ValueError(f"the fact `{fact.name}` must be one of {', '.join(FACT_ROLES)}")
    if not fact.mentions:
        yield _locate_figure(report, fact, FACT_ROLES[fact.name])
    for mention in fact.mentions:
        if mention.role not in _MENTION_ROLES:
            raise ValueError(f"the role `{mention.role}` must be one of {', '.join(_MENTION_ROLES)}")
        role = _MENTION_ROLES[mention.role]
        if mention.value is None:
            yield LabelledMention(_get_span(report.original, mention), role, Relation.TOTAL, None)
        else:
            yield _locate_figure(report, mention, role)


def _locate_figure(report: NormalizedReport, figure: _Figure, role: Role) -> LabelledMention:
    """Narrows the span to the quantity that has the figure's value. A small count may have no number."""
    start, end = _get_span(report.original, figure)
    relation = Relation[figure.relation.upper()]
    quantities = [
        each for each in find_quantities(report.text) if start <= report.offsets[each.start()] < end
    ]
    for quantity in quantities:
        if (parsed := parse_quantity(report.text, quantity, role)) and int(parsed.value) == figure.value:
            return LabelledMention(report.get_original_span(*quantity.span()), role, relation, None)
    if figure.value in range(UNSTATED_COUNT) and not re.search(r"\d", report.original[start:end]):
        return LabelledMention((start, end), role, relation, int(figure.value or 0))
    raise ValueError(
        f"the span [{start}, {end}] has no figure that gives {role.name.lower()}={figure.value}. "
        "List the figures that make up a sum in the fact's `mentions`"
    )


def _get_span(text: str, figure: _Figure) -> tuple[int, int]:
    if figure.span and 0 <= figure.span[0] < figure.span[1] <= len(text):
        return figure.span
    if not figure.span and figure.text and text.count(figure.text) == 1:
        return (start := text.index(figure.text)), start + len(figure.text)
    raise ValueError(f"each figure needs a `span` within 0 to {len(text)}, or a `text` that occurs once")
