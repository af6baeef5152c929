"""Reads a file of labelled commands."""

from collections.abc import Callable
from pathlib import Path

from model_export.datasets.labelled_rows import Fields, RowFilter, read_labelled_rows
from streamer.formats.readers.reading import FileOptions
from streamer.pipeline.key_names import get_spellings
from streamer.tasks.commands.labels import ACTION_FIELD_TYPES, LabelledCommand, parse_labelled_command

COLUMN_NAMES = {
    **get_spellings("commands"),
    **dict.fromkeys(("actions", "kind", "source", *ACTION_FIELD_TYPES), ()),
}


def read_commands[Row](
    path: Path,
    file_options: FileOptions,
    convert: Callable[[LabelledCommand], Row],
    divert_row: RowFilter | None = None,
) -> list[Row]:
    """A table has `actions` as JSON in one cell, or one action a row as `railstream run` writes it."""
    return read_labelled_rows(
        path,
        lambda row: convert(parse_labelled_command(row)),
        COLUMN_NAMES,
        file_options,
        merge_action_row,
        divert_row=divert_row,
    )


def merge_action_row(first: Fields, row: Fields) -> bool:
    same = all(
        first.get(name) == row.get(name) for name in ("id", "row_number", "text", "issued_at", "source")
    )
    if joined := same and "kind" in first and "kind" in row:
        first.setdefault("further_rows", []).append(row)
    return joined
