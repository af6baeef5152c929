"""The one-pass head's labels, read back as if the head had predicted them."""

import numpy as np
import pytest
import torch

from model_export.commands.head_labels import build_head_labels
from model_export.commands.head_loss import pool_pointer_logits
from streamer.tasks.commands.examples import ParserExample
from streamer.tasks.commands.preprocessing.vocabulary import Vocabulary
from streamer.tasks.commands.slots import CHANNEL_COUNT, SlotReader
from streamer.tasks.registry import find_model

VOCABULARY = Vocabulary.load(find_model("commands", None).path)
SUSPENSION = ParserExample(
    "<train:0> 次 <negation:0> 不 停运 , <train:0> 次".split(),
    "[prohibit] [suspend] <negation:0> <train:0>".split(),
)


def build_logits(example):
    return np.where(build_head_labels([example], VOCABULARY, len(example.source) + 1), 20.0, -20.0)


def read_logits(logits, example):
    [(tokens, probability)] = SlotReader(VOCABULARY).read_sequences(
        logits, [VOCABULARY.encode(example.source)]
    )
    return [VOCABULARY.entries[token] for token in tokens], probability


def test_labels_read_back_as_the_target_or_are_left_to_the_decoder(examples):
    exit_count = 0
    for example in examples[:600]:
        symbols, probability = read_logits(build_logits(example), example)
        assert probability == 0 or symbols == example.target
        exit_count += probability > 0.99
    assert exit_count > 0.93 * 600


@pytest.mark.parametrize(
    ("slot", "column", "logit"),
    [
        (1, VOCABULARY.marker_count + 2, -20),  # the negation has no role
        (0, VOCABULARY.marker_count + 2, 20),  # it is both harmless and the action's
        (1, VOCABULARY.ids["[resume]"], 20),
        (1, VOCABULARY.ids["[cancel]"], 20),
        (1, VOCABULARY.ids["[suspend]"], -20),
        (2, VOCABULARY.marker_count, 20),  # a value with no kind
        (3, VOCABULARY.ids["[block]"], 20),  # after an empty slot
    ],
)
def test_contradictory_decisions_have_zero_probability(slot, column, logit):
    logits = build_logits(SUSPENSION)
    assert read_logits(logits, SUSPENSION) == (SUSPENSION.target, pytest.approx(1))
    logits[0, slot, column] = logit
    assert read_logits(logits, SUSPENSION)[1] == 0


def test_serving_and_training_both_sum_the_odds_of_a_repeated_symbol():
    logits, column = build_logits(SUSPENSION), VOCABULARY.marker_count
    logits[0, 1, [column, column + 6]] = np.log(1.5)
    source = torch.tensor([VOCABULARY.encode(SUSPENSION.source)])
    pooled, is_decision = pool_pointer_logits(torch.tensor(logits), source)
    assert read_logits(logits, SUSPENSION) == (SUSPENSION.target, pytest.approx(0.75))
    assert pooled[0, 1, column].sigmoid().item() == pytest.approx(0.75)
    assert is_decision.sum() == column + CHANNEL_COUNT * len(source.unique())
