"""Splits an item into parts, each of which is one model input. Most items have one part."""

from itertools import pairwise

from streamer.tasks.commands.preprocessing.delexicalization import (
    MAX_INPUT_TOKENS,
    PLACEHOLDER_LIMITS,
    DelexicalizedInput,
    delexicalize,
)
from streamer.tasks.commands.preprocessing.lexer import Token

_MAX_PREAMBLE_TOKENS = 30  # the tokens before a roster list, which are prepended to each roster
_MAX_TRAINS = 20  # with more, the prediction would exceed its maximum length


def split_parts(tokens: list[Token]) -> tuple[list[DelexicalizedInput], bool]:
    """Returns the parts, and whether a size limit forced a split, which can lose an order's context."""
    parts, is_force_split = [], False
    for segment in _split_rosters(tokens):
        part = delexicalize(segment)
        if _is_within_model_limits(part):
            parts.append(part)
        else:
            parts += map(delexicalize, _split_windows(segment))
            is_force_split = True
    return parts, is_force_split


def _is_within_model_limits(part: DelexicalizedInput) -> bool:
    if part.symbols.count("开") <= _MAX_TRAINS:
        return part.is_within_limits
    departure_count = sum(
        token.type == "train" and previous.text == "开" for previous, token in pairwise(part.tokens)
    )
    return part.is_within_limits and departure_count <= _MAX_TRAINS


def _split_rosters(tokens: list[Token]) -> list[list[Token]]:
    """Returns one segment for each `date, stock: trains` line, prefixed with the list's preamble."""
    starts = []
    for index, token in enumerate(tokens[:-1]):
        if token.type != "stock" and token.text != "NULL":
            continue
        next_text = tokens[index + 1].text
        if next_text == ":" or (next_text == "担当" and index > 1 and tokens[index - 2].type == "n"):
            start = index - 2 if token.text == "NULL" else index
            has_date = start >= 2 and tokens[start - 2].type == "date" and tokens[start - 1].text == ","
            starts.append(start - 2 if has_date else max(0, start))
    if (
        len(starts) < 2
        or starts[0] > _MAX_PREAMBLE_TOKENS
        or any(token.type == "train" for token in tokens[: starts[0]])
    ):
        return [tokens]
    segments: list[list[Token]] = []
    preamble = tokens[: starts[0]]
    for start, end in pairwise([*starts, len(tokens)]):
        line = tokens[start:end]
        if line and line[0].type == "date":
            # This date replaces the preamble, for this line and the following undated lines.
            segments.append(line if segments else preamble + line)
            preamble = line[:2]
        else:
            segments.append(preamble + line)
    return segments


def _split_windows(tokens: list[Token]) -> list[list[Token]]:
    """Returns windows within the model's limits, split after a sentence or else after a clause."""
    windows, start = [], 0
    while start < len(tokens):
        remaining_counts = {**PLACEHOLDER_LIMITS, "train": _MAX_TRAINS}
        end, sentence_end, clause_end = start, 0, 0
        while end < min(len(tokens), start + MAX_INPUT_TOKENS) and remaining_counts.get(tokens[end].type, 1):
            token = tokens[end]
            if token.type in remaining_counts:
                remaining_counts[token.type] -= 1
            end += 1
            sentence_end = end if token.text in "。;" else sentence_end
            clause_end = end if token.text in ",、" else clause_end
        split_index = end if end == len(tokens) else sentence_end or clause_end or end
        windows.append(tokens[start:split_index])
        start = split_index
    return windows
