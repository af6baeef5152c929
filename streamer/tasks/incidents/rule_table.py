"""Loads the user-replaceable accident rule table, and matches facts against it."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from streamer.errors import SetupError
from streamer.tasks.content_hash import hash_content
from streamer.tasks.incidents.facts.findings import MEASURES, SETTINGS, FactValues
from streamer.tasks.incidents.rule_schema import Adjustment, RuleEntry, convert_table, parse_rule_file
from streamer.tasks.incidents.schema import GRADES

DEFAULT_RULES = Path(__file__).parent / "rules.toml"
_DEFAULTS: FactValues = {
    **dict.fromkeys(MEASURES, 0),
    **{name: values[0] for name, values in SETTINGS.items()},
}


@dataclass(frozen=True)
class GradingRule:
    grade: str
    item: str | None
    text: str
    events: frozenset[str]  # one must match; empty matches every event
    when: tuple[FactValues, ...]  # alternative conditions; one must be fully satisfied
    confirmed: bool


class RuleTable:
    def __init__(self, path: Path = DEFAULT_RULES) -> None:
        try:
            content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            rule_file = parse_rule_file(content)
            groups = rule_file.parse_groups()
            rules = [_parse_rule(number, table, groups) for number, table in enumerate(rule_file.rules, 1)]
        except (OSError, ValueError) as error:
            raise SetupError(f"The rule table {path} cannot be used: {error}") from error
        self.path = path
        self.version = rule_file.version
        self.adjustments = rule_file.adjustments
        self.busy_trunks = rule_file.busy_trunks
        self.passenger_dedicated = rule_file.passenger_dedicated
        self.content_hash = hash_content(content)
        self.rules = sorted(rules, key=lambda rule: -GRADES.index(rule.grade))
        self.events = frozenset(event for rule in rules for event in rule.events)
        self._get_candidates = lru_cache(4096)(self._find_candidates)

    def adjust_values(self, values: FactValues, *, only_confirmed: bool = False) -> FactValues:
        for adjustment in self.adjustments:
            if adjustment.when.items() <= values.items() and (adjustment.confirmed or not only_confirmed):
                values = {**values, **adjustment.assign}
                for name in adjustment.subtract.keys() & values.keys():
                    values[name] = max(0, float(values[name]) - adjustment.subtract[name])
        return values

    def find_unconfirmed_adjustments(self, values: FactValues) -> list[Adjustment]:
        return [
            each for each in self.adjustments if not each.confirmed and each.when.items() <= values.items()
        ]

    def match_rules(
        self, events: frozenset[str], values: FactValues
    ) -> Iterator[tuple[GradingRule, FactValues]]:
        """Yields the matching rules, highest grade first, each with its satisfied condition."""
        actual: dict[str, Any] = _DEFAULTS | values
        for rule, conditions in self._get_candidates(events, frozenset(values)):
            for condition in conditions:
                for name, threshold in condition.items():
                    if actual[name] != threshold if name in SETTINGS else actual[name] < threshold:
                        break
                else:
                    yield rule, condition
                    break

    def _find_candidates(
        self, events: frozenset[str], value_names: frozenset[str]
    ) -> list[tuple[GradingRule, list[FactValues]]]:
        """Thresholds are positive, so a condition on a measure outside `value_names` cannot match."""
        available_names = value_names.union(SETTINGS)
        return [
            (rule, conditions)
            for rule in self.rules
            if not rule.events or rule.events & events
            if (conditions := [condition for condition in rule.when if condition.keys() <= available_names])
        ]


def _parse_rule(number: int, table: object, groups: Mapping[str, list[str]]) -> GradingRule:
    try:
        entry = convert_table(table, RuleEntry)
        conditions = entry.parse_conditions()
        events = frozenset(event for name in entry.events for event in groups.get(name, [name]))
        if not events and not all(conditions):
            raise ValueError("it needs `events`, or a `when` that is not empty")
    except ValueError as error:
        raise ValueError(f"rule {number}: {error}") from error
    return GradingRule(
        entry.grade, entry.item or None, entry.text, events, conditions, entry.confirmed is not False
    )
