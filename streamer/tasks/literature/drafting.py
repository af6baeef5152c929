"""Drafts summary tokens for speculative decoding."""

from collections.abc import Sequence

_DRAFT_TOKENS = 4


def draft_from_source(
    source: Sequence[int], generated: Sequence[int], _unverified: Sequence[int]
) -> list[int]:
    """Returns the tokens that follow the first match in `source` of the last `generated` tokens."""
    ends = [index + 1 for index, token in enumerate(source) if generated and token == generated[-1]]
    ends.sort(key=lambda end: source[end - 2 : end] != generated[-2:])
    return list(source[ends[0] : ends[0] + _DRAFT_TOKENS]) if ends else []
