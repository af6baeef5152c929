"""Determines which tokens fill each field of each action.

A plan depends only on the model input and the prediction, so commands with the same model input share it.
"""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from typing import Literal

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.commands.preprocessing.delexicalization import get_symbol_type
from streamer.tasks.commands.records import structure_checks
from streamer.tasks.commands.records.clauses import ActionLocation, InputClause, split_clauses
from streamer.tasks.commands.records.grammar import (
    ACCOUNTED_TYPES,
    BACKGROUND,
    FLAGS,
    MARK,
    UNSUPPORTED,
    Clause,
    parse_clauses,
)
from streamer.tasks.commands.records.wording import KnownWording, TokenRange
from streamer.tasks.commands.schema import PASSENGER_KINDS

type TextKey = Literal[
    "from",
    "to",
    "previous_stock",
    "start_time",
    "end_time",
    "start_train",
    "revokes",
    "revokes_issuer",
    "revokes_item",
]
type IntegerKey = Literal["km_from_m", "km_to_m", "speed_kmh", "nth_train"]
type DateKey = Literal["dates", "revokes_date"]
type ListKey = Literal["tracks", "switches"]
type ActionKey = TextKey | IntegerKey | DateKey | ListKey | Literal["trains", "stock", "direction"]

_ALL = slice(None)
NAME_KEYS: dict[str, TextKey] = {"from": "from", "to": "to", "issuer": "revokes_issuer"}  # by clause field
LIST_KEYS: dict[str, ListKey] = {"track": "tracks", "switch": "switches"}
# Each entry is an action key, the clause field, and the slice of that field's symbols.
SINGLE_VALUE_FIELDS: tuple[tuple[ActionKey, str, slice], ...] = (
    ("previous_stock", "previous", _ALL),
    ("direction", "direction", _ALL),
    ("km_from_m", "post", slice(1)),
    ("km_to_m", "post", slice(1, None)),
    ("nth_train", "nth", _ALL),
    ("speed_kmh", "speed", _ALL),
    ("start_train", "start_train", _ALL),
    ("start_time", "start", _ALL),
    ("end_time", "end", _ALL),
    ("revokes", "number", _ALL),
    ("revokes_item", "item", _ALL),
)
DATE_MODIFIERS = ("through", "duration", "without")  # the clause fields that extend or reduce the dates
_LISTING_SYMBOLS = frozenset(("<timetable>", "<route>", "<consist>", "<capacity>"))
_NON_TRAIN_TYPES = ("code", "n", "post", "stock", "date")
_FORMAT_1_ACCOUNTED_TYPES = ("train", "date", "post", "speed")
_FILLER_CLAUSES = ("准", "准许", "同时", "另")


@dataclass(slots=True)
class PlannedAction:
    kind: str  # for a modal action, the kind that it is about
    modality: str | None
    token_ranges: dict[ActionKey, list[TokenRange]]
    date_modifiers: dict[str, int]  # the token index of each of DATE_MODIFIERS that is present
    flags: tuple[str, ...]
    mark_indices: list[int]
    is_open_ended: bool  # it is a passenger order from a date, with no end

    def list_token_indices(self) -> list[int]:
        ranges = [each for token_ranges in self.token_ranges.values() for each in token_ranges]
        value_indices = [index for first, last in ranges for index in range(first, last + 1)]
        return [*value_indices, *self.date_modifiers.values(), *self.mark_indices]


@dataclass(slots=True)
class ExtractionPlan:
    actions: list[PlannedAction]
    review_reasons: list[ReviewReason]
    suspect_indices: list[int]  # of tokens that may be values or modifiers that no action accounts for
    has_listings: bool
    clauses: list[InputClause]
    harmless_indices: set[int]  # of the marks in the background
    unfamiliar_ranges: list[TokenRange]
    remark_ranges: list[TokenRange]


def build_plan(
    known_symbols: Container[str], wording: KnownWording | None, model_input: str, prediction: str
) -> ExtractionPlan:
    """`prediction` may come from a shared cache, so it is checked against `known_symbols`.

    `wording` is None for a format 1 model.
    """
    input_symbols, output_symbols = model_input.split(" "), prediction.split()
    clauses, well_formed = parse_clauses(output_symbols)
    planner = _ActionPlanner(input_symbols)
    if not (well_formed and all(symbol in known_symbols for symbol in output_symbols)):
        planner.review_reasons.append(ReviewReason(ReviewCode.MALFORMED_ANSWER))
    if any(clause in clauses[:index] for index, clause in enumerate(clauses)):
        planner.review_reasons.append(
            ReviewReason(ReviewCode.MALFORMED_ANSWER, "the model repeated an action")
        )
    if any(clause.kind == UNSUPPORTED for clause in clauses):
        planner.review_reasons.append(ReviewReason(ReviewCode.UNREAD_WORDING))
    actions = [
        planner.plan_action(clause) for clause in clauses if clause.kind not in (BACKGROUND, UNSUPPORTED)
    ]
    locations = [
        ActionLocation(each.kind, bool(each.modality), each.list_token_indices()) for each in actions
    ]
    input_clauses = split_clauses(input_symbols, locations)
    plan = ExtractionPlan(
        actions,
        planner.review_reasons,
        planner.find_suspect_indices(clauses, ACCOUNTED_TYPES if wording else _FORMAT_1_ACCOUNTED_TYPES),
        not _LISTING_SYMBOLS.isdisjoint(input_symbols),
        input_clauses,
        planner.find_harmless_indices(clauses),
        [],
        _find_remark_ranges(input_symbols, input_clauses),
    )
    plan.suspect_indices += _find_lost_numbers(input_symbols, input_clauses, clauses)
    plan.review_reasons += structure_checks.check_secondary_actions(locations)
    plan.review_reasons += structure_checks.check_roster_entries(input_symbols, locations)
    for action, location in zip(actions, locations, strict=True):
        plan.review_reasons += structure_checks.check_trains(input_symbols, location)
        for name in (*action.token_ranges.get("from", ()), *action.token_ranges.get("to", ())):
            plan.review_reasons += structure_checks.check_name_end(input_symbols, name)
        if action.modality in ("prohibit", "cancel"):
            plan.review_reasons += structure_checks.check_modal_subject(
                input_symbols, input_clauses, action.kind, action.mark_indices
            )
    if wording and actions:
        for clause in (each for each in input_clauses if not each.is_cause):
            plan.suspect_indices += wording.find_unsure_marks(clause, plan.harmless_indices)
            if wording.has_unfamiliar_words(clause):
                plan.unfamiliar_ranges.append((clause.indices[0], clause.indices[-1]))
    return plan


def _find_lost_numbers(
    symbols: list[str], input_clauses: list[InputClause], clauses: list[Clause]
) -> list[int]:
    """A command number in a revoking clause must be revoked. Elsewhere it is usually an authority."""
    revoked = {symbol for clause in clauses for symbol in clause.fields.get("number", ())}
    return [
        index
        for clause in input_clauses
        if "revoke" in clause.kinds
        for index in clause.indices
        if get_symbol_type(symbols[index]) == "number" and symbols[index] not in revoked
    ]


def _find_remark_ranges(symbols: list[str], clauses: list[InputClause]) -> list[TokenRange]:
    """A label and its value, such as 担当局：郑州, are one remark."""
    ranges: list[TokenRange] = []
    for clause in clauses:
        first, last = clause.indices[0], clause.indices[-1]
        if clause.is_held:
            continue
        if ranges and ranges[-1][1] == first - 2 and symbols[first - 1] == ":":
            ranges[-1] = ranges[-1][0], last
        elif clause.text not in _FILLER_CLAUSES:
            ranges.append((first, last))
    return ranges


class _ActionPlanner:
    """Plans the actions of one model input, in order."""

    def __init__(self, symbols: list[str]) -> None:
        self.review_reasons: list[ReviewReason] = []
        self._symbols = symbols
        self._mentions: dict[str, list[int]] = defaultdict(list)
        for index, symbol in enumerate(symbols):
            self._mentions[symbol].append(index)
        self._used_indices: set[int] = set()
        self._anchor_index = 0
        self._token_ranges: dict[ActionKey, list[TokenRange]] = {}

    def plan_action(self, clause: Clause) -> PlannedAction:
        self._token_ranges, fields, date_modifiers = {}, clause.fields, {}
        self._move_anchor(clause)
        for symbol in fields.get("train", ()):
            self._select_tokens([symbol], "trains")
        if "date" in fields:
            key: ActionKey = "revokes_date" if clause.kind in ("revoke", "amend") else "dates"
            for symbol in fields["date"]:
                self._select_tokens([symbol], key)
            for name in DATE_MODIFIERS:
                if self._select_single_token(fields.get(name, []), key):
                    date_modifiers[name] = self._token_ranges[key].pop()[0]
        for name, key in NAME_KEYS.items():
            if fields.get(name):
                self._select_tokens(fields[name], key)
        self._select_single_token(fields.get("stock", []), "stock")  # one token, which also gives the units
        for name, list_key in LIST_KEYS.items():
            for symbol in fields.get(name, ()):
                self._select_tokens([symbol], list_key)
        for key, name, symbol_slice in SINGLE_VALUE_FIELDS:
            if name in fields:
                self._select_single_token(fields[name][symbol_slice], key)
        mark_indices = sorted({index for symbol in fields.get(MARK, ()) for index in self._mentions[symbol]})
        is_open_ended = (
            clause.kind in PASSENGER_KINDS
            and not date_modifiers
            and any(self._is_start_date(last) for _, last in self._token_ranges.get("dates", ()))
        )
        flags = tuple(name for name in FLAGS if name in fields)
        return PlannedAction(
            clause.kind,
            clause.modality,
            self._token_ranges,
            date_modifiers,
            flags,
            mark_indices,
            is_open_ended,
        )

    def _is_start_date(self, index: int) -> bool:
        return "".join(self._symbols[index + 1 : index + 3]).startswith(("起", "开始"))

    def find_harmless_indices(self, clauses: list[Clause]) -> set[int]:
        """Returns the marks that no modal or excepting action has. One in a name needs no role."""
        marks = {
            symbol
            for clause in clauses
            if not (clause.modality or "excepted" in clause.fields)
            for symbol in clause.fields.get(MARK, ())
        }
        return {
            index
            for symbol in marks
            for index in self._mentions[symbol]
            if index + 1 not in self._used_indices or not self._is_word(index + 1)
        }

    def _is_word(self, index: int) -> bool:
        return get_symbol_type(self._symbols[index]) in ("word", "unknown")

    def find_suspect_indices(self, clauses: list[Clause], accounted_types: tuple[str, ...]) -> list[int]:
        accounted = {symbol for clause in clauses for symbols in clause.fields.values() for symbol in symbols}
        suspect_indices = [
            index
            for symbol, indices in self._mentions.items()
            if symbol[0] == "<" and symbol not in accounted and get_symbol_type(symbol) in accounted_types
            for index in indices
        ]
        suspect_indices += (
            index
            for index in self._mentions["次"]
            if index and get_symbol_type(self._symbols[index - 1]) in _NON_TRAIN_TYPES
        )
        return sorted(suspect_indices + self._mentions["<code>"])

    def _move_anchor(self, clause: Clause) -> None:
        """Anchors at the action's identifying token. A repeated value uses the mention nearest to it."""
        for name in ("train", "number", "from", "post", "stock"):
            if clause.fields.get(name) and (mentions := self._mentions[clause.fields[name][0]]):
                unused = (
                    index
                    for index in mentions
                    if index >= self._anchor_index and index not in self._used_indices
                )
                self._anchor_index = next(unused, 0) or self._find_nearest_index(mentions)
                return

    def _find_nearest_index(self, indices: list[int]) -> int:
        if len(indices) == 1:
            return indices[0]
        return min(indices, key=lambda index: abs(index - self._anchor_index))

    def _select_single_token(self, symbols: list[str], key: ActionKey) -> bool:
        if len(symbols) > 1:
            self._add_malformed_reason(f"the model gave more than one `{key}`")
        return bool(symbols) and self._select_tokens(symbols[:1], key)

    def _select_tokens(self, symbols: list[str], key: ActionKey) -> bool:
        """Assigns the nearest occurrence of `symbols` to `key`. Returns False if there is none."""
        starts, length = self._mentions[symbols[0]], len(symbols)
        if length > 1:
            starts = [index for index in starts if self._symbols[index : index + length] == symbols]
        if not starts:
            self._add_malformed_reason(f"the model's `{key}` is not in the text")
            return False
        first = self._find_nearest_index(starts)
        self._token_ranges.setdefault(key, []).append((first, first + length - 1))
        self._used_indices.update(range(first, first + length))
        return True

    def _add_malformed_reason(self, detail: str) -> None:
        self.review_reasons.append(ReviewReason(ReviewCode.MALFORMED_ANSWER, detail))
