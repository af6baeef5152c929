"""Recognizes the rows of a training file that have no label, and collects their texts."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from io import BufferedIOBase
from pathlib import Path

from model_export.datasets.labelled_rows import Fields
from streamer.errors import InvalidInputError
from streamer.formats.readers.columns import FieldAliases
from streamer.formats.readers.reading import FileOptions, read_batches
from streamer.pipeline.decoder import decode_message, read_request
from streamer.pipeline.messages import InputMessage
from streamer.tasks.incidents.spec import SPEC as INCIDENTS
from streamer.tasks.labels import normalize_label
from streamer.tasks.spec import TaskRequest
from streamer.tasks.summary_labels import SUMMARY_COLUMN_NAMES

RowBatch = list[tuple[InputMessage, Fields]]

# A row is labelled if one of its task's columns is not blank. Each column is listed with its other names.
LABEL_COLUMNS: dict[str, FieldAliases] = {
    "commands": {"actions": (), "kind": ()},
    "incidents": {name: INCIDENTS.input.label_names[name] for name in ("grade", "item")},
    "hazards": {"label": ("标签", "问题类别", "问题类型", "隐患类别", "隐患类型", "类别", "分类")},
    **{task: {"summary": names} for task, names in SUMMARY_COLUMN_NAMES.items()},
}


def has_label(task: str, row: Fields) -> bool:
    if task == "hazards" and row.get("label", "") is None:  # the finding fits no class
        return True
    if task == "commands" and row.get("review") is True:  # no action can hold the command
        return True
    return any(normalize_label(row.get(name)) for name in LABEL_COLUMNS[task])


def is_held_out(row: Fields) -> bool:
    return (normalize_label(row.get("split")) or "").lower() in ("dev", "test")


def read_row_batches(
    file: BufferedIOBase, file_name: str, task: str, file_options: FileOptions
) -> Iterator[RowBatch]:
    """Reads the texts as `run` does, with their labels. A message that cannot be decoded has no fields."""

    def decode_row(message: InputMessage) -> tuple[InputMessage, Fields]:
        with suppress(InvalidInputError):
            return message, decode_message(message, task)
        return message, {}

    names = {**LABEL_COLUMNS[task], "split": ()}
    for messages in read_batches(file, file_name, task, file_options, extra_names=names, rename_all=True):
        yield list(map(decode_row, messages))


@dataclass
class UnlabelledRows:
    task: str
    row_count: int = 0
    requests: list[TaskRequest] = field(default_factory=list)  # of the valid rows outside dev and test

    def collect_row(self, row: Fields) -> bool:
        """Returns whether `row` is unlabelled. It never raises, however invalid the row is."""
        if has_label(self.task, row):
            return False
        self._add_row(row)
        return True

    def collect_file(self, path: Path, file_options: FileOptions) -> None:
        """Collects every row of `path`, and ignores its labels."""
        with path.open("rb") as file:
            for batch in read_row_batches(file, path.name, self.task, file_options):
                for _, row in batch:
                    self._add_row(row)

    def _add_row(self, row: Fields) -> None:
        self.row_count += 1
        if not is_held_out(row):
            with suppress(InvalidInputError):
                self.requests.append(read_request(row, None))
