"""Finds pairs of train-running actions that contradict each other, anywhere in one command."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from datetime import date

from streamer.schema.review_reasons import ReviewCode
from streamer.tasks.commands.records.plausibility.findings import Finding, get_base_kind, get_value_span
from streamer.tasks.commands.schema import RUNNING_KINDS, Action
from streamer.tasks.commands.values.measures import MAX_SECTION_METERS

# The actions at one location are compared in pairs, so this limit keeps the total time linear.
MAX_ACTIONS_PER_LOCATION = 100

RESTORED_KINDS = {
    "reopen": "block",
    "power_on": "power_off",
    "restore_block": "telephone_block",
    "restore_double_line": "single_line",
    "raise_pantograph": "lower_pantograph",
    "normal_weather": "bad_weather",
    "restore_ctc_control": "station_control",
    "skip_stop": "extra_stop",
}
_COMPARED_KINDS = frozenset((*RUNNING_KINDS, "prohibit"))
_BUCKET_METERS = 10_000
_DAY_MINUTES = 24 * 60


def check_conflicts(actions: list[Action]) -> Iterator[Finding]:
    """Reports each action once, with the first action that contradicts it."""
    buckets: dict[Hashable, list[int]] = defaultdict(list)
    reported: set[int] = set()
    for index, action in enumerate(actions):
        if action["kind"] not in _COMPARED_KINDS:
            continue
        family = RESTORED_KINDS.get(kind := get_base_kind(action), kind)
        own_buckets = [buckets[family, key] for key in _list_location_keys(action)]
        if any(len(bucket) >= MAX_ACTIONS_PER_LOCATION for bucket in own_buckets):
            detail = f"more than {MAX_ACTIONS_PER_LOCATION} such actions at one location were not compared"
            yield Finding(ReviewCode.CONFLICTING_ORDERS, detail, None, [action])
            continue
        for other_index in sorted({other for bucket in own_buckets for other in bucket}):
            if _are_conflicting(actions[other_index], action):
                for own, other in ((other_index, index), (index, other_index)):
                    if own not in reported:
                        reported.add(own)
                        yield _describe_conflict(actions[own], actions[other])
        for bucket in own_buckets:
            bucket.append(index)


def _list_location_keys(action: Action) -> Sequence[Hashable]:
    """Two actions at one location have a common key."""
    keys: list[Hashable] = [places] if (places := _get_places(action)) else []
    keys += list_post_buckets(action)
    return keys or action.get("trains") or [None]


def list_post_buckets(action: Action) -> range:
    """Two actions whose kilometre ranges overlap have a common bucket."""
    if not (posts := get_post_range(action)):
        return range(0)
    end = min(posts[1], posts[0] + MAX_SECTION_METERS)
    return range(posts[0] // _BUCKET_METERS, end // _BUCKET_METERS + 1)


def _describe_conflict(action: Action, other: Action) -> Finding:
    source = (
        f" of item {other['item']}" if other.get("item") != action.get("item") and "item" in other else ""
    )
    if action["kind"] == other["kind"]:
        detail = f"{action['speed_kmh']} km/h contradicts the {other['speed_kmh']} km/h{source}"
        return Finding(ReviewCode.CONFLICTING_SPEEDS, detail, get_value_span(action, "speed_kmh"), [action])
    detail = f"`{action['kind']}` contradicts the `{other['kind']}`{source} at the same location and time"
    span = get_value_span(action, "tracks", "switches", "from", "km_from_m", "trains", "direction")
    return Finding(ReviewCode.CONFLICTING_ORDERS, detail, span, [action])


def _are_conflicting(first: Action, second: Action) -> bool:
    kinds = first["kind"], second["kind"]
    if kinds == ("speed_limit", "speed_limit"):
        speeds = {first.get("speed_kmh"), second.get("speed_kmh")}
        # A local limit inside a limit on the whole section is valid.
        is_opposed = len(speeds - {None}) == 2 and ("km_from_m" in first) == ("km_from_m" in second)
    elif "prohibit" in kinds:
        is_opposed = kinds[0] != kinds[1] and get_base_kind(first) == get_base_kind(second)
    else:
        is_opposed = kinds[0] != kinds[1]  # they have one family, so they are opposites
    return (
        is_opposed
        and _share_location(first, second)
        and _share_scope(first, second)
        and _share_time(first, second)
    )


def _share_location(first: Action, second: Action) -> bool:
    """A value that one action omits matches any value."""
    if {first.get("direction"), second.get("direction")} == {"up", "down"}:
        return False
    for one, other in ((first.get("line"), second.get("line")), (_get_places(first), _get_places(second))):
        if one and other and one != other:
            return False
    return share_posts(first, second)


def share_posts(first: Action, second: Action) -> bool:
    """An action with no kilometre posts matches any."""
    first_posts, second_posts = get_post_range(first), get_post_range(second)
    if first_posts is None or second_posts is None or first_posts == second_posts:
        return True
    return first_posts[0] < second_posts[1] and second_posts[0] < first_posts[1]  # a common end is valid


def _share_scope(first: Action, second: Action) -> bool:
    """An action with a narrower scope is an exception to the other, and does not contradict it."""
    return all(
        one == other or not set(one).isdisjoint(other)
        for one, other in (
            (first.get("trains", []), second.get("trains", [])),
            (first.get("tracks", []), second.get("tracks", [])),
            (first.get("switches", []), second.get("switches", [])),
        )
    ) and all(
        first.get(key) == second.get(key) for key in ("train_class", "nth_train", "excepted", "start_train")
    )


def _share_time(first: Action, second: Action) -> bool:
    """An action that starts later replaces an earlier action, unless that has a later end."""
    first_dates, second_dates = first.get("dates", []), second.get("dates", [])
    if first_dates != second_dates and set(first_dates).isdisjoint(second_dates):
        return False
    is_daily = bool(first.get("daily") or second.get("daily"))
    earlier, later = sorted(_get_minute_range(action, is_daily=is_daily) for action in (first, second))
    return later[0] == earlier[0] or later[0] < earlier[1]


def _get_minute_range(action: Action, *, is_daily: bool) -> tuple[int, int]:
    """The range is empty if `action` has no end. `is_daily` compares only the times of day."""
    dates, end_time = action.get("dates", []), action.get("end_time")
    if is_daily and len(dates) > 1 and not action.get("daily"):
        return 0, _DAY_MINUTES
    start, end = parse_minutes(action.get("start_time", "00:00")), parse_minutes(end_time or "24:00")
    if dates and not is_daily:
        start += date.fromisoformat(dates[0]).toordinal() * _DAY_MINUTES
        end += date.fromisoformat(dates[-1]).toordinal() * _DAY_MINUTES
    if end_time is None and len(dates) <= 1:
        return start, start
    return start, end + _DAY_MINUTES if end < start else end


def parse_minutes(time: str) -> int:
    hours, _, minutes = time.partition(":")
    return int(hours) * 60 + int(minutes)


def _get_places(action: Action) -> frozenset[str]:
    return frozenset(filter(None, (action.get("from"), action.get("to"))))


def get_post_range(action: Action) -> tuple[int, int] | None:
    posts = [post for post in (action.get("km_from_m"), action.get("km_to_m")) if post is not None]
    return (min(posts), max(posts)) if posts else None
