"""Reads a labelled file in any format that `run` reads, and reports the location of an invalid row."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from streamer.errors import InvalidInputError, SetupError
from streamer.formats.readers.columns import FieldAliases
from streamer.formats.readers.reading import FileOptions, read_batches
from streamer.formats.readers.rows import format_source
from streamer.pipeline.decoder import decode_message
from streamer.tasks.labels import validate_row_text

Fields = dict[str, Any]
RowFilter = Callable[[Fields], bool]
DEFAULT_FILE_OPTIONS = FileOptions()


def read_labelled_rows[Row](
    path: Path,
    convert: Callable[[Fields], Row],
    names: FieldAliases | None = None,
    file_options: FileOptions = DEFAULT_FILE_OPTIONS,
    merge_rows: Callable[[Fields, Fields], bool] | None = None,
    task: str | None = None,
    divert_row: RowFilter | None = None,
) -> list[Row]:
    """`convert` receives each row's `text` and `names`, and raises ValueError or InvalidInputError.

    `merge_rows` receives the previous and the current row, and returns whether it merged them. With a `task`,
    a row has the same text as in `run`, which can include its other cells. A row for which `divert_row`
    returns true is neither validated nor returned; `UnlabelledRows.collect_row` is such a function.
    """
    located_rows: list[tuple[str, Fields]] = []
    first_diverted_row: list[tuple[str, Fields]] = []
    for location, fields in _iterate_rows(path, task, names or {}, file_options):
        if divert_row and divert_row(fields):
            first_diverted_row = first_diverted_row or [(f"in which no row is labelled, {location}", fields)]
        elif not (merge_rows and located_rows and merge_rows(located_rows[-1][1], fields)):
            located_rows.append((location, fields))
    located_rows = located_rows or first_diverted_row  # its error names the label that the task needs
    if not located_rows:
        raise SetupError(f"{path} has no rows.")
    rows = []
    for location, fields in located_rows:
        try:
            validate_row_text(fields)
            rows.append(convert(fields))
        except (ValueError, InvalidInputError) as error:
            raise SetupError(f"{path}, {location}: {error}") from error
    return rows


def _iterate_rows(
    path: Path, task: str | None, names: FieldAliases, file_options: FileOptions
) -> Iterator[tuple[str, Fields]]:
    with path.open("rb") as file:
        for batch in read_batches(file, path.name, task, file_options, extra_names=names, rename_all=True):
            for message in batch:
                try:
                    yield format_source(message.source), decode_message(message, "commands")
                except InvalidInputError as error:
                    raise SetupError(f"{path}, {format_source(message.source)}: {error}") from error
