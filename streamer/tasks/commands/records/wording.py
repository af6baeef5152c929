"""Finds wording that the model never saw in training, at the points where it could reverse an order.

A model ignores, with full confidence, a word that never changed a label in its corpus. So its decision that
a word is harmless counts only where the corpus had the same word in the same context.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

import orjson

from streamer.tasks.commands.preprocessing.marks import MARK, get_mark_type
from streamer.tasks.commands.records.clauses import UNKNOWN, VALUE, InputClause
from streamer.tasks.commands.records.order_words import ORDER_VERB

WORDING_FILE = "wording.json"
_BOUNDARY = ","
_PARENTHESIS = re.compile(r"\(([^()]+)\)")
REFERENCE = re.compile(
    "令|上述|以[上下]|下列|[此这]|事项|内容|申请|请求|执行|实施|生效|办理|批|同意|方[可能准]|[再才]"
)
_REQUEST = re.compile("^[请各]|做好")
_MIN_PREDICATE_CHARACTERS = 5  # a verb and its object; 不予照准 has no object, so it is about the order
_MAX_UNFAMILIAR_SHARE = 0.5
_MAX_COMMENT_CHARACTERS = 12

type TokenRange = tuple[int, int]  # the indices of the first and last tokens


@dataclass(frozen=True)
class KnownWording:
    bigrams: frozenset[str]  # of characters, with VALUE for a value and a comma for the end of a clause
    mark_contexts: frozenset[str]  # of the marks that were harmless

    @classmethod
    def load(cls, directory: Path) -> KnownWording:
        content = orjson.loads((directory / WORDING_FILE).read_bytes())
        return cls(frozenset(content["bigrams"]), frozenset(content["mark_contexts"]))

    def save(self, directory: Path) -> None:
        content = {"bigrams": sorted(self.bigrams), "mark_contexts": sorted(self.mark_contexts)}
        (directory / WORDING_FILE).write_bytes(orjson.dumps(content))

    def find_unsure_marks(self, clause: InputClause, harmless_indices: set[int]) -> Iterator[int]:
        for index, contexts in list_mark_contexts(clause, harmless_indices):
            if not self.mark_contexts.issuperset(contexts):
                yield index

    def has_all_words(self, text: str) -> bool:
        """True if each character of `text` forms a known bigram with a neighbour."""
        is_known = [False, *(first + second in self.bigrams for first, second in pairwise(text)), False]
        return not text or all(before or after for before, after in pairwise(is_known))

    def has_unfamiliar_words(self, clause: InputClause) -> bool:
        """True if a new word touches an order's verb, or a short comment on the order is mostly new."""
        text = clause.text
        is_known_word = [len(piece) > 1 for piece in clause.pieces for _ in piece]
        for verb in ORDER_VERB.finditer(text) if clause.is_held else ():
            start, end = verb.span()
            # An unknown adverb can end in a common character, so two characters are checked.
            for offset in (start - 1, start - 2):
                if offset < 0 or is_known_word[offset] or text[offset] == VALUE:
                    break
                if text[offset : offset + 2] not in self.bigrams:
                    return True
            if end < len(text) and not is_known_word[end] and text[end - 1 : end + 1] not in self.bigrams:
                return True
        phrases = _PARENTHESIS.findall(text)
        if not (clause.is_held or clause.is_name) and (clause.is_heading or not clause.precedes_order):
            phrases.append(text)
        return any(map(self._is_unfamiliar_comment, phrases))

    def _is_unfamiliar_comment(self, phrase: str) -> bool:
        if VALUE in phrase or len(phrase) > _MAX_COMMENT_CHARACTERS:
            return False
        bigrams = list_bigrams(phrase)[1:-1] or list_bigrams(phrase)
        return sum(bigram not in self.bigrams for bigram in bigrams) > _MAX_UNFAMILIAR_SHARE * len(bigrams)


def list_bigrams(text: str) -> list[str]:
    return [first + second for first, second in pairwise(f"{_BOUNDARY}{text}{_BOUNDARY}")]


def list_mark_contexts(clause: InputClause, harmless_indices: set[int]) -> Iterator[tuple[int, list[str]]]:
    """Yields each harmless mark that could concern an order: its token index, and its contexts.

    They are its neighbouring character and, for a negation or withdrawal, the kinds that its clause orders.
    """
    text = clause.text
    offsets = accumulate(map(len, clause.pieces), initial=0)
    end = 0
    for index, offset in zip(clause.indices, offsets, strict=False):
        if index not in harmless_indices:
            continue
        matches = MARK.finditer(text, max(offset, end))
        if not (match := next((each for each in matches if get_mark_type(each[0])), None)):
            yield index, [UNKNOWN]  # the word is unknown to the model
            continue
        start, end = match.span()
        if not _is_self_contained(clause, match):
            # A mark at the end of its clause is about what precedes it.
            context = text[start : end + 1] if end < len(text) else f"{text[max(0, start - 1) :]},"
            kinds = clause.kinds if get_mark_type(match[0]) in ("negation", "withdrawal") else ()
            yield index, [context, *(f"{context} {kind}" for kind in kinds)]


def _is_self_contained(clause: InputClause, mark: re.Match[str]) -> bool:
    """True if the mark's clause has its own subject or predicate, and does not refer to an order."""
    text = clause.text
    if clause.is_held or clause.is_heading or REFERENCE.search(text) or ORDER_VERB.search(text):
        return False
    mark_type = get_mark_type(mark[0])
    if clause.precedes_order:  # a state that explains the order, such as 线路不稳
        return mark_type == "negation" and mark.start() > 0
    if mark[0] in ("准备", "计划"):  # a noun in a request to staff, as in 做好售票准备
        return mark.start() > 0 and bool(_REQUEST.search(text))
    following_count = len(text) - mark.end()
    if mark[0] in ("后", "时"):
        return following_count >= 2
    return mark_type in ("negation", "condition") and following_count >= _MIN_PREDICATE_CHARACTERS
