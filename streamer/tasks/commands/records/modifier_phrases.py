"""Finds the words of a condition or an exception, around the marks that the model gave to an action."""

import re

from streamer.tasks.commands.preprocessing.lexer import Token
from streamer.tasks.commands.preprocessing.passage import OffsetRange
from streamer.tasks.commands.records.order_words import ORDER_VERB

_CLAUSE = re.compile(r"[^,。;:()]+")
CONNECTIVES = ("方可", "方能", "方准", "方得", "即可", "才", "再", "则")  # they introduce the consequence
_CONDITION_ENDS = ("后", "时", "之前", "以前", "的话", "情况下", "为准")
_EXCEPTION = re.compile(
    r"(?:除了?(?!外)|不含|不包[括含])(?P<after>.+?)(?:[以之]?外|$)"
    r"|(?:但|其中)?(?P<before>.+?)(?:除外|例外|不在此|不在其|不受此|不适用|豁免|照常)"
)


def find_condition(text: str, marks: list[Token], value_ranges: list[OffsetRange]) -> OffsetRange | None:
    """The condition excludes the action's own values, which are at `value_ranges`."""
    marks = [mark for mark in marks if mark.type != "exception"] or marks
    own_marks = [mark for mark in marks if mark.text not in CONNECTIVES]
    if not own_marks:
        earlier_clauses = list(_CLAUSE.finditer(text, 0, marks[0].start))
        return earlier_clauses[-1].span() if earlier_clauses else None
    first, last = own_marks[0], own_marks[-1]
    start, end = _find_clause(text, first.start)[0], _find_clause(text, last.start)[1]
    if any(start <= value_start < first.start for value_start, _ in value_ranges):
        value_end = max(value_end for value_start, value_end in value_ranges if value_start < first.start)
        start = value_end if first.text in _CONDITION_ENDS else first.start
    if last.text in _CONDITION_ENDS:
        return start, text.index(last.text, last.start) + len(last.text)
    if any(value_start < start for value_start, _ in value_ranges):  # the order's verb may share the clause
        verb = ORDER_VERB.search(text, last.start + len(last.text) + 1, end)
        end = verb.start() if verb and not _CLAUSE.search(text, end) else end
    return start, min([end, *(mark.start for mark in marks if mark.start > last.start)])


def find_exception(text: str, marks: list[Token]) -> OffsetRange | None:
    """Returns the range of 救援列车 in 除救援列车外 or 救援列车除外."""
    mark = next((mark for mark in marks if mark.type == "exception"), marks[0])
    start, end = _find_clause(text, mark.start)
    if mark.text.startswith(("除", "不含", "不包")) and mark.text != "除外":
        start = mark.start
    match = _EXCEPTION.match(text, start, end)
    return match.span(str(match.lastgroup)) if match else None


def _find_clause(text: str, offset: int) -> OffsetRange:
    return next(
        (clause.span() for clause in _CLAUSE.finditer(text) if clause.end() > offset), (offset, offset)
    )
