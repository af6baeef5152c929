"""Segments a report into the model's vocabulary words, for both inference and training."""

import re
from collections.abc import Collection, Mapping

from rjieba import Jieba

from streamer.tasks.incidents.reading.trains import FREIGHT, PASSENGER, TRAIN_NUMBER, classify_train_number
from streamer.text.numerals import AMOUNT, DECIMAL

PADDING, UNKNOWN, BREAK = "_", "?", ","
# Normalization maps circled letters to plain ones, so these cannot occur in a report.
TRAIN_MASKS, NUMBER_MASK = {PASSENGER: "Ⓟ", FREIGHT: "Ⓕ", None: "Ⓣ"}, "Ⓝ"
_MASKS = {NUMBER_MASK, *TRAIN_MASKS.values()}
LEXICON_FREQUENCY = 20_000  # enough for jieba to prefer a lexicon word to its parts

_TIME_OR_LOCATION = re.compile(
    rf"{DECIMAL}(?:[年月日]|[时点:](?:{DECIMAL}分?)?许?|公里{DECIMAL}米处?)|K[0-9]{{1,4}}\+[0-9]{{1,3}}M?处?"
)
_NUMBER = re.compile(rf"{AMOUNT}(?=[余多]?(?:[人名辆节台位道号元米个死伤头列]|小时|分钟))|[0-9][0-9.]*")
_BREAKS = re.compile(r"[,。;:!?]+")
_NON_WORD_CHARACTERS = re.compile(r"[^\u4e00-\u9fffA-ZⓅⒻⓉⓃ,]+")


class WordSegmenter:
    """jieba's precise mode, in its Rust implementation, with only the given words as its dictionary."""

    def __init__(
        self, frequencies: Mapping[str, int], stop_words: Collection[str], lexicon: Mapping[str, str]
    ) -> None:
        self._frequencies, self._stop_words, self._lexicon = frequencies, frozenset(stop_words), lexicon
        self._tokenizer = Jieba.empty()
        for word, frequency in {**frequencies, **dict.fromkeys(lexicon, LEXICON_FREQUENCY)}.items():
            self._tokenizer.add_word(word, frequency, None)

    def segment_text(self, text: str) -> list[str]:
        """Returns the words of a normalized `text`, with BREAK between clauses and with numbers masked."""
        masked = TRAIN_NUMBER.sub(lambda train: TRAIN_MASKS[classify_train_number(train[0])], text)
        masked = _NUMBER.sub(NUMBER_MASK, _TIME_OR_LOCATION.sub("", masked))
        words: list[str] = []
        for clause in _NON_WORD_CHARACTERS.sub("", _BREAKS.sub(BREAK, masked)).split(BREAK):
            if clause_words := self._segment_clause(clause):
                words += [BREAK, *clause_words]
        return words[1:]

    def _segment_clause(self, clause: str) -> list[str]:
        words = []
        for word in self._tokenizer.cut(clause, hmm=False):
            if word in self._stop_words:
                continue
            synonym = self._lexicon.get(word, word)
            if synonym in self._frequencies:
                words.append(synonym)
            elif synonym != word:
                words += [
                    part for part in self._tokenizer.cut(synonym, hmm=False) if part in self._frequencies
                ]
            else:
                words.append(UNKNOWN)
        return words


def compute_vocabulary_coverage(words: list[str]) -> float:
    """Returns the fraction of characters in multi-character words. Unknown text splits into single ones."""
    lengths = [len(word) for word in words if word != BREAK and word not in _MASKS]
    return sum(length for length in lengths if length > 1) / max(1, sum(lengths))
