"""The output layout of the parser's one-pass head, and its conversion to the decoder's symbols.

Slot 0 is the background, and each later slot is one action. A slot has one logit for each marker, at the
marker's token id, followed by one logit for each channel and source position.
Each logit is a binary decision.
"""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from numpy.typing import NDArray

from streamer.inference.graphs import DecodedSequence
from streamer.tasks.commands.examples import build_background
from streamer.tasks.commands.preprocessing.delexicalization import MAX_INPUT_TOKENS, get_symbol_type
from streamer.tasks.commands.preprocessing.vocabulary import BEGIN, Vocabulary
from streamer.tasks.commands.records import grammar
from streamer.tasks.commands.records.grammar import Clause
from streamer.tasks.commands.schema import ACTION_KINDS, MODAL_KINDS

SLOT_COUNT = 9
# In slot 0, this column estimates the decoder's probability for the same output.
AGREEMENT_COLUMN = BEGIN
# Channel 0 holds the fields that have no marker. The fields of one channel take tokens of different types.
CHANNEL_OF_FIELD = {
    **dict.fromkeys(("from", "previous", "start", "start_train", "through"), 1),
    **dict.fromkeys(("to", "end", "without"), 2),
    "issuer": 3,
}
CHANNEL_COUNT = 4
_NAME_FIELDS = {CHANNEL_OF_FIELD[field]: field for field in grammar.NAME_FIELDS}
_MARKED_FIELDS = {(CHANNEL_OF_FIELD[field], name): field for field, name in grammar.MARKED_VALUES.items()}
_VALUE_TYPES = frozenset(grammar.MARKED_VALUES.values())
_SLOT_KINDS = frozenset((*ACTION_KINDS, grammar.UNSUPPORTED))
_MIN_LOGIT = -7.0  # a decision below it counts as certainly negative
_MAX_LOGIT = 40.0
_MARKER = -1  # in place of a channel

# The odds of each decision that is not certainly negative, by channel and token id.
type _SlotOdds = dict[tuple[int, int], float]


class SlotReader:
    max_source_tokens = MAX_INPUT_TOKENS + 1  # with the stop token

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._entries, self._ids = vocabulary.entries, vocabulary.ids
        self._marker_count = vocabulary.marker_count
        self._first_word_id = len(vocabulary.symbols)

    def count_columns(self, source_length: int) -> int:
        return self._marker_count + CHANNEL_COUNT * source_length

    def read_sequences(self, logits: NDArray[Any], sources: Sequence[Sequence[int]]) -> list[DecodedSequence]:
        """A sequence's probability is 0 if its decisions contradict each other. It is still a draft."""
        column_count = logits.shape[2]
        length = (column_count - self._marker_count) // CHANNEL_COUNT
        flat_logits = logits[: len(sources)].reshape(-1)
        (indices,) = (flat_logits > _MIN_LOGIT).nonzero()
        rows: list[dict[int, _SlotOdds]] = [{} for _ in sources]
        for index, logit in zip(indices.tolist(), flat_logits[indices].tolist(), strict=True):
            row, slot = divmod(index // column_count, SLOT_COUNT)
            if (column := index % column_count) < self._marker_count:
                key = _MARKER, column
            else:
                channel, position = divmod(column - self._marker_count, length)
                key = channel, sources[row][position]
            odds = rows[row].setdefault(slot, {})
            odds[key] = odds.get(key, 0.0) + math.exp(min(logit, _MAX_LOGIT))
        return list(map(self._read_row, rows, sources, strict=True))

    def _read_row(self, slots: dict[int, _SlotOdds], source: Sequence[int]) -> DecodedSequence:
        agreement_odds = slots.get(0, {}).pop((_MARKER, AGREEMENT_COLUMN), 0.0)
        probability = agreement_odds / (1 + agreement_odds)
        actions: list[Clause] = []
        background, is_consistent = Clause(grammar.BACKGROUND), True
        for slot, decisions in slots.items():
            for odds in decisions.values():
                probability *= max(odds, 1.0) / (1 + odds)
            if selected := [key for key, odds in decisions.items() if odds > 1]:
                clause = Clause("") if slot else background
                is_consistent &= self._fill_clause(clause, selected, source)
                if slot and clause.kind:
                    actions.append(clause)
                is_consistent &= slot == len(actions)
        symbols = grammar.serialize_clauses(actions)
        expected = build_background(
            [self._entries[token] for token in source if token < self._first_word_id], symbols
        )
        is_consistent &= background.fields == expected.fields
        symbols += grammar.serialize_clauses([expected]) if expected.fields else ()
        return DecodedSequence([self._ids[symbol] for symbol in symbols], probability * is_consistent)

    def _fill_clause(self, clause: Clause, selected: list[tuple[int, int]], source: Sequence[int]) -> bool:
        """Returns whether the `selected` decisions form one clause."""
        is_consistent = True
        tokens_by_field: dict[str, list[int]] = {}
        for channel, token in selected:
            symbol = self._entries[token]
            if channel != _MARKER:
                if field := _get_field(channel, get_symbol_type(symbol)):
                    tokens_by_field.setdefault(field, []).append(token)
                is_consistent &= bool(field)
            elif (name := symbol[1:-1]) in grammar.FLAGS:
                clause.fields[name] = []
            elif name in MODAL_KINDS:
                is_consistent &= clause.modality is None
                clause.modality = name
            else:
                is_consistent &= not clause.kind and name in _SLOT_KINDS
                clause.kind = clause.kind or name
        for field, tokens in tokens_by_field.items():
            if field in grammar.NAME_FIELDS and (
                len(tokens) > 1 or get_symbol_type(self._entries[tokens[0]]) != "place"
            ):
                names = _find_names(set(tokens), source)
                is_consistent &= len(names) == 1 and len(names[0]) == len(tokens)
                tokens = list(names[0]) if names else tokens
            else:
                tokens.sort(key=source.index)
            clause.fields[field] = [self._entries[token] for token in tokens]
        return is_consistent


def _get_field(channel: int, token_type: str) -> str | None:
    if channel == 0:
        return grammar.FIELD_OF_TYPE.get(token_type)
    if token_type in _VALUE_TYPES:
        return _MARKED_FIELDS.get((channel, token_type))
    return _NAME_FIELDS[channel]


def _find_names(tokens: set[int], source: Sequence[int]) -> list[tuple[int, ...]]:
    """Returns the distinct runs in `source` that consist of all of `tokens`, which gives their order."""
    runs = (tuple(run) for is_selected, run in groupby(source, tokens.__contains__) if is_selected)
    return list(dict.fromkeys(run for run in runs if tokens.issubset(run)))
