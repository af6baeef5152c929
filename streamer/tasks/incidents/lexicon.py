"""Reads the `--lexicon` file."""

import re
from pathlib import Path

from streamer.errors import SetupError
from streamer.text.normalization import normalize_characters

_LEXICON_WORD = re.compile(r"[\u4e00-\u9fffA-Z]{1,30}")


def read_lexicon(path: Path) -> dict[str, str]:
    """Parses lines of `word` or `word = synonym`. Maps each word to its synonym, or to itself."""
    try:
        lines = normalize_characters(path.read_text(encoding="utf-8-sig")).upper().split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise SetupError(f"The lexicon {path} cannot be read as UTF-8 text: {error}") from error
    lexicon = {}
    for line_number, line in enumerate(lines, 1):
        if entry := line.partition("#")[0].strip():
            terms = [term.strip() for term in entry.split("=", 1)]
            if not all(map(_LEXICON_WORD.fullmatch, terms)):
                raise SetupError(
                    f"{path}, line {line_number}: write one word of Chinese characters or letters, "
                    "or `word = synonym`."
                )
            lexicon[terms[0]] = terms[-1]
    return lexicon
