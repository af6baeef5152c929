"""Finds where two records of one input differ, and writes the differences as JSON Lines or a table."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import IO, Any

import orjson

from streamer.formats.readers.rows import format_source
from streamer.formats.writers.table import convert_to_cell, split_cell
from streamer.formats.writers.writers import open_table
from streamer.operations.message_content import extract_task_values
from streamer.tasks.spec import TaskSpec

type ComparedValues = dict[str, Any]
type Difference = dict[str, Any]

_ROWS_FIELD = "actions"  # the spreadsheet rows of one record


def extract_compared_values(record: dict[str, Any], spec: TaskSpec) -> ComparedValues:
    """The status and the spreadsheet columns. Versions and probabilities differ between any two models."""

    def omit_scores(values: Mapping[str, object]) -> dict[str, object]:
        return {
            name: value
            for name, value in values.items()
            if name not in spec.score_columns and value not in (None, "", [])
        }

    shared, rows = extract_task_values(record)
    values = {"status": record.get("status"), "cause": record.get("cause"), **shared}
    return omit_scores(values | {_ROWS_FIELD: list(map(omit_scores, rows))})


def find_difference(baseline: ComparedValues, candidate: ComparedValues) -> Difference | None:
    """Returns the names of the fields that differ, with each side's values for them."""
    if not (names := [name for name in baseline | candidate if baseline.get(name) != candidate.get(name)]):
        return None
    return {
        "fields": names,
        "baseline": {name: baseline.get(name) for name in names},
        "candidate": {name: candidate.get(name) for name in names},
    }


@dataclass
class DifferenceCounts:
    row_count: int = 0
    difference_count: int = 0
    field_counts: Counter[str] = field(default_factory=Counter)

    def add_row(self, difference: Difference | None) -> None:
        self.row_count += 1
        if difference:
            self.difference_count += 1
            self.field_counts.update(difference["fields"])

    def build_summary(self) -> dict[str, Any]:
        return {
            "row_count": self.row_count,
            "difference_count": self.difference_count,
            "agreement": round(1 - self.difference_count / self.row_count, 4) if self.row_count else None,
            "differences_by_field": dict(self.field_counts.most_common()),
        }


@contextmanager
def open_difference_writer(
    output: IO[bytes], output_format: str, extra_columns: tuple[str, ...] = ()
) -> Iterator[Callable[[Difference], object]]:
    """Yields a function that writes a difference, to which the caller has added `id`, `text` and `source`."""
    columns = ["id", "fields", "baseline", "candidate", *extra_columns, "text", "source"]
    if output_format == "jsonl":
        yield lambda difference: output.write(
            orjson.dumps({name: difference[name] for name in columns if name in difference}) + b"\n"
        )
        return
    with open_table(output, output_format, columns) as add_row:

        def write_row(difference: Difference) -> None:
            values = difference | {side: _format_side(difference[side]) for side in ("baseline", "candidate")}
            values |= {"id": str(difference["id"]), "source": format_source(difference["source"])}
            cells = [split_cell(convert_to_cell(values.get(name))) for name in columns]
            for index, chunks in enumerate(zip_longest(*cells, fillvalue="")):
                add_row([values["id"], "continued", *chunks[2:]] if index else list(chunks))

        yield write_row


def _format_side(values: ComparedValues) -> str:
    return "\n".join(f"{name}: {convert_to_cell(value)}".rstrip() for name, value in values.items())
