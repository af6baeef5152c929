"""Selects the sentences that best match a report's reference summary."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from model_export.evaluation.rouge import compute_overlap_f1


def select_oracle_sentences(sentences: Sequence[str], summary: str) -> list[int]:
    """Greedy: takes the sentence that most raises ROUGE-2, until none does."""
    reference = Counter(pairwise(summary))
    bigrams = {index: Counter(pairwise(sentence)) for index, sentence in enumerate(sentences)}
    chosen: list[int] = []
    selected_bigrams: Counter[tuple[str, str]] = Counter()
    best = 0.0
    while bigrams:
        # Counts only the unmatched reference bigrams, since a report may have thousands of sentences.
        unmatched, size = reference - selected_bigrams, reference.total() + selected_bigrams.total()
        matched_count = reference.total() - unmatched.total()
        index = max(
            bigrams,
            key=lambda candidate: (
                (matched_count + (bigrams[candidate] & unmatched).total())
                / (size + bigrams[candidate].total() or 1)
            ),
        )
        selected_bigrams += bigrams.pop(index)
        if (score := compute_overlap_f1(reference, selected_bigrams)) <= best:
            break
        chosen.append(index)
        best = score
    return sorted(chosen)
