"""The input of the word channel: word2vec (CBOW) vectors, trained without labels."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from model_export.incidents.events.negative_sampling import (
    NegativeSamplingLayer,
    TokenCorpus,
    initialize_vectors,
    iterate_batches,
)

_MAX_WINDOW_RADIUS = 5
_OFFSETS = torch.tensor([offset for offset in range(-_MAX_WINDOW_RADIUS, _MAX_WINDOW_RADIUS + 1) if offset])


def train_word_vectors(
    rows: Sequence[Sequence[int]], vocabulary_size: int, width: int, seed: int, epoch_count: int = 3
) -> Tensor:
    """Returns a unit vector for each word id that occurs in `rows`, and a zero vector for the others."""
    generator = torch.Generator().manual_seed(seed)
    corpus = TokenCorpus(rows, vocabulary_size)
    layer = NegativeSamplingLayer(corpus.word_counts, width, generator)
    vectors = initialize_vectors(vocabulary_size, width, generator)
    for epoch in range(epoch_count):
        words, row_indices = corpus.subsample(generator)
        for batch, learning_rate in iterate_batches(len(words), epoch, epoch_count, generator):
            context_indices, context_sizes = sample_contexts(batch, row_indices, generator)
            context_words = words[context_indices]
            starts = context_sizes.cumsum(dim=0) - context_sizes
            hidden = nn.functional.embedding_bag(context_words, vectors, starts, mode="mean")
            updates = layer.train_batch(hidden, words[batch], learning_rate)
            # As in the original word2vec, each context word gets the full update, not 1/context_size of it.
            vectors.index_add_(0, context_words, updates.repeat_interleave(context_sizes, dim=0))
    return nn.functional.normalize(vectors, dim=1) * (corpus.word_counts > 0)[:, None]


def sample_contexts(
    token_indices: Tensor, row_indices: Tensor, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Returns the concatenated token indices of one window per token, and the size of each window.

    A window stays within its token's row. Its radius is random, which gives nearer words more weight.
    """
    radii = torch.randint(1, _MAX_WINDOW_RADIUS + 1, (len(token_indices), 1), generator=generator)
    indices = token_indices[:, None] + _OFFSETS
    clamped = indices.clamp(0, len(row_indices) - 1)
    is_same_row = (indices == clamped) & (row_indices[clamped] == row_indices[token_indices, None])
    is_context = is_same_row & (_OFFSETS.abs() <= radii)
    return indices[is_context], is_context.sum(dim=1)
