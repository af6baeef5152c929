"""Selects sentences by score, with trigram blocking."""

from collections.abc import Sequence

from streamer.tasks.reports.document import is_heading
from streamer.text.jieba_tokenizers import get_stock_tokenizer

_MIN_COMPRESSION_RATIO = 3  # limits the target length for a short report
_MAX_CANDIDATES = 200  # bounds the tokenization cost for a highly repetitive report


def select_sentences(
    sentences: Sequence[str], scores: Sequence[float], target_characters: int, required: Sequence[int] = ()
) -> list[int]:
    """Returns the sorted indices of the top sentences whose total length is nearest the target.

    The `required` indices are always selected. Otherwise skips headings, and sentences that share a word
    trigram with a selected one.
    """
    target_characters = min(target_characters, sum(map(len, sentences)) // _MIN_COMPRESSION_RATIO)
    candidates = [index for index, sentence in enumerate(sentences) if not is_heading(sentence)] or range(
        len(sentences)
    )
    selected = list(required)
    seen_trigrams = {trigram for index in required for trigram in extract_word_trigrams(sentences[index])}
    length = sum(len(sentences[index]) for index in required)
    for index in sorted(candidates, key=lambda index: -scores[index])[:_MAX_CANDIDATES]:
        trigrams = extract_word_trigrams(sentences[index])
        if trigrams and seen_trigrams.isdisjoint(trigrams):
            if selected and length + len(sentences[index]) / 2 > target_characters:
                break
            selected.append(index)
            seen_trigrams |= trigrams
            length += len(sentences[index])
    return sorted(selected)


def extract_word_trigrams(sentence: str) -> set[tuple[str, ...]]:
    """A `sentence` of fewer than three words yields one shorter tuple."""
    words = [word for word in get_stock_tokenizer().cut(sentence, HMM=False) if any(map(str.isalnum, word))]
    return {tuple(words[start : start + 3]) for start in range(max(1, len(words) - 2))} - {()}
