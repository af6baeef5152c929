"""Collects a record's review reasons, and sets the status of each action that they concern."""

from collections.abc import Sequence

from streamer.schema.review_reasons import ReviewReason
from streamer.tasks.commands.schema import Action

# A reason can concern every action of an item, so without a limit the record's size would be quadratic.
MAX_ACTION_REASONS = 10


class ReviewLog:
    def __init__(self) -> None:
        self._reasons: dict[ReviewReason, None] = {}

    def add_reasons(
        self, reasons: Sequence[ReviewReason], actions: Sequence[Action], item_number: int | None = None
    ) -> None:
        """Adds `reasons` to the record, with `item_number` if given, and to each of `actions`."""
        if not reasons:
            return
        distinct_reasons = list(dict.fromkeys(reasons))
        for reason in distinct_reasons:
            self._reasons[reason if item_number is None else reason.add_suffix(f"(item {item_number})")] = (
                None
            )
        texts = list(map(str, distinct_reasons[:MAX_ACTION_REASONS]))
        for action in actions:
            action["status"] = "review"
            action["review"] = list(dict.fromkeys([*action["review"], *texts]))[:MAX_ACTION_REASONS]

    def list_reasons(self) -> list[ReviewReason]:
        return list(self._reasons)
