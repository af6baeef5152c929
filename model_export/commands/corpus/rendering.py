"""Replaces a draft's sentinels with their values, and records the span of every labelled value."""

import re
from dataclasses import dataclass

from model_export.commands.corpus.draft import FIRST_SENTINEL, MARK_END, SENTINEL, UNTIMED, CommandDraft
from streamer.tasks.commands.preprocessing.passage import OffsetRange
from streamer.tasks.commands.records.grammar import FLAGS


@dataclass(frozen=True)
class AnnotatedAction:
    kind: str
    modality: str | None
    fields: dict[str, list[OffsetRange]]  # a flag has no span


@dataclass(frozen=True)
class AnnotatedText:
    text: str
    actions: list[AnnotatedAction]


def render_draft(draft: CommandDraft, text: str) -> AnnotatedText:
    station_share = draft.random.choice((0, 0.1, 0.5, 0.9, 1, 1, 1))
    spans: dict[str, OffsetRange] = {}
    offset = 0

    def substitute_value(match: re.Match[str]) -> str:
        nonlocal offset
        letter, spelling = draft.values[ord(match[0]) - FIRST_SENTINEL]
        start = match.start() + offset
        spans.setdefault(match[0], (start, start + len(spelling)))
        if letter == MARK_END:
            start_sentinel = chr(ord(match[0]) - 1)
            spans[start_sentinel] = spans[start_sentinel][0], start
        elif letter == "p" and spelling[-1] not in "所场" and draft.sample_bool(station_share):
            spelling += "" if text.startswith("站", match.end()) else "站"
        offset += len(spelling) - 1
        return spelling

    text = SENTINEL.sub(substitute_value, text)
    actions = []
    for action in draft.actions:
        fields = {
            name: [] if name in FLAGS else [spans[value] for value in values]
            for name, values in action.fields.items()
            if name != UNTIMED
        }
        actions.append(AnnotatedAction(action.kind, action.modality, fields))
    return AnnotatedText(text, actions)
