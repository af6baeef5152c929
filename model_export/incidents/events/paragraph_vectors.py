"""The input of the sentence channel: paragraph vectors (PV-DBOW), trained without labels."""

from collections.abc import Sequence

import torch
from torch import Tensor

from model_export.incidents.events.negative_sampling import (
    NegativeSamplingLayer,
    TokenCorpus,
    initialize_vectors,
    iterate_batches,
)


def train_paragraph_model(
    rows: Sequence[Sequence[int]], vocabulary_size: int, width: int, seed: int, epoch_count: int = 5
) -> NegativeSamplingLayer:
    """Trains one vector per row to predict that row's words. Returns only the output layer."""
    generator = torch.Generator().manual_seed(seed)
    corpus = TokenCorpus(rows, vocabulary_size)
    layer = NegativeSamplingLayer(corpus.word_counts, width, generator)
    vectors = initialize_vectors(len(rows), width, generator)
    for epoch in range(epoch_count):
        words, row_indices = corpus.subsample(generator)
        for batch, learning_rate in iterate_batches(len(words), epoch, epoch_count, generator):
            batch_rows = row_indices[batch]
            updates = layer.train_batch(vectors.index_select(0, batch_rows), words[batch], learning_rate)
            vectors.index_add_(0, batch_rows, updates)
    return layer


def compute_paragraph_table(layer: NegativeSamplingLayer) -> Tensor:
    """A vector per word, such that a sentence's paragraph vector points along the sum of its words' vectors.

    PV-DBOW normally infers a vector by sampled gradient steps from a random start, so no two runs agree.
    This is one Newton step from zero on the same objective, with the negative samples replaced by their
    expectation. That step is linear in the words, and deterministic.
    """
    outputs, noise = layer.output_vectors.double(), layer.noise_distribution
    # The noise term of the gradient is the same for every sentence, so centring removes it.
    centred = outputs - noise @ outputs
    curvature = (centred.T * noise) @ centred
    ridge = curvature.trace() / len(curvature) * torch.eye(len(curvature))
    steps = torch.linalg.solve(curvature + ridge, centred.T).T
    steps[noise == 0] = 0  # word ids that did not occur in training
    return (steps / steps.abs().max()).float().contiguous()
