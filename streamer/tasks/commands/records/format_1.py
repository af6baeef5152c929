"""Review checks for a format 1 model, which has no symbols for marks, scope or validity."""

import re
from collections.abc import Iterator

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.commands.preprocessing.delexicalization import DelexicalizedInput
from streamer.tasks.commands.preprocessing.marks import find_marks
from streamer.tasks.commands.records.flag_wording import FLAG_WORDING
from streamer.tasks.commands.schema import RUNNING_KINDS, Action
from streamer.tasks.commands.values import scope

# The mark types or words that an action of each kind accounts for, once.
_OWN_MARKS = {
    **dict.fromkeys(("revoke", "lift_speed_limit", "reopen", "telephone_block"), "withdrawal"),
    **dict.fromkeys(("restore_block", "normal_weather"), "withdrawal"),
    "terminate": "终止",
}
# Phrases of the format 1 corpus whose marks modify no order: a leading cause or authority, and formulas.
_HARMLESS_PHRASE = re.compile(
    "(?:^|(?<=[,:.、]))(?:因|由于|根据|依据|按照)[^,。;:]*(?=[,:][^。]*\\d)|(?:终到|到达)[^,。;]{0,8}后|遇抵触|不得?超过"
)
_PASSENGER_SCOPE = re.compile(f"{scope.DURATION_PATTERN}|[日号]起|{FLAG_WORDING['further_order'].pattern}")
_RUNNING_SCOPE = re.compile(
    "|".join(
        [
            *(
                scope.TRACKS_PATTERN,
                scope.SWITCHES_PATTERN,
                scope.NTH_TRAIN_PATTERN,
                "自[^,。;]{0,16}\\d次",
                "次日",
            ),
            *(wording.pattern for name, wording in FLAG_WORDING.items() if name != "receipt"),
        ]
    )
)


def check_format_1_coverage(
    text: str, part: DelexicalizedInput, actions: list[Action]
) -> Iterator[ReviewReason]:
    """`text` is the passage that contains `part`."""
    offset = part.tokens[0].start
    text = text[offset : part.tokens[-1].end]
    if marks := find_marks(text):
        skipped_ranges = [match.span() for match in _HARMLESS_PHRASE.finditer(text)] + [
            (token.start - offset, token.end - offset)
            for token in part.tokens
            if token.type not in ("word", "unknown")
        ]
        own_marks = [_OWN_MARKS.get(action["kind"]) for action in actions]
        for mark_type, start, end in marks:
            if any(first <= start and end <= last for first, last in skipped_ranges):
                continue
            if own := next((name for name in (mark_type, text[start:end]) if name in own_marks), None):
                own_marks.remove(own)
            else:
                detail = f"a format 1 model cannot give {text[start:end]} a role"
                yield ReviewReason(ReviewCode.UNACCOUNTED_MODIFIER, detail)
    is_running = any(action["kind"] in RUNNING_KINDS for action in actions)
    if match := _PASSENGER_SCOPE.search(text) or (is_running and _RUNNING_SCOPE.search(text)):
        yield ReviewReason(ReviewCode.UNACCOUNTED_SCOPE, f"a format 1 model cannot read {match[0]}")
    directions = {token.text for token in part.tokens if token.type == "direction"}
    if is_running and len(directions) > len({action.get("direction") for action in actions}):
        yield ReviewReason(ReviewCode.UNACCOUNTED_SCOPE, "a track's direction is in no action")
