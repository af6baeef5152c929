"""Extracts domain-specific words from texts segmented with jieba."""

import re
from collections import Counter
from collections.abc import Iterable

from streamer.text.jieba_tokenizers import get_stock_tokenizer
from streamer.text.normalization import normalize_characters

_WORD = re.compile(r"[\u4e00-\u9fff]{2,8}")
_MIN_DOCUMENT_FREQUENCY = 3
_UNLISTED_WORD_COUNT = 3  # jieba's dictionary has no count below this


def extract_domain_words(texts: Iterable[str], max_words: int, min_lift: float) -> list[str]:
    """Returns words `min_lift` times as frequent in `texts` as in general Chinese, by document frequency."""
    tokenizer = get_stock_tokenizer()
    term_counts: Counter[str] = Counter()
    document_counts: Counter[str] = Counter()
    for text in texts:
        words = tokenizer.lcut(normalize_characters(text))
        term_counts.update(words)
        document_counts.update(dict.fromkeys(words, 1))
    scale = tokenizer.total / max(1, term_counts.total())
    return [
        word
        for word, count in document_counts.most_common()
        if count >= _MIN_DOCUMENT_FREQUENCY
        and _WORD.fullmatch(word)
        and term_counts[word] * scale >= min_lift * (tokenizer.FREQ.get(word) or _UNLISTED_WORD_COUNT)
    ][:max_words]


def read_dictionary_nouns() -> dict[str, int]:
    """Returns the nouns of jieba's dictionary, with their counts."""
    with get_stock_tokenizer().get_dict_file() as dictionary:
        entries = (line.decode().split() for line in dictionary)
        return {word: int(count) for word, count, word_class in entries if word_class in ("n", "nz", "l")}
