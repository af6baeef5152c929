"""Joins the lexer's quantities with the tagger's roles and scopes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum
from operator import itemgetter
from typing import NamedTuple

from streamer.tasks.incidents.reading.lexer import find_quantities
from streamer.tasks.incidents.reading.report import NormalizedReport
from streamer.tasks.incidents.reading.roles import (
    MEASURE_ROLES,
    TIME_ROLES,
    UNSTATED_COUNT,
    Relation,
    ReportKind,
    Role,
)
from streamer.tasks.incidents.reading.tagger import TokenTag, WindowTags
from streamer.tasks.incidents.reading.values import UNKNOWN, Quantity, parse_quantity

MAX_UNRELATED_REPORT_PROBABILITY = 0.1
_MIN_SURE_PROBABILITY = 0.75
_MAX_DOUBTFUL_SHARE = 0.25
_CLAUSE = re.compile(r"[^,。;]+|[,。;]")
# Numerals that can be part of other words, as in 无一人死亡, 七成烧伤 and 次日身亡.
_INCIDENTAL = re.compile(r"一.?|[二三四五六七八九十百千]|.[日天]")
_ROLES, _RELATIONS = tuple(Role), tuple(Relation)
_NUMERIC_ROLES = frozenset((*MEASURE_ROLES, *TIME_ROLES))


class Certainty(IntEnum):
    EXCLUDED = 0
    POSSIBLE = 1  # counts only towards `max_grade`
    LIKELY = 2  # counts towards the grade, and causes review if the grade depends on it
    SURE = 3


_SCOPE_CERTAINTIES = dict(zip("0123456789", map(Certainty, (3, 3, 3, 2, 2, 1, 1, 1, 1, 0)), strict=True))
_SCOPE_RUNS = {
    minimum: re.compile(
        f"[{''.join(level for level, each in _SCOPE_CERTAINTIES.items() if each >= minimum)}]+"
    )
    for minimum in Certainty
}


class Mention(NamedTuple):
    role: Role
    start: int
    end: int
    certainty: Certainty
    relations: tuple[Relation, Relation, Relation]  # the lowest, the best and the highest
    quantity: Quantity  # UNKNOWN for a role that is no measure
    match: re.Match[str] | None  # the lexer's quantity; None for words without a number


def _is_mostly_excluded(window: WindowTags) -> bool:
    return 2 * window.scope.count("9") > len(window.scope)


def is_dismissed(window: WindowTags) -> bool:
    """Whether the tagger excludes most of `window`, and is sure that it is no report."""
    return window.report_probability <= MAX_UNRELATED_REPORT_PROBABILITY and _is_mostly_excluded(window)


def _reconcile_scope(window: WindowTags, can_dismiss: bool) -> str:
    """Most of a window can be excluded only if the window is dismissed."""
    if _is_mostly_excluded(window) and not (can_dismiss and is_dismissed(window)):
        return window.scope.replace("9", "8")
    return window.scope


def _reconcile_clause(levels: str) -> str:
    """A scope covers whole clauses, so no part of a clause that is largely in doubt is surely excluded."""
    doubtful_count = sum(map(levels.count, "34567"))
    return levels.replace("9", "8") if doubtful_count > _MAX_DOUBTFUL_SHARE * len(levels) else levels


class ReportScope:
    """Which characters state facts of the accident, as opposed to a drill, a denial or a retracted claim."""

    def __init__(self, text: str, windows: Sequence[WindowTags], *, can_dismiss: bool = False) -> None:
        self._text = text
        self._levels = "".join(_reconcile_scope(window, can_dismiss) for window in windows)
        if "9" in self._levels:
            self._levels = "".join(
                _reconcile_clause(self._levels[slice(*clause.span())]) for clause in _CLAUSE.finditer(text)
            )
        self.likely_text = self.get_text(Certainty.LIKELY)

    def get_certainty(self, offset: int) -> Certainty:
        return _SCOPE_CERTAINTIES[self._levels[offset]]

    def get_text(self, minimum: Certainty) -> str:
        """Returns the stretches whose certainty is at least `minimum`, joined by commas."""
        runs = _SCOPE_RUNS[minimum].finditer(self._levels)
        return ",".join(self._text[run.start() : run.end()] for run in runs)


class TaggedReport:
    def __init__(self, report: NormalizedReport, windows: Sequence[WindowTags], scope: ReportScope) -> None:
        self.report, self.text, self.scope = report, report.text, scope
        self.quantities = find_quantities(report.text)
        # The window that is most like a report decides, so that other text cannot hide one.
        deciding_window = max(windows, key=lambda window: window.report_probability)
        self.report_probability = deciding_window.report_probability
        # The tagger sees one window at a time, but a drill or a retraction can cover the other windows too.
        self.has_excluded_window = any(
            _is_mostly_excluded(window) for window in windows if window is not deciding_window
        )
        self.kind = max(ReportKind, key=deciding_window.kinds.__getitem__)
        self._mentions: dict[Role, list[Mention]] = defaultdict(list)
        tags, window_start = {}, 0
        for window in windows:
            tags.update({window_start + tag[0]: tag for tag in window.tokens})
            window_start += len(window.scope)
        for start, end, tag, match in sorted(self._group_tags(tags), key=itemgetter(0)):
            self._add_mentions(start, end, tag, match)

    def get_mentions(self, role: Role, minimum: Certainty = Certainty.POSSIBLE) -> list[Mention]:
        """Returns them in text order."""
        if role not in self._mentions:
            return []
        return [mention for mention in self._mentions[role] if mention.certainty >= minimum]

    def has_role(self, role: Role) -> bool:
        return role in self._mentions

    def _group_tags(
        self, tags: dict[int, TokenTag]
    ) -> Iterator[tuple[int, int, TokenTag, re.Match[str] | None]]:
        """Yields each tagged quantity, and each run of other characters that have one role."""
        groups = []
        for match in self.quantities:
            offsets = [
                offset
                for offset in range(*match.span())
                if offset in tags and tags[offset][1] in _NUMERIC_ROLES
            ]
            if offsets:
                groups.append((*match.span(), max(map(tags.pop, offsets), key=itemgetter(2)), match))
        # The words around a number, such as the 第 of 第5位, are not a second mention.
        for start, end, tag, _ in groups:
            for offset, step in ((start - 1, -1), (end, 1)):
                while offset in tags and tags[offset][1] == tag[1]:
                    del tags[offset]
                    offset += step
        yield from groups
        start = end = 0
        best: TokenTag | None = None
        for offset, tag in tags.items():
            if best and offset == end and tag[1] == best[1] and (tag[2] > tag[3]) == (best[2] > best[3]):
                best, end = tag if tag[2] > best[2] else best, end + 1
                continue
            if best:
                yield start, end, best, None
            start, end, best = offset, offset + 1, tag
        if best:
            yield start, end, best, None

    def _add_mentions(self, start: int, end: int, tag: TokenTag, match: re.Match[str] | None) -> None:
        _, role_index, probability, harmless_probability, other_role_index, lowest, best, highest, count = tag
        scope = self.scope.get_certainty(start)
        if scope is Certainty.EXCLUDED:
            return
        certainty = (
            Certainty.SURE
            if probability >= _MIN_SURE_PROBABILITY
            else Certainty.LIKELY
            if probability > harmless_probability
            else Certainty.POSSIBLE
        )
        relations = _RELATIONS[lowest], _RELATIONS[best], _RELATIONS[highest]
        for index, role_certainty in ((role_index, certainty), (other_role_index, Certainty.POSSIBLE)):
            role, quantity = _ROLES[index], UNKNOWN
            if role is Role.HARMLESS or (role in TIME_ROLES and not match):
                continue
            if (
                role in MEASURE_ROLES
                and match
                and (count == UNSTATED_COUNT or not _INCIDENTAL.fullmatch(match[0]))
            ):
                quantity = parse_quantity(self.text, match, role) or UNKNOWN
            elif role in MEASURE_ROLES and count != UNSTATED_COUNT:
                quantity = Quantity(count, count)
            self._mentions[role].append(
                Mention(role, start, end, min(scope, role_certainty), relations, quantity, match)
            )
