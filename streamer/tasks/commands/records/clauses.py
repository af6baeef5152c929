"""Splits a model input into clauses, and determines which of them the actions hold."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from streamer.tasks.commands.preprocessing.delexicalization import get_symbol_type
from streamer.tasks.commands.preprocessing.marks import MARK_TYPES
from streamer.tasks.commands.records.order_words import ORDER_WORDS

VALUE, UNKNOWN = "V", "U"  # a word has no Latin letter, so these cannot be confused with one
_SEPARATORS = frozenset(",。;:")
_NAME_LABEL_ENDINGS = ("局", "人", "员", "单位", "处所", "担当", "乘务", "抄送", "主送")
_CAUSE_OPENINGS = ("因", "由于", "根据", "依据", "鉴于", "为", "按照", "应")


@dataclass(slots=True)
class InputClause:
    indices: range  # of its tokens, without the separator
    pieces: list[str]  # for each token: its word, VALUE, UNKNOWN, or "" for a mark
    is_held: bool  # it has a value, a mark or the order word of an action
    is_heading: bool  # it ends in a colon
    is_name: bool = False  # it follows a label such as 担当局：
    precedes_order: bool = False
    is_cause: bool = False  # it gives the cause or the authority of a later order
    kinds: list[str] = field(default_factory=list)  # of the plain actions whose order word it has

    @property
    def text(self) -> str:
        return "".join(self.pieces)


@dataclass(frozen=True, slots=True)
class ActionLocation:
    kind: str
    is_modal: bool
    indices: Collection[int]  # of its tokens


def split_clauses(symbols: list[str], actions: Sequence[ActionLocation]) -> list[InputClause]:
    used_indices = {index for action in actions for index in action.indices}
    clauses, start = [], 0
    for end, symbol in enumerate([*symbols, "。"]):
        if symbol in _SEPARATORS:
            if indices := range(start, end):
                pieces = [_get_piece(symbols[index], index in used_indices) for index in indices]
                clauses.append(
                    InputClause(indices, pieces, not used_indices.isdisjoint(indices), symbol == ":")
                )
            start = end + 1
    for clause in clauses:
        clause.is_cause = not clause.is_held and clause.text.lstrip("V、.()").startswith(_CAUSE_OPENINGS)
    for label, clause in pairwise(clauses):
        clause.is_name = label.is_heading and label.text.endswith(_NAME_LABEL_ENDINGS)
    for action in actions:
        if clause_of_verb := _find_order_clause(clauses, action):
            clause_of_verb.is_held = True
            clause_of_verb.kinds += [] if action.is_modal else [action.kind]
    last_held = max((clause.indices.start for clause in clauses if clause.is_held), default=0)
    for clause in clauses:
        clause.precedes_order = clause.indices.start < last_held
        clause.is_cause &= clause.precedes_order
    return clauses


def _get_piece(symbol: str, is_used: bool) -> str:
    symbol_type = get_symbol_type(symbol)
    if symbol_type in MARK_TYPES:
        return ""
    if is_used or symbol_type not in ("word", "unknown"):
        return VALUE
    return UNKNOWN if symbol_type == "unknown" else symbol


def _find_order_clause(clauses: list[InputClause], action: ActionLocation) -> InputClause | None:
    """Returns the clause with an order word of the action's kind that is nearest to its last value.

    A clause that also has one of the action's values has priority.
    """
    if not (order_word := ORDER_WORDS.get(action.kind)):
        return None
    anchor = max(action.indices, default=0)
    return min(
        (clause for clause in clauses if not clause.is_cause and order_word.search(clause.text)),
        key=lambda clause: (
            not any(index in clause.indices for index in action.indices),
            max(clause.indices.start - anchor, anchor - clause.indices[-1], 0),
        ),
        default=None,
    )
