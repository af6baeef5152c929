"""The negative-sampling objective of word2vec and paragraph vectors, trained by mini-batch SGD."""

from collections.abc import Iterator, Sequence
from itertools import chain

import torch
from torch import Tensor

NEGATIVE_COUNT = 5
_NOISE_EXPONENT = 0.75
_SUBSAMPLING_THRESHOLD = 1e-3
_INITIAL_LEARNING_RATE = 0.025
# A batch's updates are summed, so a much larger batch overshoots on the most frequent words.
_BATCH_SIZE = 512


class TokenCorpus:
    """Rows of word ids as one flat tensor, with the row index of each token."""

    def __init__(self, rows: Sequence[Sequence[int]], vocabulary_size: int) -> None:
        self.words = torch.tensor(list(chain.from_iterable(rows)), dtype=torch.long)
        if not len(self.words):
            raise ValueError(f"rows must contain at least one word id; got {len(rows)} empty rows.")
        self.row_indices = torch.repeat_interleave(torch.tensor([len(row) for row in rows]))
        self.word_counts = torch.bincount(self.words, minlength=vocabulary_size)

    def subsample(self, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Randomly drops tokens of frequent words. Returns the remaining word ids and row indices."""
        ratios = _SUBSAMPLING_THRESHOLD * len(self.words) / self.word_counts[self.words]
        retained = torch.rand(len(self.words), generator=generator) < ratios.sqrt() + ratios
        return self.words[retained], self.row_indices[retained]


class NegativeSamplingLayer:
    """The output layer, which scores a target word against words drawn from `noise_distribution`."""

    def __init__(self, word_counts: Tensor, width: int, generator: torch.Generator) -> None:
        weights = word_counts.double() ** _NOISE_EXPONENT
        self.noise_distribution = weights / weights.sum()
        self.output_vectors = torch.zeros(len(word_counts), width)
        self._generator = generator

    def train_batch(self, hidden: Tensor, targets: Tensor, learning_rate: float) -> Tensor:
        """Updates `output_vectors` to predict `targets` from `hidden`. Returns the update for `hidden`.

        The gradients are written out because autograd would take several times as long.
        """
        negatives = torch.multinomial(
            self.noise_distribution, len(targets) * NEGATIVE_COUNT, True, generator=self._generator
        ).view(-1, NEGATIVE_COUNT)
        words = torch.cat([targets[:, None], negatives], dim=1)
        outputs = self.output_vectors.index_select(0, words.flatten()).unflatten(0, words.shape)
        errors = -(outputs * hidden[:, None]).sum(dim=-1).sigmoid()
        errors[:, 0] += 1
        errors[:, 1:].masked_fill_(negatives == targets[:, None], 0)
        steps = learning_rate * errors[..., None]
        self.output_vectors.index_add_(0, words.flatten(), (steps * hidden[:, None]).flatten(0, 1))
        return (steps * outputs).sum(dim=1)


def initialize_vectors(vector_count: int, width: int, generator: torch.Generator) -> Tensor:
    return torch.empty(vector_count, width).uniform_(-1 / width, 1 / width, generator=generator)


def iterate_batches(
    token_count: int, epoch: int, epoch_count: int, generator: torch.Generator
) -> Iterator[tuple[Tensor, float]]:
    """Yields shuffled token indices with a learning rate that decays linearly over `epoch_count` epochs."""
    order = torch.randperm(token_count, generator=generator)
    for start in range(0, token_count, _BATCH_SIZE):
        progress = (epoch + start / token_count) / epoch_count
        yield order[start : start + _BATCH_SIZE], _INITIAL_LEARNING_RATE * (1 - progress)
