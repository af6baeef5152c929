"""Adds the fields that patterns extract without the model: reason, applicant, line and listings."""

import re
from typing import Literal

from streamer.schema.envelope import Span
from streamer.tasks.commands.preprocessing.delexicalization import DelexicalizedInput
from streamer.tasks.commands.preprocessing.lexer import Token
from streamer.tasks.commands.preprocessing.passage import Passage
from streamer.tasks.commands.schema import Action, ActionDetails, Stop
from streamer.tasks.commands.values import listings
from streamer.tasks.commands.values.scope import LINE_PATTERN
from streamer.tasks.commands.values.trains import expand_trains

_REASON = re.compile(
    r"(?:^|(?<=[,。;:、.次车]))(?:因为?|由于|受(?=[^,。;:]{1,30}影响))(?!此)([^,。;:]{1,40})(?=[,:])"
)
_APPLICANT = re.compile(
    r"(?:^|根据|依据|按照|要求|[,:据应依按及和])((?:(?!根据|要求|[及和据]|号)[^,。;:]){2,30}?)的?申请"
)
# Each entry is an action key, its pattern, and a prefilter that is faster than the pattern.
_JUSTIFICATIONS: tuple[tuple[Literal["reason", "applicant"], re.Pattern[str], re.Pattern[str]], ...] = (
    ("reason", _REASON, re.compile("[因由受]")),
    ("applicant", _APPLICANT, re.compile("申请")),
)
_LINE = re.compile(f"({LINE_PATTERN})的?")
_LOCATION_KEYS = ("from", "direction", "km_from_m")
_LISTING_TYPES = {"timetable", "route", "consist", "capacity"}
_KINDS_WITH_LISTINGS = {
    "add",
    "resume",
    "change_stock",
    "roster",
    "divert",
    "attach",
    "detach",
    "change_origin",
}


def add_justifications(actions: list[Action], passage: Passage, part: DelexicalizedInput) -> None:
    """Sets `reason` and `applicant`. Each applies to the actions after it, until the next one."""
    start, end = part.tokens[0].start, part.tokens[-1].end
    for key, pattern, prefilter in _JUSTIFICATIONS:
        if not prefilter.search(passage.text, start, end):
            continue
        candidates = [
            (match[1], passage.get_source_span(*match.span(1)))
            for match in pattern.finditer(passage.text, start, end)
        ]
        for action in actions:
            subject_starts = [
                span[0] for name in _get_subject_keys(action) for span in action["spans"].get(name, ())
            ]
            max_end = max(subject_starts) if subject_starts else passage.get_source_span(start, end)[1]
            # A candidate that contains the action's subject is the order itself, with no comma before it.
            preceding = [
                (text, span)
                for text, span in candidates
                if span[1] <= max_end and not (subject_starts and span[0] <= min(subject_starts) < span[1])
            ]
            if preceding:
                text, span = preceding[-1]
                action[key], action["spans"][key] = text, [span]


def add_lines(actions: list[Action], passage: Passage, part: DelexicalizedInput) -> None:
    """A train-running action is on the line whose name directly precedes its location."""
    text, start, end = passage.text, part.tokens[0].start, part.tokens[-1].end
    lines = {
        passage.get_source_span(match.end(), match.end() + 1)[0]: match
        for match in _LINE.finditer(text, start, end)
        if match.end() < end
    }
    for action in actions if lines else ():
        starts = (span[0] for key in _LOCATION_KEYS for span in action["spans"].get(key, ()))
        if match := next((lines[offset] for offset in starts if offset in lines), None):
            action["line"], action["spans"]["line"] = match[1], [passage.get_source_span(*match.span(1))]


def _get_subject_keys(action: Action) -> tuple[str, ...]:
    return (
        ("trains", "from", "speed_kmh") if action["kind"] == "speed_limit" else ("trains", "from", "revokes")
    )


def add_listings(actions: list[Action], passage: Passage, part: DelexicalizedInput) -> None:
    """A listing applies to the directly preceding train, or to all of `actions` if there is none."""
    actions = [action for action in actions if action.get("of", action["kind"]) in _KINDS_WITH_LISTINGS]
    train_text = ""
    for token in part.tokens:
        if token.type == "train":
            train_text = token.text
        elif token.text in ("。", ";", "编组"):
            train_text = ""
        elif token.type in _LISTING_TYPES:
            span = passage.get_source_span(token.start, token.end)
            trains = expand_trains(train_text) if train_text and token.type != "capacity" else []
            targets = [
                action for action in actions if not trains or set(trains) & set(action.get("trains", ()))
            ]
            if token.type == "timetable":
                _add_timetable(targets, trains, listings.parse_timetable(token.text), span)
            elif token.type != "route" or len(targets) == 1 or trains:
                _set_listing(targets, token, span)


def _add_timetable(targets: list[Action], trains: list[str], stops: list[Stop], span: Span) -> None:
    if len(targets) > 1:
        targets = [action for action in targets if action.get("from") == stops[0]["place"]]
    if len(targets) == 1:
        action = targets[0]
        action.setdefault("timetable", []).append(
            {"trains": trains or action.get("trains", []), "stops": stops}
        )
        action["spans"].setdefault("timetable", []).append(span)


def _set_listing(targets: list[Action], token: Token, span: Span) -> None:
    """Skips an action that already has this listing, or whose first train follows `span`."""
    listing = _parse_listing(token)
    for action in targets:
        if token.type not in action and action["spans"].get("trains", [span])[0] <= span:
            action.update(listing)
            action["spans"][token.type] = [span]


def _parse_listing(token: Token) -> ActionDetails:
    if token.type == "route":
        return {"route": listings.parse_route(token.text)}
    if token.type == "consist":
        return {"consist": listings.parse_consist(token.text)}
    return {"capacity": listings.parse_capacity(token.text)}
