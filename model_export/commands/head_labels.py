"""Converts a training example's target to the decisions of the one-pass head."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamer.tasks.commands.examples import ParserExample
from streamer.tasks.commands.preprocessing.vocabulary import Vocabulary
from streamer.tasks.commands.records.grammar import BACKGROUND, FLAGS, NAME_FIELDS, parse_clauses
from streamer.tasks.commands.slots import AGREEMENT_COLUMN, CHANNEL_COUNT, CHANNEL_OF_FIELD, SLOT_COUNT


def build_head_labels(
    examples: Sequence[ParserExample], vocabulary: Vocabulary, source_length: int
) -> NDArray[np.bool_]:
    """Returns an array in the shape of the head's logits. A symbol is labelled at its first occurrence.

    AGREEMENT_COLUMN is False if the slots cannot express the target.
    """
    column_count = vocabulary.marker_count + CHANNEL_COUNT * source_length
    labels = np.zeros((len(examples), SLOT_COUNT, column_count), np.bool_)
    for slots, example in zip(labels, examples, strict=True):
        markers = slots[:, : vocabulary.marker_count]
        pointers = slots[:, vocabulary.marker_count :].reshape(SLOT_COUNT, CHANNEL_COUNT, source_length)
        clauses, is_expressible = parse_clauses(example.target)
        for number, clause in enumerate(clauses, 1):
            slot = 0 if clause.kind == BACKGROUND else number
            if slot >= SLOT_COUNT:
                is_expressible = False
                continue
            for name in (clause.modality, clause.kind, *(name for name in clause.fields if name in FLAGS)):
                if name and slot:
                    markers[slot, vocabulary.ids[f"[{name}]"]] = True
            for name, symbols in clause.fields.items():
                # A pseudo-label may have a symbol that the source lacks.
                positions = [example.source.index(symbol) for symbol in symbols if symbol in example.source]
                is_in_source_order = name in NAME_FIELDS or positions == sorted(set(positions))
                is_expressible &= is_in_source_order and len(positions) == len(symbols)
                for position in positions:
                    pointers[slot, CHANNEL_OF_FIELD.get(name, 0), position] = True
        markers[0, AGREEMENT_COLUMN] = is_expressible
    return labels
