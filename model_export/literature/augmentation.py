"""Generates the texts on which a student learns from its teacher."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from random import Random

from model_export.datasets.domain_words import read_dictionary_nouns
from streamer.tasks.summary_labels import SummaryPair
from streamer.text.jieba_tokenizers import get_stock_tokenizer

_SENTENCE = re.compile(r"[^。；;]+[。；;]?")
_MAX_SUBJECT_WORD_SHARE = 0.015  # a word in more of the summaries is boilerplate, such as 研究
_MIN_NOUN_COUNT = 5
_MAX_CHARACTERS = 360
_EXCERPT_CHARACTERS = (100, 280)


def generate_variants(pairs: Sequence[SummaryPair], count: int) -> Iterator[str]:
    """Yields shortened texts whose subject words are replaced, so that a summary cannot be memorized."""
    random = Random(0)
    summary_words = [sorted(set(get_stock_tokenizer().cut(pair.summary))) for pair in pairs]
    frequencies = Counter(word for words in summary_words for word in words)
    nouns = [noun for noun, frequency in read_dictionary_nouns().items() if frequency >= _MIN_NOUN_COUNT]
    max_frequency = _MAX_SUBJECT_WORD_SHARE * len(pairs)
    subject_words = [word for word in frequencies if len(word) > 1 and frequencies[word] <= max_frequency]
    replaceable = set(subject_words)
    for pair, words in islice(cycle(zip(pairs, summary_words, strict=True)), count):
        sentences = _SENTENCE.findall(pair.text)
        text = "".join(
            each for index, each in enumerate(sentences) if random.random() > 0.15 + 0.15 * bool(index)
        )
        text = (text or pair.text)[:_MAX_CHARACTERS]
        replaced_share = random.uniform(0.1, 0.8)
        for word in words:
            if word in replaceable and random.random() < replaced_share:
                text = text.replace(word, random.choice(random.choice((nouns, subject_words))))
        yield _vary_full_stops(text, random)


def generate_excerpts(texts: Sequence[str]) -> Iterator[str]:
    """Splits `texts` into runs of sentences, each about as long as an abstract."""
    random = Random(0)
    for text in texts:
        excerpt = ""
        for sentence in _SENTENCE.findall(text):
            excerpt += sentence
            if len(excerpt) > random.randrange(*_EXCERPT_CHARACTERS):
                yield _vary_full_stops(excerpt[:_MAX_CHARACTERS], random)
                excerpt = ""


def _vary_full_stops(text: str, random: Random) -> str:
    """Many journals end a sentence with a period."""
    return text.replace("。", random.choice("。."))
