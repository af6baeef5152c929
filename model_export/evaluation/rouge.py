"""ROUGE, on symbols for commands and on characters for summaries."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import fmean

from rapidfuzz.distance import LCSseq


def compute_bigram_recall(pairs: Iterable[tuple[Sequence[str], Sequence[str]]]) -> float:
    """ROUGE-2 as the parser's paper defines it, over (reference, candidate) pairs. With no bigram, 1."""
    matched_count = reference_count = 0
    for reference, candidate in pairs:
        bigrams = Counter(pairwise(reference))
        matched_count += (bigrams & Counter(pairwise(candidate))).total()
        reference_count += bigrams.total()
    return matched_count / reference_count if reference_count else 1.0


def compute_overlap_f1(reference: Counter, candidate: Counter) -> float:
    """Returns the F1 of the overlap between two multisets."""
    return 2 * (reference & candidate).total() / max(1, reference.total() + candidate.total())


def compute_character_rouge(references: Iterable[str], candidates: Iterable[str]) -> dict[str, float]:
    """The mean F1 over rows, in percent. Every character counts as it is written."""
    scores = [
        (
            compute_overlap_f1(Counter(reference), Counter(candidate)),
            compute_overlap_f1(Counter(pairwise(reference)), Counter(pairwise(candidate))),
            2 * LCSseq.similarity(reference, candidate) / max(1, len(reference) + len(candidate)),
        )
        for reference, candidate in zip(references, candidates, strict=True)
    ]
    columns = zip(("rouge_1", "rouge_2", "rouge_l"), zip(*scores, strict=True), strict=True)
    return {name: round(100 * fmean(column), 1) for name, column in columns}
