"""Validation that the labelled rows of every task share. Training and corrections both use it."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from streamer.errors import InvalidInputError

SPLITS = ("train", "dev", "test")


def validate_row_text(row: Mapping[str, Any]) -> None:
    if not isinstance(row.get("text"), str) or not row["text"].strip():
        raise ValueError("a row must have a `text`")


def normalize_label(value: object) -> str | None:
    """Strips whitespace and converts full-width characters. Returns None for an empty `value`."""
    return None if value is None else unicodedata.normalize("NFKC", str(value)).strip() or None


def parse_split(row: Mapping[str, Any]) -> str:
    split = (normalize_label(row.get("split")) or "train").lower()
    if split not in SPLITS:
        raise ValueError(f"`split` must be one of {', '.join(SPLITS)}")
    return split


def validate_training_rows[Parsed](
    rows: Sequence[dict[str, Any]], parse_row: Callable[[dict[str, Any]], Parsed]
) -> list[Parsed]:
    """Applies `parse_row` to each row, as `railstream train` does to the rows of a file.

    Raises InvalidInputError("not_trainable") for the first invalid row, prefixed with its `id` if it has one.
    """
    parsed_rows = []
    for row in rows:
        try:
            validate_row_text(row)
            parsed_rows.append(parse_row(row))
        except (ValueError, InvalidInputError) as error:
            prefix = f"{row['id']}: " if row.get("id") else ""
            raise InvalidInputError("not_trainable", f"{prefix}{error}") from error
    return parsed_rows
