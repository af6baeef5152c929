"""Replaces each value in a passage with a typed, numbered placeholder.

The model predicts placeholders, so it cannot misspell a value, and passages that differ only in their
values share one cached prediction.
"""

from dataclasses import dataclass
from functools import lru_cache

from streamer.tasks.commands.preprocessing.lexer import Token
from streamer.tasks.commands.preprocessing.marks import MARK_TYPES
from streamer.tasks.commands.values.listings import normalize_place_name

MAX_INPUT_TOKENS = 320
# The maximum number of distinct values of each type in one model input.
PLACEHOLDER_LIMITS = {
    "train": 40,
    "date": 16,
    "place": 40,
    "unknown": 48,
    "org": 16,
    "stock": 8,
    "time": 24,
    "post": 12,
    "speed": 8,
    "direction": 4,
    "number": 12,
    "item": 8,
    "track": 12,
    "switch": 6,
    "nth": 6,
    "duration": 4,
    **dict.fromkeys(MARK_TYPES, 16),
}
# Predictions never refer to tokens of these types, so their placeholders have no number.
UNNUMBERED_TYPES = ("timetable", "route", "consist", "capacity", "code", "n", "line")


@dataclass(slots=True)
class DelexicalizedInput:
    tokens: list[Token]
    symbols: list[str]  # one per token
    model_input: str  # the symbols, joined by spaces
    is_within_limits: bool  # neither the token count nor a placeholder count exceeds its limit


def delexicalize(tokens: list[Token]) -> DelexicalizedInput:
    """Equal values get the same placeholder, which lets the model link their mentions.

    Each mark gets its own, because each has its own role.
    """
    placeholders: dict[tuple[str, str], str] = {}
    counts: dict[str, int] = {}
    symbols, is_within_limits = [], len(tokens) <= MAX_INPUT_TOKENS
    for token in tokens:
        token_type, text = token.type, token.text
        if token_type == "word":
            symbols.append(text)
        elif token_type in UNNUMBERED_TYPES:
            symbols.append(f"<{token_type}>")
        else:
            value = token_type, normalize_place_name(text) if token_type == "place" else text
            if (placeholder := placeholders.get(value)) is None or token_type in MARK_TYPES:
                number = counts[token_type] = counts.get(token_type, -1) + 1
                placeholder = placeholders[value] = f"<{token_type}:{number}>"
                is_within_limits = is_within_limits and number < PLACEHOLDER_LIMITS[token_type]
            symbols.append(placeholder)
    return DelexicalizedInput(tokens, symbols, " ".join(symbols), is_within_limits)


@lru_cache(4096)
def get_symbol_type(symbol: str) -> str:
    return symbol[1:-1].partition(":")[0] if symbol[0] == "<" and len(symbol) > 1 else "word"
