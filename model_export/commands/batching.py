"""An infinite, seeded stream of training batches: generated items mixed with the user's examples."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from random import Random
from typing import Any

import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader, Dataset

from model_export.commands.corpus.examples import build_example_from_spans
from model_export.commands.corpus.generator import CommandGenerator
from model_export.commands.head_labels import build_head_labels
from model_export.commands.network import POSITIONS
from streamer.inference.batching import pad_sequences
from streamer.tasks.commands.examples import ParserExample
from streamer.tasks.commands.preprocessing.delexicalization import PLACEHOLDER_LIMITS, get_symbol_type
from streamer.tasks.commands.preprocessing.vocabulary import BEGIN, PAD, Vocabulary
from streamer.tasks.commands.records.grammar import MARK, parse_clauses

# A pool is generated at once and sorted by length, so that little of a batch is padding.
POOL_STEPS, _MAX_POOL_EXAMPLES = 64, 5120
# Micro-batches of different lengths in each step. On a GPU, their number and not their size sets the time.
_MICRO_BATCH_COUNTS = {"cpu": 4, "cuda": 2}
_MEAN_TOKENS = 72
# The CPU kernels are compiled for each shape they meet, so batches come in few shapes.
_LENGTHS = (8, 12, 16, 24, 32, 40, 48, 64, 80, 104, 128, 160, 208, 272, POSITIONS)
USER_EXAMPLE_SHARE = 0.25
_SPLIT_WORD_SHARE = 0.02
_HIDDEN_MARK_SHARE = 0.08

RelabelFunction = Callable[[list[ParserExample]], list[ParserExample]]
type _BatchArrays = tuple[NDArray[Any], ...]  # the fields of a TrainingBatch
type _Pool = list[list[_BatchArrays]]  # the micro-batches of each step


@dataclass(frozen=True)
class TrainingBatch:
    source: torch.Tensor
    target: torch.Tensor
    head_labels: torch.Tensor

    @property
    def inputs(self) -> dict[str, torch.Tensor]:
        shifted = torch.nn.functional.pad(self.target[:, :-1], (1, 0), value=BEGIN)
        return {"input_ids": self.source, "attention_mask": self.source != PAD, "decoder_input_ids": shifted}


class BatchSampler:
    def __init__(
        self,
        vocabulary: Vocabulary,
        user_examples: Sequence[ParserExample],
        *,
        size: int,
        seed: str,
        device: torch.device,
        relabel: RelabelFunction | None = None,
        worker_count: int = 0,
    ) -> None:
        """`worker_count` processes generate pools ahead. The batches do not depend on their number."""
        self._dataset = _PoolDataset(
            vocabulary, user_examples, size, _MICRO_BATCH_COUNTS[device.type], seed, relabel
        )
        self._device = device
        self._worker_count = 0 if relabel else worker_count  # an ONNX Runtime session cannot be forked
        self._pool_index: int | None = None
        self._pools: Iterator[_Pool] = iter(())
        self._pool: _Pool = []

    def get_batches(self, step: int) -> list[TrainingBatch]:
        pool_index, position = divmod(step, self._dataset.pool_steps)
        if pool_index != self._pool_index:
            if pool_index - 1 != self._pool_index:
                self._pools = self._load_pools(pool_index)
            self._pool_index, self._pool = pool_index, next(self._pools)
        return [
            TrainingBatch(*(torch.from_numpy(array).to(self._device) for array in arrays))
            for arrays in self._pool[position]
        ]

    def _load_pools(self, first_index: int) -> Iterator[_Pool]:
        return iter(
            DataLoader(
                self._dataset,
                batch_size=None,
                sampler=count(first_index),
                num_workers=self._worker_count,
                collate_fn=lambda pool: pool,  # tensors would need shared memory, which containers limit
                multiprocessing_context="fork" if self._worker_count else None,
                generator=torch.Generator(),  # the default generator also seeds dropout
            )
        )


@dataclass
class _PoolDataset(Dataset[_Pool]):
    vocabulary: Vocabulary
    user_examples: Sequence[ParserExample]
    size: int
    micro_batch_count: int
    seed: str
    relabel: RelabelFunction | None
    generator: CommandGenerator = field(default_factory=CommandGenerator)

    @property
    def pool_steps(self) -> int:
        return max(1, min(POOL_STEPS, _MAX_POOL_EXAMPLES // self.size))

    def __getitem__(self, index: int) -> _Pool:
        random = Random(f"{self.seed}/{index}")
        examples = sorted(
            self._generate_examples(random),
            key=lambda example: (_get_padded_length(example.source), len(example.target)),
        )
        token_budget = self.size * _MEAN_TOKENS // self.micro_batch_count
        groups: list[list[ParserExample]] = [[]]
        target_length = 0
        for example in examples:
            target_length = max(target_length, _get_padded_length(example.target))
            row_tokens = _get_padded_length(example.source) + target_length
            if groups[-1] and (len(groups[-1]) + 1) * row_tokens > token_budget:
                groups.append([])
                target_length = _get_padded_length(example.target)
            groups[-1].append(example)
        batches = list(map(self._build_batch, groups))
        random.shuffle(batches)
        return [batches[step :: self.pool_steps] or batches[:1] for step in range(self.pool_steps)]

    def _generate_examples(self, random: Random) -> list[ParserExample]:
        example_count = self.pool_steps * self.size
        # Caps the repetitions, so that a few user examples do not dominate training.
        user_count = min(int(example_count * USER_EXAMPLE_SHARE), 16 * len(self.user_examples))
        examples = random.choices(self.user_examples, k=user_count) if self.user_examples else []
        while len(examples) < example_count:
            for item in self.generator.generate_minimal_pairs(random):
                with suppress(ValueError):  # noise can merge two values, which invalidates the label
                    examples.append(build_example_from_spans(item, self.vocabulary.lexer))
        if self.relabel:
            examples = self.relabel(examples)
        augmented = (augment_example(example, random) for example in examples)
        return [example for example in augmented if len(example.source) < POSITIONS]

    def _build_batch(self, examples: list[ParserExample]) -> _BatchArrays:
        source, target = (
            pad_sequences(list(map(self.vocabulary.encode, side)), PAD, max(map(_get_padded_length, side)))
            for side in ([example.source for example in examples], [example.target for example in examples])
        )
        return source, target, build_head_labels(examples, self.vocabulary, source.shape[1])


def _get_padded_length(symbols: list[str]) -> int:
    return _LENGTHS[bisect_right(_LENGTHS, len(symbols))]


def _hide_marked_word(example: ParserExample, random: Random) -> list[str]:
    clauses, _ = parse_clauses(example.target)
    marks = [mark for clause in clauses if clause.modality for mark in clause.fields.get(MARK, ())]
    source = example.source.copy()
    unknown_count = len({symbol for symbol in source if get_symbol_type(symbol) == "unknown"})
    if marks and unknown_count < PLACEHOLDER_LIMITS["unknown"]:
        index = source.index(random.choice(marks)) + 1
        if get_symbol_type(source[index]) == "word" and source[index] not in example.target:
            source[index] = f"<unknown:{unknown_count}>"
    return source


def augment_example(example: ParserExample, random: Random) -> ParserExample:
    """Offsets placeholder indices, so that high ones are trained too, and splits a few words into
    characters, so that the model generalizes to compounds that no template has. The word of a mark that
    governs an action may become unknown, so that an unfamiliar mark is not taken to be harmless."""
    shift = random.randrange(max(PLACEHOLDER_LIMITS.values())) if random.random() < 0.35 else 0

    def offset_placeholder(symbol: str) -> str:
        count = PLACEHOLDER_LIMITS.get(name := get_symbol_type(symbol)) if shift else None
        return f"<{name}:{(int(symbol[len(name) + 2 : -1]) + shift) % count}>" if count else symbol

    source: list[str] = []
    for symbol in (
        _hide_marked_word(example, random) if random.random() < _HIDDEN_MARK_SHARE else example.source
    ):
        is_split = random.random() < _SPLIT_WORD_SHARE and symbol[0] != "<" and symbol not in example.target
        source += symbol if is_split else [offset_placeholder(symbol)]
    return ParserExample(source, [offset_placeholder(symbol) for symbol in example.target])
