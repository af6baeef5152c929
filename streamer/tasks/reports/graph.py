"""Builds a report's bipartite graph of sentence and entity nodes, with TF-IDF edge weights."""

from collections import Counter
from itertools import chain
from math import log
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamer.tasks.reports.document import ReportDocument
from streamer.tasks.reports.tagger import TaggerOutput

SELECTOR_FILE = "selector.onnx"
SENTENCE_FEATURE_COUNT = 8  # position, length and centrality
_MAX_DEVIATIONS = 5  # in a repetitive report, a unique sentence would be far outside the trained range
ReportGraph = dict[str, NDArray[Any]]  # the selector's inputs, by name


def build_graph(document: ReportDocument, tagged: TaggerOutput) -> ReportGraph:
    """Uses an edge list instead of an adjacency matrix, so the cost is linear in the report length."""
    starts, ends = np.array(document.sentences).T
    entity_indices = {name: index for index, name in enumerate(tagged.entity_vectors)}
    mention_entities = [entity_indices[document.text[start:end]] for start, end, _ in tagged.mentions]
    mention_sentences = starts.searchsorted([mention.start for mention in tagged.mentions], "right") - 1
    edges = Counter(zip(mention_sentences.tolist(), mention_entities, strict=True))
    sentences, entities = np.array(list(edges), np.int64).reshape(-1, 2).T
    term_frequency = (
        np.array(list(edges.values())) / np.bincount(mention_sentences, minlength=len(starts))[sentences]
    )
    inverse_frequency = np.log1p(len(starts) / np.bincount(entities)[entities])
    padding_row = np.zeros_like(
        tagged.sentence_vectors[0]
    )  # so that a report with no entities still has a row
    return {
        "sentences": tagged.sentence_vectors,
        "traits": np.hstack([_compute_position_features(ends - starts), _compute_centrality(document)]),
        "entities": np.stack([*tagged.entity_vectors.values(), padding_row]),
        "edge_sentences": np.ascontiguousarray(sentences),
        "edge_entities": np.ascontiguousarray(entities),
        "edge_weights": (term_frequency * inverse_frequency).astype(np.float32)[:, None],
    }


def remove_edges(graph: ReportGraph) -> ReportGraph:
    """Without edges, no entity affects a sentence."""
    return {name: value[:0] if name.startswith("edge") else value for name, value in graph.items()}


def _compute_position_features(lengths: NDArray[np.int64]) -> NDArray[np.float32]:
    """Returns each sentence's position and length features, bounded to generalize to longer reports."""
    indices = np.arange(len(lengths))
    boundary_proximities = [
        np.exp(-distance / decay_length) for distance in (indices, indices[::-1]) for decay_length in (2, 10)
    ]
    return np.stack([*boundary_proximities, indices / len(lengths), np.log(lengths) - 4], 1).astype(
        np.float32
    )


def _compute_centrality(document: ReportDocument) -> NDArray[np.float32]:
    """Returns each sentence's bigram overlap with the other sentences, standardized over the report.

    Attention averages over neighbors, so the graph alone does not expose a node's degree.
    """
    sentences = document.get_sentence_texts()
    bigrams = [
        list(filter(str.isalpha, dict.fromkeys(map(add, sentence, sentence[1:], strict=False))))
        for sentence in sentences
    ]
    log_frequencies = {
        bigram: log(distance) for bigram, distance in Counter(chain.from_iterable(bigrams)).items()
    }
    totals = np.array(
        [sum(map(log_frequencies.__getitem__, sentence_bigrams)) for sentence_bigrams in bigrams]
    )
    sizes = np.array(list(map(len, bigrams))) + 5
    features = np.stack([totals / sizes, totals / np.sqrt(sizes)], 1)
    standardized = (features - features.mean(0)) / (features.std(0) + 1e-3)
    return standardized.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS).astype(np.float32)
