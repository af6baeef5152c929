"""Builds the vocabulary, and encodes summary pairs as training examples."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from model_export.datasets.domain_words import extract_domain_words
from streamer.errors import SetupError
from streamer.tasks.literature.vocabulary import SummaryVocabulary, TokenizedSource
from streamer.tasks.summary_labels import SummaryPair
from streamer.text.normalization import normalize_characters

_WORD_LIFT = 2


class SummaryExample(NamedTuple):
    source: TokenizedSource
    ids: list[int]
    target: list[int]


def encode_pair(pair: SummaryPair, vocabulary: SummaryVocabulary) -> SummaryExample:
    source = vocabulary.tokenize_source(pair.text)
    target = vocabulary.tokenize_summary(pair.summary, source)
    return SummaryExample(source, vocabulary.encode(source.entries), vocabulary.encode(target))


def truncate_sources(examples: list[SummaryExample], positions: int) -> list[SummaryExample]:
    """Truncates each source to the length that the task uses."""
    if any(len(each.target) > positions for each in examples):
        raise SetupError(f"A summary is longer than the generator's {positions} positions. Shorten it.")
    if truncated_count := sum(len(each.ids) > positions for each in examples):
        print(f"{truncated_count} texts exceed the generator's {positions} positions, and are truncated.")
    return [each._replace(ids=[*each.ids[:-1][: positions - 1], each.ids[-1]]) for each in examples]


def build_vocabulary(texts: Sequence[str], max_words: int) -> SummaryVocabulary:
    """Contains the characters of `texts`, the common GB 2312 characters, and the domain words."""
    counts = Counter(normalize_characters("".join(texts)))
    common = (bytes((row, cell)) for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF))
    characters = {*b"".join(list(common)[:3755]).decode("gb2312"), *(c for c in counts if counts[c] > 1)}
    return SummaryVocabulary(
        sorted(each for each in characters if not (each.isspace() or (each.isascii() and each.isalnum()))),
        extract_domain_words(texts, max_words, _WORD_LIFT) if max_words else [],
    )
