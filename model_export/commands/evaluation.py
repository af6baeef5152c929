"""Scores a parser against labelled commands."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from model_export.evaluation.rouge import compute_bigram_recall
from model_export.evaluation.runner import needs_review, run_task
from streamer.tasks.commands.labels import LabelledCommand
from streamer.tasks.commands.schema import PASSENGER_KINDS, ActionFields
from streamer.tasks.commands.task import CommandTask
from streamer.tasks.protocol import TaskResult

# Omitting one of these fields makes an action incorrect. An omitted station or stock is tolerated.
_CRITICAL_FIELDS = ("direction", "km_from_m", "km_to_m", "speed_kmh", "revokes")
DETAIL_FIELDS = ("from", "to", "stock", "units", "previous_stock", *_CRITICAL_FIELDS)
# These must agree, present or absent, in each train-running or modal action.
_SCOPE_FIELDS = (
    *(*_CRITICAL_FIELDS, "of", "dates", "tracks", "switches", "train_class", "nth_train"),
    *("start_time", "end_time", "start_train", "ends", "daily"),
)
_OPPOSITE_KINDS = {
    "resume": "suspend",
    "reopen": "block",
    "lift_speed_limit": "speed_limit",
    "power_on": "power_off",
}
_OPPOSITE_KINDS |= {opposite: kind for kind, opposite in _OPPOSITE_KINDS.items()}

ActionFact = tuple[str, str, str, str]  # field, kind, train, value


@dataclass(frozen=True)
class EvaluatedCommand:
    command: LabelledCommand
    result: TaskResult

    @property
    def facts(self) -> tuple[set[ActionFact], set[ActionFact]]:
        return _extract_facts(self.command.actions), _extract_facts(self.result.fields["actions"])

    @property
    def exact(self) -> bool:
        if self.command.is_unsupported:
            return needs_review(self.result)
        if _extract_scopes(self.command.actions) != _extract_scopes(self.result.fields["actions"]):
            return False
        expected, actual = self.facts
        labelled = {fact[:3] for fact in expected}
        missing = any(fact[0] == "order" or fact[0] in _CRITICAL_FIELDS for fact in expected - actual)
        return not missing and not any(
            fact[0] == "order" or fact[:3] in labelled for fact in actual - expected
        )

    @property
    def is_reversed(self) -> bool:
        """True if an accepted result orders what the label forbids, withdraws, conditions or omits."""
        expected = self.command.actions
        if needs_review(self.result) or self.command.is_unsupported:
            return False
        kinds = {action["kind"] for action in expected}
        barred = {action.get("of") for action in expected} | set(map(_OPPOSITE_KINDS.get, kinds))
        barred -= {*kinds, "other"}
        return any(not expected or action["kind"] in barred for action in self.result.fields["actions"])


def evaluate_commands(task: CommandTask, commands: Sequence[LabelledCommand]) -> list[EvaluatedCommand]:
    return list(
        map(
            EvaluatedCommand,
            commands,
            run_task(task, [command.request for command in commands]),
            strict=False,
        )
    )


def compute_metrics(rows: Sequence[EvaluatedCommand]) -> dict[str, Any]:
    facts = [row.facts for row in rows if not row.command.is_unsupported]
    accepted = [row.exact for row in rows if not needs_review(row.result)]
    sequences = (
        (_flatten_actions(row.command.actions), _flatten_actions(row.result.fields["actions"]))
        for row in rows
    )
    return {
        "rows": len(rows),
        "order_f1": _compute_f1(facts, ("order",)),
        "detail_f1": _compute_f1(facts, DETAIL_FIELDS),
        "exact": _compute_ratio(sum(row.exact for row in rows), len(rows)),
        "rouge_2": round(100 * compute_bigram_recall(sequences), 2),
        "accepted": _compute_ratio(len(accepted), len(rows)),
        "silent": _compute_ratio(accepted.count(False), len(accepted)),
        "reversed": sum(row.is_reversed for row in rows),
        "field_f1": {field: _compute_f1(facts, (field,)) for field in ("kind", "trains", *DETAIL_FIELDS)},
    }


def _extract_facts(actions: Sequence[ActionFields]) -> set[ActionFact]:
    """One fact per train, so that how trains are grouped into actions makes no difference."""
    facts: set[ActionFact] = set()
    days: dict[tuple[str, str], set[str]] = defaultdict(set)
    for action in actions:
        kind = action["kind"]
        facts.add(("kind", kind, "", ""))
        facts.update(("trains", "", train, "") for train in action.get("trains", ()))
        for train in action.get("trains", [""]):
            days[kind, train].update(action.get("dates", ()))
            facts.update(
                (field, kind, train, value)
                for field in DETAIL_FIELDS
                for value in _get_field_values(action, field)
            )
    return facts | {("order", kind, train, ",".join(sorted(dates))) for (kind, train), dates in days.items()}


def _extract_scopes(actions: Sequence[ActionFields]) -> set[tuple[object, ...]]:
    return {
        (
            *(action["kind"], train, "excepted" in action),
            *(frozenset(_get_field_values(action, field)) for field in _SCOPE_FIELDS),
        )
        for action in actions
        if action["kind"] not in PASSENGER_KINDS
        for train in action.get("trains", [""])
    }


def _get_field_values(action: ActionFields, field: str) -> list[str]:
    value = action.get(field, [])
    return value if isinstance(value, list) else [str(value)]


def _flatten_actions(actions: Sequence[ActionFields]) -> list[str]:
    return [
        word
        for action in actions
        for field in ("kind", "trains", "dates", *DETAIL_FIELDS)
        for word in _get_field_values(action, field)
    ]


def _compute_f1(facts: list[tuple[set[ActionFact], set[ActionFact]]], fields: Sequence[str]) -> float | None:
    shared = sum(fact[0] in fields for expected, actual in facts for fact in expected & actual)
    return _compute_ratio(
        2 * shared, sum(fact[0] in fields for pair in facts for side in pair for fact in side)
    )


def _compute_ratio(numerator: int, denominator: int) -> float | None:
    return round(numerator / denominator, 4) if denominator else None
