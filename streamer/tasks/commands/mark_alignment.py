"""Selects the marks that make a labelled action modal or give its exception. A label has no spans."""

import re

from streamer.tasks.commands.preprocessing.delexicalization import DelexicalizedInput
from streamer.tasks.commands.preprocessing.marks import MARK_TYPES
from streamer.tasks.commands.records.grammar import Clause
from streamer.tasks.commands.records.modifier_phrases import CONNECTIVES
from streamer.tasks.commands.records.order_words import ORDER_WORDS
from streamer.tasks.commands.records.qualifiers import MODAL_MARK_TYPES
from streamer.tasks.commands.schema import ActionFields
from streamer.text.normalization import normalize_characters

_CLAUSE = re.compile("[^,。;:]+")
_CAUSE = re.compile("(?:^|(?<=[,。;:]))(?:因|由于)[^,。;:]*,")


def align_marks(
    action: ActionFields, clause: Clause, delexicalized: DelexicalizedInput, text: str
) -> list[str]:
    """Raises ValueError if the label's `condition` or `excepted` is not in `text`."""
    pairs = list(zip(delexicalized.symbols, delexicalized.tokens, strict=True))
    marks = {symbol: token for symbol, token in pairs if token.type in MARK_TYPES}
    values = {symbol for symbols in clause.fields.values() for symbol in symbols}
    anchor = max((token.end for symbol, token in pairs if symbol in values), default=0)
    selected: set[str] = set()

    def select_nearest(mark_types: tuple[str, ...], offset: int) -> None:
        """Prefers the earlier of `mark_types`, and a mark outside a cause."""
        causes = [range(*cause.span()) for cause in _CAUSE.finditer(text)]
        ranked = [
            (
                any(mark.start in cause for cause in causes),
                mark_types.index(mark.type),
                abs(mark.start - offset),
                symbol,
            )
            for symbol, mark in marks.items()
            if mark.type in mark_types
        ]
        selected.update([min(ranked)[-1]] if ranked else [])

    if clause.modality == "conditional" and "condition" in action:
        start, end = _find_phrase(text, "condition", action["condition"])
        following = _CLAUSE.search(text, end)
        selected.update(
            symbol
            for symbol, mark in marks.items()
            if start <= mark.start < end
            or (following and mark.text in CONNECTIVES and end <= mark.start < following.end())
        )
    elif clause.modality:
        verb = ORDER_WORDS[clause.kind].search(text, anchor) if clause.kind in ORDER_WORDS else None
        select_nearest(MODAL_MARK_TYPES[clause.modality], verb.start() if verb else anchor)
    if "excepted" in action:
        start, end = _find_phrase(text, "excepted", action["excepted"])
        select_nearest(("exception",), start)
        selected.update(
            symbol for symbol, mark in marks.items() if mark.start == end and mark.type == "exception"
        )
    return [symbol for symbol in marks if symbol in selected]


def _find_phrase(text: str, key: str, phrase: str) -> tuple[int, int]:
    normalized = "".join(normalize_characters(phrase).upper().split())
    if (start := text.find(normalized)) < 0:
        raise ValueError(f"the text does not give the labelled `{key}`, {phrase}")
    return start, start + len(normalized)
