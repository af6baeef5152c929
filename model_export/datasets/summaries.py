"""Reads a file of texts with their summaries, for both summarisers."""

from collections.abc import Sequence
from pathlib import Path

from model_export.datasets.labelled_rows import RowFilter, read_labelled_rows
from model_export.datasets.splits import TextRow, assign_dev_split
from streamer.errors import SetupError
from streamer.formats.readers.columns import FieldAliases
from streamer.formats.readers.reading import FileOptions
from streamer.pipeline.key_names import get_spellings
from streamer.tasks.summary_labels import SUMMARY_COLUMN_NAMES, SummaryPair, parse_summary_pair

MIN_TEXT_COUNT = 2


def read_summary_pairs(
    path: Path,
    task_name: str,
    file_options: FileOptions,
    max_characters: int,
    divert_row: RowFilter | None = None,
) -> list[SummaryPair]:
    return read_labelled_rows(
        path,
        lambda row: parse_summary_pair(row, task_name, max_characters),
        get_summary_column_names(task_name),
        file_options,
        divert_row=divert_row,
    )


def get_summary_column_names(task_name: str) -> FieldAliases:
    return {
        "text": get_spellings(task_name)["text"],
        "summary": SUMMARY_COLUMN_NAMES[task_name],
        "split": (),
    }


def split_summary_pairs[Row: TextRow](pairs: Sequence[Row]) -> list[Row]:
    """Unless a dev split exists, assigns 10% of the training texts to it, and at least one."""
    if len({pair.text for pair in pairs if pair.split == "train"}) < MIN_TEXT_COUNT:
        raise SetupError(f"Training needs {MIN_TEXT_COUNT} different texts outside the dev and test splits.")
    return assign_dev_split(pairs, get_dev_size=lambda text_count: max(1, text_count // 10))
