"""The options of a command that writes JSON Lines or a spreadsheet."""

import os
from functools import wraps
from pathlib import Path
from typing import Any

import click

from streamer.cli.options import CommandFunction
from streamer.errors import SetupError
from streamer.formats.writers.writers import OUTPUT_FORMATS


def add_output_options(command: CommandFunction) -> CommandFunction:
    """Passes `output` and `output_format` to the command."""

    @click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
        default="-",
        help="A .jsonl, .csv or .xlsx file.  [default: standard output]",
    )
    @click.option(
        "--output-format",
        type=click.Choice(OUTPUT_FORMATS, case_sensitive=False),
        help="[default: from the output's extension, else jsonl]",
    )
    @wraps(command)
    def invoke_command(output: Path, output_format: str | None, **values: Any) -> None:
        os.environ["OPENPYXL_LXML"] = "False"  # lxml, if it is installed, reports a full disk without OSError
        command(output=output, output_format=output_format or _detect_output_format(output), **values)

    return invoke_command


def reject_workbook_on_stdout(output: Path, output_format: str) -> None:
    """For a command that also prints a summary, which would corrupt the workbook."""
    if output_format == "xlsx" and str(output) == "-":
        raise SetupError("The summary goes to standard output. Give --output differences.xlsx.")


def _detect_output_format(output: Path) -> str:
    suffix = output.suffix.lower().removeprefix(".")
    if suffix not in ("", "ndjson", *OUTPUT_FORMATS):
        raise SetupError(f"Name the output .jsonl, .csv or .xlsx, not .{suffix}; or give --output-format.")
    return suffix if suffix in OUTPUT_FORMATS else "jsonl"
