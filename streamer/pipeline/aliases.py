"""Copies the values of other spellings, such as `issuedAt` or 命令内容, to the standard keys."""

from collections import defaultdict
from functools import cache
from typing import Any

from streamer.pipeline.key_names import (
    GENERIC_TIME_NAMES,
    TEXT_NAMES,
    get_spellings,
    is_key_name,
    normalize_name,
)
from streamer.tasks.registry import TASKS
from streamer.text.date_formats import is_date_only, is_time_only

Fields = dict[str, Any]

STANDARD_KEYS = frozenset(("text", "id", "row_number", "issued_at", "meta"))
# Decoding adds these keys. A sender's keys of the same names are dropped.
WARNINGS = "railstream.warnings"
OTHER_ISSUE_TIMES = "railstream.other-issue-times"
UNKNOWN_ITEMS = "railstream.unknown-items"
TEXT_ERROR = "railstream.text-error"
_INTERNAL_KEYS = (WARNINGS, TEXT_ERROR, OTHER_ISSUE_TIMES, UNKNOWN_ITEMS)


def resolve_aliases(original: Fields, task: str) -> Fields:
    """A copy of `original` with the standard keys filled in. The other keys stay."""
    fields = {key: value for key, value in original.items() if key not in _INTERNAL_KEYS}
    index = _build_index(task)
    matches = defaultdict(list)
    unknown_items = []
    for key, value in fields.items():
        if match := index.get(normalize_name(key)):
            matches[match[0]].append((-1 if key == match[0] else match[1], key))
        else:
            unknown_items.append((key, value))
    for field, ranked_keys in matches.items():
        ranked_keys.sort()
        keys = [key for _, key in ranked_keys]
        if field == "text":
            _resolve_text(fields, ranked_keys)
        elif field == "issued_at":
            _resolve_issue_time(fields, keys)
        elif keys != [field]:
            if TASKS[task].input.key_names and any(map(is_key_name, keys)):
                # Beside an incident number, even an empty one, a bare 编号 counts the rows.
                keys = [key for key in keys if normalize_name(key) != "编号"]
            fields[field] = next((fields[key] for key in keys if not is_empty(fields[key])), None)
    if unknown_items and TASKS[task].input.uses_issue_date:
        fields[UNKNOWN_ITEMS] = unknown_items
    return fields


def is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


@cache
def _build_index(task: str) -> dict[str, tuple[str, int]]:
    """The standard key and the rank of each normalised name. The lowest rank is preferred."""
    index = dict.fromkeys(map(normalize_name, TEXT_NAMES), ("text", 2))
    for field, names in get_spellings(task).items():
        for rank, name in enumerate((field, *names)):
            index[normalize_name(name)] = (field, min(rank, 1) if field == "text" else rank)
    return index


def _resolve_text(fields: Fields, ranked_keys: list[tuple[int, str]]) -> None:
    keys = [key for rank, key in ranked_keys if rank == ranked_keys[0][0]]
    non_empty_keys = [key for key in keys if not is_empty(fields[key])] or keys[:1]
    if len(non_empty_keys) > 1:
        names = ", ".join(sorted(set(map(normalize_name, non_empty_keys))))
        fields[TEXT_ERROR] = f"the text could be in any of {names}; name one of them `text`"
    else:
        fields["text"] = fields[non_empty_keys[0]]


def _resolve_issue_time(fields: Fields, keys: list[str]) -> None:
    keys = [key for key in keys if not is_empty(fields[key])]
    # A ledger often has the date in one column and the time of day in the next.
    time_keys = [key for key in keys if key != "issued_at" and is_time_only(fields[key])]
    date_keys = [key for key in keys if key not in time_keys]
    specific_keys = [key for key in date_keys if normalize_name(key) not in GENERIC_TIME_NAMES]
    values = [fields[key] for key in specific_keys or date_keys]
    if not values:
        return
    has_separate_time = time_keys and is_date_only(values[0])
    fields["issued_at"] = f"{values[0]} {fields[time_keys[0]]}" if has_separate_time else values[0]
    if len(values) > 1:
        fields[OTHER_ISSUE_TIMES] = values[1:]
