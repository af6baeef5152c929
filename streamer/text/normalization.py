"""Maps the variants of a character to one form, and preserves offsets."""

import unicodedata
from functools import cache

from opencc import OpenCC

# 乾 and 瞭 are also simplified characters (乾县, 瞭望), so a conversion without context corrupts them.
_OVERRIDES = {
    **dict.fromkeys("‐‑‒–—―−─━﹘﹣－", "-"),
    **dict.fromkeys("〜∼～", "~"),
    **dict.fromkeys("【〔〖", "["),
    **dict.fromkeys("】〕〗", "]"),
    **dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\u00ad\t", " "),
    **dict.fromkeys("\r\v\f\x85\u2028\u2029", "\n"),
    **{numeral: numeral for numeral in "ⅠⅤⅩ"},  # like Ⅱ and Ⅲ, they stay as written in a yard's name
    "∶": ":",
    "乾": "乾",
    "瞭": "瞭",
}


@cache
def _get_simplifier() -> OpenCC:
    return OpenCC("t2s")


class _NormalizationTable(dict[int, str]):
    def __missing__(self, code_point: int) -> str:
        character = chr(code_point)
        normalized = unicodedata.normalize("NFKC", character)
        if unicodedata.category(character) == "Lo":
            normalized = _get_simplifier().convert(normalized)
        self[code_point] = normalized if len(normalized) == 1 else character
        return self[code_point]


_TABLE = _NormalizationTable(str.maketrans(_OVERRIDES))


def normalize_characters(text: str) -> str:
    """Converts to half-width, simplified, and one form of dash and line break. Preserves the length."""
    return text.translate(_TABLE)
