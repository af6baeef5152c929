"""Review checks on the values of actions. They do not depend on the model's confidence."""

import re
from collections.abc import Iterator

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.commands.preprocessing.delexicalization import DelexicalizedInput
from streamer.tasks.commands.preprocessing.marks import MARK_TYPES
from streamer.tasks.commands.preprocessing.passage import Passage
from streamer.tasks.commands.records.plan import ExtractionPlan
from streamer.tasks.commands.schema import Action
from streamer.tasks.commands.values import measures

_KINDS_REQUIRING_TRAINS = {
    *("suspend", "resume", "add", "change_stock", "terminate", "change_origin", "divert", "attach", "detach"),
    *("roster", "extra_stop"),
}
_MEASUREMENT_KEYS = {"speed_kmh", "km_from_m", "km_to_m", "start_time", "end_time"}
_UNACCOUNTED_CODES = {
    **{name: ReviewCode[f"UNACCOUNTED_{name.upper()}"] for name in ("train", "date", "post", "speed")},
    **dict.fromkeys(("direction", "track", "switch", "nth", "duration"), ReviewCode.UNACCOUNTED_SCOPE),
    "number": ReviewCode.UNACCOUNTED_ORDER,
}
_REQUIRED_KEYS = {
    "speed_limit": "speed_kmh",
    "revoke": "revokes",
    "terminate": "to",
    "change_origin": "from",
    "amend": "revokes",
    "change_track": "tracks",
}
# Two concatenated train numbers, or one with a letter for a digit.
_MISTYPED_TRAIN = re.compile(r"(?:DJ|[GCDZTK])(?:\d{6,}|\d{2,5}[GCDZTKOI][A-Z\d]*)")
# One character, as when 准许昌站 is read as 准许 and 昌站; or a station and the word after it.
_DOUBTFUL_NAME = re.compile(".|.+站(?:.*[^场所]|所)|.+[这那该的]")
_THREE_DIGITS = re.compile(r"\d{3}")


def check_action(action: Action) -> Iterator[ReviewReason]:
    """Checks that `action` has the keys that its kind requires, and that its measurements are in range."""
    kind = action["kind"]
    if action.get("of", kind) == "other":
        yield ReviewReason(ReviewCode.UNKNOWN_ORDER)
    if not action["spans"].keys() - {"of", "condition", "starts"} and kind != "shunt":
        yield ReviewReason(
            ReviewCode.INCOMPLETE_ACTION, f"`{kind}` says nothing of where, when or which train"
        )
    elif kind in _KINDS_REQUIRING_TRAINS and "trains" not in action:
        yield ReviewReason(ReviewCode.INCOMPLETE_ACTION, f"`{kind}` names no train")
    if kind in _REQUIRED_KEYS and _REQUIRED_KEYS[kind] not in action:
        yield ReviewReason(ReviewCode.INCOMPLETE_ACTION, f"`{kind}` has no `{_REQUIRED_KEYS[kind]}`")
    for name in (action.get("from", ""), action.get("to", "")):
        if _DOUBTFUL_NAME.fullmatch(name):
            yield ReviewReason(ReviewCode.INCOMPLETE_ACTION, f"{name} may not be exactly a place's name")
    if _MEASUREMENT_KEYS.isdisjoint(action):
        return
    if "speed_kmh" in action and not measures.MIN_SPEED_KMH <= action["speed_kmh"] <= measures.MAX_SPEED_KMH:
        yield ReviewReason(ReviewCode.IMPOSSIBLE_SPEED, f"{action['speed_kmh']} km/h")
    if posts := [post for post in (action.get("km_from_m"), action.get("km_to_m")) if post is not None]:
        if max(posts) > measures.MAX_POST_METERS:
            yield ReviewReason(ReviewCode.IMPOSSIBLE_POST, f"{max(posts)} m is past the end of any line")
        elif max(posts) - min(posts) > measures.MAX_SECTION_METERS:
            detail = f"{posts[0]} m and {posts[1]} m are too far apart for one section"
            yield ReviewReason(ReviewCode.IMPOSSIBLE_POST, detail)
    for time in (action.get("start_time"), action.get("end_time")):
        if time is not None and not measures.is_clock_time(time):
            yield ReviewReason(ReviewCode.IMPOSSIBLE_TIME, time)


def check_coverage(
    passage: Passage, part: DelexicalizedInput, plan: ExtractionPlan
) -> Iterator[ReviewReason]:
    """Every value must be in an action or in the background, and every mark must have a sure role."""
    for first, last in plan.unfamiliar_ranges:
        start, end = part.tokens[first].start, part.tokens[last].end
        span = passage.get_source_span(start, end)
        detail = f"{passage.text[start:end]} at {span} has words that are new to the model"
        yield ReviewReason(ReviewCode.UNFAMILIAR_CLAUSE, detail)
    for index in plan.suspect_indices:
        token = part.tokens[index]
        if token.type in MARK_TYPES:
            start = passage.text.index(token.text, token.start)
            detail = (
                f"{token.text} at {passage.get_source_span(start, start + len(token.text))} has no sure role"
            )
            yield ReviewReason(ReviewCode.UNACCOUNTED_MODIFIER, detail)
        elif token.type in _UNACCOUNTED_CODES:
            yield ReviewReason(_UNACCOUNTED_CODES[token.type], f"{token.text} is in no action")
        elif token.type == "code":
            if _MISTYPED_TRAIN.fullmatch(token.text):
                yield ReviewReason(ReviewCode.IMPOSSIBLE_TRAIN, f"{token.text} is not a train number")
        else:  # 次 after a token that is not a train
            previous = part.tokens[index - 1]
            if _THREE_DIGITS.search(previous.text) or (index > 1 and part.symbols[index - 2] == "/"):
                yield ReviewReason(ReviewCode.IMPOSSIBLE_TRAIN, f"{previous.text}次 is not a train number")


def check_conflicts(actions: list[Action]) -> Iterator[ReviewReason]:
    """No train may both run and be suspended over its full route on the same date."""
    runs = [action for action in actions if action["kind"] in ("roster", "resume", "add")]
    suspensions = (action for action in actions if action["kind"] == "suspend" and "to" not in action)
    for suspension in suspensions if runs else ():
        for run in runs:
            common_dates = set(run.get("dates", [""])) & set(suspension.get("dates", [""]))
            if common_dates and (trains := set(run.get("trains", ())) & set(suspension.get("trains", ()))):
                yield ReviewReason(
                    ReviewCode.CONFLICTING_ACTIONS, f"{min(trains)} both runs and is suspended"
                )
