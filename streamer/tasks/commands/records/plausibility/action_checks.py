"""Finds values of one action that cannot be right together."""

import re
from collections.abc import Iterator

from streamer.schema.review_reasons import ReviewCode
from streamer.tasks.commands.records.plausibility.findings import Finding, get_base_kind, get_value_span
from streamer.tasks.commands.schema import Action, Direction
from streamer.tasks.commands.values.measures import MAX_SPEED_KMH

ROUND_TRIP_KINDS = ("add", "roster", "divert", "shunt")  # the train can return to its origin
MAX_SERVICE_SPEED_KMH = 350
MAX_LOCOMOTIVE_SPEED_KMH = 200
MAX_FREIGHT_SPEED_KMH = 160

_TEST_TRAIN = re.compile(r"0?(?:D?J\d+|55\d{3})")
_TEST_RUN = re.compile("试验|试运|检测|联调")
_LOCOMOTIVE_TRAIN = re.compile(r"[ZTKLY]\d+|[1-8]\d{3}")
_FREIGHT_TRAIN = re.compile(r"X\d+|[1-46-8]\d{4}")
_SLASH_FORM = re.compile(r"\d/[A-Z]{0,2}\d")


def check_action_values(actions: list[Action], item_text: str) -> Iterator[Finding]:
    """`actions` are those of the item whose text is `item_text`."""
    is_test_run, has_slash_form = bool(_TEST_RUN.search(item_text)), bool(_SLASH_FORM.search(item_text))
    for action in actions:
        if "to" in action or "km_to_m" in action:
            yield from _check_endpoints(action)
        # A speed above MAX_SPEED_KMH is already `impossible_speed`.
        speed = action.get("speed_kmh")
        if (
            speed
            and (maximum := _get_maximum_speed(action, is_test_run=is_test_run)) < speed <= MAX_SPEED_KMH
        ):
            detail = f"{speed} km/h exceeds the {maximum} km/h at which these trains can run"
            yield Finding(ReviewCode.IMPLAUSIBLE_SPEED, detail, get_value_span(action, "speed_kmh"), [action])
        if get_base_kind(action) == "reverse_running" and action["kind"] not in ("prohibit", "cancel"):
            yield from _check_reverse_track(action, has_slash_form=has_slash_form)


def _check_endpoints(action: Action) -> Iterator[Finding]:
    if "km_to_m" in action and action["km_to_m"] == action.get("km_from_m"):
        detail = f"the range starts and ends at {action['km_to_m']} m"
        yield Finding(ReviewCode.SAME_ENDPOINTS, detail, get_value_span(action, "km_to_m"), [action])
    if (
        "to" in action
        and action["to"] == action.get("from")
        and get_base_kind(action) not in ROUND_TRIP_KINDS
    ):
        detail = f"`from` and `to` are both {action['to']}"
        yield Finding(ReviewCode.SAME_ENDPOINTS, detail, get_value_span(action, "to"), [action])


def _get_maximum_speed(action: Action, *, is_test_run: bool) -> int:
    trains = action.get("trains", [])
    if action.get("train_class") == "freight" or any(map(_FREIGHT_TRAIN.fullmatch, trains)):
        return MAX_FREIGHT_SPEED_KMH
    if trains and (all(map(_TEST_TRAIN.fullmatch, trains)) or is_test_run):
        return MAX_SPEED_KMH
    return (
        MAX_LOCOMOTIVE_SPEED_KMH if any(map(_LOCOMOTIVE_TRAIN.fullmatch, trains)) else MAX_SERVICE_SPEED_KMH
    )


def get_train_direction(train: str) -> Direction:
    """An even number is an up train, and an odd number is a down train."""
    return "down" if train.endswith(("1", "3", "5", "7", "9")) else "up"


def _check_reverse_track(action: Action, *, has_slash_form: bool) -> Iterator[Finding]:
    trains, direction = action.get("trains", []), action.get("direction")
    own_trains = [train for train in trains if get_train_direction(train) == direction]
    # A train such as K600/599 changes direction on its route, so either of its numbers can apply.
    if own_trains and (len(own_trains) == len(trains) or not has_slash_form):
        detail = f"the {direction} track is the normal track of {own_trains[0]}"
        yield Finding(ReviewCode.REVERSE_ON_OWN_TRACK, detail, get_value_span(action, "direction"), [action])
