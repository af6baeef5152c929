"""The state that every reader of one file needs."""

import logging
from dataclasses import dataclass

from streamer.formats.readers.columns import ColumnMapper
from streamer.schema.envelope import Source
from streamer.tasks.spec import InputSpec

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FileContext:
    file_name: str
    columns: ColumnMapper
    spec: InputSpec
    input_format: str | None  # as the user gave it
    # Normalized names of the columns that are never appended to a text: ids, labels and our own output.
    reserved_names: frozenset[str]
    is_seekable: bool  # if so, reading ahead cannot block
    is_1904: bool = False  # whether a date serial counts from 1904, as in some workbooks
    is_comma_separated: bool = False  # if so, an unquoted comma in a text can split its cell

    @property
    def source(self) -> Source:
        return {"file": self.file_name}


def report_notice(source: Source, notice: str) -> None:
    location = ", ".join(
        str(value) if name == "file" else f"{name} {value}" for name, value in source.items()
    )
    # Without arguments, so that each notice has its own template and the rate limit suppresses none.
    log.warning(f"{location}: {notice}")


def report_skipped(source: Source, description: str) -> None:
    """`description` identifies the content without quoting it."""
    report_notice(source, f"skipped {description}")


def format_line_range(first: int, last: int) -> str:
    return f"line {first}" if first == last else f"lines {first} to {last}"
