"""Writes sampled rows as JSON Lines, CSV or xlsx."""

from collections.abc import Sequence
from typing import IO

import orjson

from model_export.datasets.labelled_rows import Fields
from model_export.sampling.training_rows import flatten_training_row, list_columns
from streamer.errors import SetupError
from streamer.formats.writers.table import convert_to_cell, split_cell
from streamer.formats.writers.writers import open_table


def write_rows(stream: IO[bytes], output_format: str, task_name: str, rows: Sequence[Fields]) -> None:
    if output_format == "jsonl":
        stream.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
        return
    columns = list_columns(task_name)
    with open_table(stream, output_format, columns) as add_row:
        for row in rows:
            if output_format == "xlsx" and len(split_cell(row["text"])) > 1:
                raise SetupError(
                    f"The text at {row['source']} has {len(row['text']):,} characters, more than an Excel "
                    "cell holds. Write a .jsonl file."
                )
            for values in flatten_training_row(row):
                add_row([convert_to_cell(values.get(name)) for name in columns])
