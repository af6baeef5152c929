"""Pads examples into batches of tensors, in several processes if there are many."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from model_export.incidents.reader.examples import SCOPE_COLUMNS, ReaderExample
from streamer.inference.batching import batch_by_padded_tokens, pad_sequences
from streamer.tasks.incidents.reading.tagger import PADDING_ID, CharacterVocabulary

_POOL_ROWS = 8000  # examples are sorted by length within a pool

ExampleSampler = Callable[[int, Random], Sequence[ReaderExample]]  # takes a row count


class ReaderBatch(NamedTuple):
    characters: Tensor  # offset, row
    lengths: Tensor
    targets: Tensor  # offset, row, column
    kinds: Tensor
    events: Tensor  # a row of zeros if the event is unknown

    def move_to(self, device: torch.device) -> ReaderBatch:
        return ReaderBatch(*(tensor.to(device) for tensor in self))


class BatchBuilder:
    def __init__(self, characters: str, events: Sequence[str], batch_tokens: int) -> None:
        self._vocabulary, self._events, self._batch_tokens = (
            CharacterVocabulary(characters),
            events,
            batch_tokens,
        )

    def build_batch(self, examples: Sequence[ReaderExample]) -> ReaderBatch:
        return ReaderBatch(*map(torch.from_numpy, self._pad_examples(examples)))

    def group_indices(self, examples: Sequence[ReaderExample]) -> list[list[int]]:
        return list(batch_by_padded_tokens([len(example.text) for example in examples], self._batch_tokens))

    def sample_batches(self, sample_examples: ExampleSampler, row_count: int, seed: int) -> list[ReaderBatch]:
        """The result depends on `seed`, but not on the number of processes."""
        pools = [
            (min(_POOL_ROWS, row_count - start), seed * 1_000_003 + start)
            for start in range(0, row_count, _POOL_ROWS)
        ]
        global _inherited_job  # forked processes inherit it, so that the corpus is never serialized
        _inherited_job = self, sample_examples
        with ProcessPoolExecutor(min(len(pools), torch.get_num_threads()), get_context("fork")) as executor:
            arrays = [batch for pool in executor.map(_build_pool, pools) for batch in pool]
        Random(seed).shuffle(arrays)
        return [ReaderBatch(*map(torch.from_numpy, batch)) for batch in arrays]

    def _pad_examples(self, examples: Sequence[ReaderExample]) -> tuple[NDArray[np.number], ...]:
        characters = pad_sequences(
            [self._vocabulary.encode(example.text) for example in examples], PADDING_ID
        ).T
        targets = np.zeros((*characters.shape, SCOPE_COLUMNS.stop), dtype=np.float16)
        events = np.zeros((len(examples), len(self._events)), dtype=np.float16)
        for row, example in enumerate(examples):
            targets[: len(example.text), row] = example.targets
            if example.event in self._events:
                events[row, self._events.index(example.event)] = 1
        lengths = np.array([len(example.text) for example in examples])
        return characters.copy(), lengths, targets, np.stack([example.kinds for example in examples]), events


_inherited_job: tuple[BatchBuilder, ExampleSampler]


def _build_pool(pool: tuple[int, int]) -> list[tuple[NDArray[np.number], ...]]:
    (builder, sample_examples), (row_count, seed) = _inherited_job, pool
    examples = sample_examples(row_count, Random(seed))
    return [
        builder._pad_examples([examples[index] for index in batch])
        for batch in builder.group_indices(examples)
    ]
