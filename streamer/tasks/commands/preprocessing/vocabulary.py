"""A parser model's symbols and words, and the station names that its lexer recognizes."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import orjson

from streamer.tasks.commands.preprocessing.lexer import Lexer

VOCABULARY_FILE = "vocabulary.json"
SPECIAL_SYMBOLS = ("[pad]", "[begin]", "[stop]")
PAD, BEGIN, STOP = range(3)


@dataclass(frozen=True)
class Vocabulary:
    symbols: list[str]  # markers and placeholders
    words: list[str]
    stations: list[str]

    @classmethod
    def load(cls, directory: Path) -> Vocabulary:
        return cls(**orjson.loads((directory / VOCABULARY_FILE).read_bytes()))

    def save(self, directory: Path) -> None:
        (directory / VOCABULARY_FILE).write_bytes(orjson.dumps(asdict(self)))

    @cached_property
    def entries(self) -> list[str]:
        return self.symbols + self.words

    @cached_property
    def ids(self) -> dict[str, int]:
        return {entry: index for index, entry in enumerate(self.entries)}

    @cached_property
    def marker_count(self) -> int:
        """The special symbols and the markers have the lowest ids."""
        return sum(symbol[0] == "[" for symbol in self.symbols)

    @cached_property
    def lexer(self) -> Lexer:
        return Lexer(self.words, self.stations, is_format_1=self.is_format_1)

    @cached_property
    def is_format_1(self) -> bool:
        """A format 1 model has no symbols for marks, scope or validity."""
        return "[prohibit]" not in self.symbols

    def encode(self, symbols: list[str]) -> list[int]:
        return [*map(self.ids.__getitem__, symbols), STOP]
