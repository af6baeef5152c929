"""Splits and encodes a finding into model inputs, for both inference and training."""

import re
from collections.abc import Mapping

from streamer.text.normalization import normalize_characters

PASSAGE_CHARACTERS = 150  # the paper's input length
MIN_CLAUSE_CHARACTERS = 6  # a shorter clause is rarely a finding of its own
PADDING, UNKNOWN = 0, 1
_SENTENCE = re.compile(r"[^。;!?\n]+[。;!?\n]*")


def normalize_text(text: str) -> str:
    return " ".join(normalize_characters(text).lower().split())


def split_sentences(text: str) -> list[str]:
    """Returns normalized sentences. One longer than PASSAGE_CHARACTERS is split into equal parts."""
    parts = []
    for sentence in filter(None, map(normalize_text, _SENTENCE.findall(normalize_characters(text)))):
        part_count = -(-len(sentence) // PASSAGE_CHARACTERS)
        part_length = -(-len(sentence) // part_count)
        parts += [sentence[start : start + part_length] for start in range(0, len(sentence), part_length)]
    return parts


def split_clauses(sentence: str) -> list[str]:
    """Returns the longer comma-separated clauses of a normalized `sentence`, or none if it has no comma."""
    clauses = sentence.split(",") if "," in sentence else []
    return [clause for clause in clauses if len(clause) >= MIN_CLAUSE_CHARACTERS]


def pack_passages(parts: list[str]) -> list[str]:
    """Packs all `parts`, in order, into passages of at most PASSAGE_CHARACTERS."""
    packed: list[str] = []
    for part in parts:
        if packed and len(packed[-1]) + len(part) <= PASSAGE_CHARACTERS:
            packed[-1] += part
        else:
            packed.append(part)
    return packed


def build_character_ids(characters: str) -> dict[str, int]:
    return {character: index for index, character in enumerate(characters, UNKNOWN + 1)}


def encode_passage(passage: str, ids: Mapping[str, int]) -> list[int]:
    return [ids.get(character, UNKNOWN) for character in passage]
