"""Converts extracted facts to their form in a record, with offsets into the original text."""

from typing import Literal

from streamer.tasks.incidents.facts.findings import ExtractedFact
from streamer.tasks.incidents.reading.mentions import Mention
from streamer.tasks.incidents.reading.report import NormalizedReport
from streamer.tasks.incidents.reading.roles import MEASURE_ROLES, Relation, Role
from streamer.tasks.incidents.schema import Fact, FactMention

_RELATION_NAMES: dict[Relation, Literal["part", "addition"]] = {
    Relation.PART: "part",
    Relation.ADDITION: "addition",
}
_COUNTED_ROLES = frozenset(MEASURE_ROLES) - {Role.DERAILED_POSITION}


def build_fact_record(fact: ExtractedFact, report: NormalizedReport) -> Fact:
    start, end = report.get_original_span(fact.start, fact.end)
    value = fact.value if isinstance(fact.value, str) else int(fact.value)
    record: Fact = {
        "name": fact.name,
        "value": value,
        "span": [start, end],
        "text": report.original[start:end],
    }
    if fact.mentions:
        record["relation"] = "addition" if fact.is_addition else "total"
        if len(fact.mentions) > 1 or fact.mentions[0].role not in _COUNTED_ROLES:
            record["mentions"] = [_build_mention_record(mention, report) for mention in fact.mentions]
    return record


def _build_mention_record(mention: Mention, report: NormalizedReport) -> FactMention:
    is_counted = mention.role in _COUNTED_ROLES
    record: FactMention = {
        "role": mention.role.name.lower(),
        "relation": _RELATION_NAMES.get(mention.relations[1], "total") if is_counted else "total",
        "span": list(report.get_original_span(mention.start, mention.end)),
    }
    if is_counted:
        record["value"] = int(mention.quantity.value)
    return record
