"""The result of a plausibility check."""

from typing import NamedTuple

from streamer.schema.envelope import Span
from streamer.schema.review_reasons import ReviewCode
from streamer.tasks.commands.schema import Action


class Finding(NamedTuple):
    code: ReviewCode
    detail: str
    span: Span | None  # in the source text; None if the action has no value from the text
    actions: list[Action]  # those that it concerns


def get_value_span(action: Action, *keys: str) -> Span | None:
    """Returns the first span of the first of `keys` that `action` has."""
    return next((spans[0] for key in keys if (spans := action["spans"].get(key))), None)


def get_base_kind(action: Action) -> str:
    return action.get("of", action["kind"])
