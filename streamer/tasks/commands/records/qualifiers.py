"""Sets the fields that come from an action's modality and flags, and finds their words in the text."""

from collections.abc import Iterator
from typing import Any

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.commands.preprocessing.lexer import Token
from streamer.tasks.commands.preprocessing.passage import Passage
from streamer.tasks.commands.records.flag_wording import FLAG_WORDING
from streamer.tasks.commands.records.grammar import TRAIN_CLASSES
from streamer.tasks.commands.records.modifier_phrases import find_condition, find_exception
from streamer.tasks.commands.records.plan import PlannedAction
from streamer.tasks.commands.schema import Action

# The action field that each flag sets.
FLAG_FIELDS: dict[str, tuple[str, object]] = {
    **{name: ("train_class", name) for name in TRAIN_CLASSES},
    "receipt": ("starts", "receipt"),
    "further_order": ("ends", "further_order"),
    "daily": ("daily", True),
    "both_tracks": ("direction", "both"),
}
OTHER_TRACK = {"up": "down", "down": "up"}
MODAL_MARK_TYPES = {
    "prohibit": ("negation", "withdrawal"),
    "cancel": ("withdrawal", "negation"),
    "conditional": ("condition",),
}


def add_qualifiers(
    action: Action, planned: PlannedAction, passage: Passage, tokens: list[Token]
) -> list[ReviewReason]:
    """Returns a reason for each qualifier that no word of the text supports."""
    return [*_apply_flags(action, planned, passage, tokens), *_apply_marks(action, planned, passage, tokens)]


def _apply_flags(
    action: Action, planned: PlannedAction, passage: Passage, tokens: list[Token]
) -> Iterator[ReviewReason]:
    fields: Any = action  # the keys are variables
    spans = action["spans"]
    anchor = tokens[max(planned.list_token_indices(), default=0)].start
    for flag in planned.flags:
        if flag not in FLAG_WORDING:
            continue
        matches = FLAG_WORDING[flag].finditer(passage.text, tokens[0].start, tokens[-1].end)
        if not (match := min(matches, key=lambda match: abs(match.start() - anchor), default=None)):
            if flag != "receipt":  # an order with no start also holds from its receipt
                yield ReviewReason(ReviewCode.UNSUPPORTED_KIND, f"no word in the text says `{flag}`")
        elif flag in FLAG_FIELDS:
            key, value = FLAG_FIELDS[flag]
            fields[key], spans[key] = value, [passage.get_source_span(*match.span())]
        elif action.get("direction") in OTHER_TRACK:
            fields["direction"] = OTHER_TRACK[action["direction"]]
        else:
            yield ReviewReason(
                ReviewCode.INCOMPLETE_ACTION, f"the text does not say which track {match[0]} is"
            )
    if "start_train" in action:
        action["starts"], spans["starts"] = "train", spans["start_train"]
    if planned.is_open_ended and len(action.get("dates", ())) == 1 and "ends" not in action:
        action["ends"], spans["ends"] = "further_order", spans["dates"]


def _apply_marks(
    action: Action, planned: PlannedAction, passage: Passage, tokens: list[Token]
) -> Iterator[ReviewReason]:
    fields: Any = action
    marks = [tokens[index] for index in planned.mark_indices]
    phrases = {}
    if modality := planned.modality:
        action["kind"], action["of"] = modality, planned.kind
        if own_marks := [mark for mark in marks if mark.type in MODAL_MARK_TYPES[modality]]:
            starts = (passage.text.index(mark.text, mark.start) for mark in own_marks)
            action["spans"]["of"] = [
                passage.get_source_span(start, start + len(mark.text))
                for start, mark in zip(starts, own_marks, strict=True)
            ]
        else:
            yield ReviewReason(ReviewCode.UNSUPPORTED_KIND, f"no word in the text orders `{modality}`")
    if modality == "conditional":
        values = [
            tokens[index] for index in planned.list_token_indices() if index not in planned.mark_indices
        ]
        value_ranges = [(token.start, token.end) for token in values]
        phrases["condition"] = find_condition(passage.text, marks, value_ranges) if marks else None
    if "excepted" in planned.flags:
        phrases["excepted"] = find_exception(passage.text, marks) if marks else None
    for key, offsets in phrases.items():
        if offsets and offsets[0] < offsets[1]:
            fields[key], action["spans"][key] = (
                passage.text[slice(*offsets)],
                [passage.get_source_span(*offsets)],
            )
        else:
            yield ReviewReason(ReviewCode.INCOMPLETE_ACTION, f"the words of `{key}` were not found")
