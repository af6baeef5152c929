"""Selects texts for labelling by uncertainty and diversity. It knows nothing about tasks."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from streamer.text.normalization import normalize_characters

VECTOR_WIDTH = 512
MIN_UNCERTAINTY = 0.05  # so that diversity still orders the texts about which the model is certain
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True)
class Candidate:
    text: str
    uncertainty: float  # from 0 to 1
    predicted_class: Hashable = None


def select_candidates(
    candidates: Sequence[Candidate], count: int, labelled: Sequence[Candidate] = ()
) -> list[int]:
    """Returns the indices of up to `count` candidates, the most useful first.

    Each step takes the highest product of the uncertainty, the cosine distance to the nearest labelled or
    selected text, and the inverse of the number of those texts in the candidate's class.
    """
    if not candidates:
        return []
    rows = [*candidates, *labelled]
    vectors, labelled_vectors = np.split(_embed_texts([row.text for row in rows]), [len(candidates)])
    class_indices: dict[Hashable, int] = {}
    classes = np.array([class_indices.setdefault(row.predicted_class, len(class_indices)) for row in rows])
    classes, labelled_classes = np.split(classes, [len(candidates)])
    class_sizes = np.bincount(labelled_classes, minlength=len(class_indices))
    uncertainties = np.array([row.uncertainty for row in candidates]).clip(MIN_UNCERTAINTY, 1)
    similarities = np.zeros(len(candidates), np.float32)
    for start in range(0, len(labelled), VECTOR_WIDTH):  # in blocks, to bound memory
        block = labelled_vectors[start : start + VECTOR_WIDTH]
        similarities = np.maximum(similarities, (vectors @ block.T).max(1))

    selected: list[int] = []
    for _ in range(min(count, len(candidates))):
        scores = uncertainties * (1 - similarities) / (1 + class_sizes[classes])
        scores[selected] = -np.inf
        index = int(scores.argmax())
        selected.append(index)
        class_sizes[classes[index]] += 1
        similarities = np.maximum(similarities, vectors @ vectors[index])
    return selected


def _list_terms(text: str) -> set[str]:
    """Returns the characters and character bigrams. Texts that differ only in numbers have the same terms."""
    text = _NUMBER.sub("0", "".join(normalize_characters(text).lower().split()))
    return {*text, *map("".join, pairwise(text))}


def _embed_texts(texts: Sequence[str]) -> NDArray[np.float32]:
    """Returns unit vectors of hashed terms, weighted by inverse document frequency."""
    frequencies = Counter(term for text in texts for term in _list_terms(text))
    features = {}
    for term, frequency in frequencies.items():
        sign, column = divmod(crc32(term.encode(errors="surrogatepass")) % (2 * VECTOR_WIDTH), VECTOR_WIDTH)
        features[term] = column, (2 * sign - 1) * log(1 + len(texts) / frequency)
    vectors = np.zeros((len(texts), VECTOR_WIDTH), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        # Sorted, because the order of a set changes between runs and would change the rounding.
        if terms := sorted(_list_terms(text)):
            columns, weights = zip(*map(features.__getitem__, terms), strict=True)
            vector[:] = np.bincount(columns, weights, VECTOR_WIDTH)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
