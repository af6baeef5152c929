"""Bounds the nesting of JSON. orjson writes at most 254 levels, and reads at most 1,024."""

import re
from typing import Any

from streamer.errors import InvalidInputError

MAX_DEPTH = 250
# Past MAX_DEPTH, so that a truncated value is still found to be too deep.
_TRUNCATION_DEPTH = 300
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(?P<opening>[\[{])|(?P<closing>[\]}])', re.DOTALL)


def build_depth_error(subject: str = "the message") -> InvalidInputError:
    return InvalidInputError("too_deep", f"{subject} is nested too deeply; keep it within {MAX_DEPTH} levels")


def exceeds_depth(value: object, max_depth: int = MAX_DEPTH) -> bool:
    level: list[Any] = [value]
    for _ in range(max_depth + 1):
        if not (containers := [each for each in level if isinstance(each, dict | list)]):
            return False
        level = [
            child for each in containers for child in (each.values() if isinstance(each, dict) else each)
        ]
    return True


def truncate_json(content: str) -> str:
    """Replaces each value of excessive depth with 0, so that a parser can read the keys beside it."""
    pieces = []
    depth = start = 0
    for token in _TOKEN.finditer(content):
        if token.lastgroup == "opening":
            depth += 1
            if depth == _TRUNCATION_DEPTH:
                pieces.append(content[start : token.start()] + "0")
        elif token.lastgroup == "closing":
            if depth == _TRUNCATION_DEPTH:
                start = token.end()
            depth -= 1
    return "".join(pieces) + (content[start:] if depth < _TRUNCATION_DEPTH else "")


def truncate_value(value: object, depth: int = 1) -> object:
    """The equivalent of `truncate_json` for a value that is yet to be serialised."""
    if not isinstance(value, dict | list | tuple):
        return value
    if depth == _TRUNCATION_DEPTH:
        return 0
    if isinstance(value, dict):
        return {key: truncate_value(child, depth + 1) for key, child in value.items()}
    return [truncate_value(child, depth + 1) for child in value]
