"""Converts between text and vocabulary entries, for both inference and training.

A number, a Latin word or a rare character becomes a numbered placeholder that the model can only copy,
so it cannot misspell a number or a name.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import orjson
from ahocorasick_rs import AhoCorasick, MatchKind

from streamer.text.normalization import normalize_characters

VOCABULARY_FILE = "vocabulary.json"
PAD, UNKNOWN, BEGIN, STOP = range(4)
PLACEHOLDERS = {kind: [f"<{kind}{index}>" for index in range(64)] for kind in ("figure", "name")}
SYMBOLS = ["<pad>", "<unknown>", "<begin>", "<stop>", *PLACEHOLDERS["figure"], *PLACEHOLDERS["name"]]
_VERBATIM = re.compile(r"([0-9A-Za-z]++(?:[./\-+][0-9A-Za-z]++|(?<=[0-9]),[0-9]{3}(?![0-9]))*+%?)")
_FULL_WIDTH = str.maketrans(",:;?!()", "，：；？！（）")


class TokenizedSource(NamedTuple):
    entries: list[str]
    placeholders: dict[str, str]  # original text -> placeholder


class SummaryVocabulary:
    def __init__(self, characters: Iterable[str], words: Sequence[str]) -> None:
        self.characters, self.words = list(characters), list(words)
        self.entries = [*SYMBOLS, *self.characters, *self.words]
        self.ids = {entry: index for index, entry in enumerate(self.entries)}
        self._word_matcher = AhoCorasick(self.words, MatchKind.LeftmostLongest)

    @classmethod
    def load(cls, directory: Path) -> Self:
        return cls(**orjson.loads((directory / VOCABULARY_FILE).read_bytes()))

    def save(self, directory: Path) -> None:
        (directory / VOCABULARY_FILE).write_bytes(
            orjson.dumps({"characters": self.characters, "words": self.words})
        )

    def tokenize_source(self, text: str) -> TokenizedSource:
        source = TokenizedSource([], {})
        unused_placeholders = {kind: iter(names) for kind, names in PLACEHOLDERS.items()}
        for token, is_known in self._split_tokens(text):
            if not is_known and token not in source.placeholders:
                kind = "figure" if token[0].isdigit() else "name"
                source.placeholders[token] = next(unused_placeholders[kind], SYMBOLS[UNKNOWN])
            source.entries.append(token if is_known else source.placeholders[token])
        return source

    def tokenize_summary(self, summary: str, source: TokenizedSource) -> list[str]:
        """Returns the entries of `summary`, omitting numbers and names that are not in `source`."""
        entries = (
            token if is_known else source.placeholders.get(token)
            for token, is_known in self._split_tokens(summary)
        )
        return [entry for entry in entries if entry and entry != SYMBOLS[UNKNOWN]]

    def encode(self, entries: Iterable[str]) -> list[int]:
        return [BEGIN, *map(self.ids.__getitem__, entries), STOP]

    def _split_tokens(self, text: str) -> Iterator[tuple[str, bool]]:
        """Yields each token, and whether it is in the vocabulary."""
        for index, part in enumerate(_VERBATIM.split(normalize_characters(text))):
            if index % 2:
                yield part, False
                continue
            part, offset = "".join(part.split()), 0
            for _, start, end in [
                *self._word_matcher.find_matches_as_indexes(part),
                (0, len(part), len(part)),
            ]:
                yield from ((character, character in self.ids) for character in part[offset:start])
                if end > start:
                    yield part[start:end], True
                offset = end


def detokenize_entries(entries: Iterable[str], source: TokenizedSource) -> str:
    """Converts `entries` to text, omitting special symbols and placeholders that are not in `source`."""
    surface_forms = dict.fromkeys(SYMBOLS, "") | {
        entry: token for token, entry in source.placeholders.items()
    }
    surface_forms[SYMBOLS[UNKNOWN]] = ""
    text = ""
    for token in filter(None, (surface_forms.get(entry, entry) for entry in entries)):
        # Without a separator, two adjacent numbers would merge into one.
        needs_separator = text and _VERBATIM.fullmatch(text[-1] + token[0])
        text += f" {token}" if needs_separator else token
    return re.sub(r"(?<![0-9])[,:]|[,:](?![0-9])|[;?!()]", lambda mark: mark[0].translate(_FULL_WIDTH), text)
