"""Writes the manifest of a model directory."""

from pathlib import Path
from typing import Any

import orjson

from streamer.inference.model_directory import (
    FORMAT_VERSION,
    MANIFEST,
    compute_checksum,
    compute_model_version,
)


def write_manifest(output_directory: Path, task: str, files: list[str], config: dict[str, Any]) -> None:
    """`config` holds what the task needs to run the files, and how they were trained."""
    checksums = {name: compute_checksum(output_directory / name) for name in sorted(files)}
    manifest = {
        "format": FORMAT_VERSION,
        "task": task,
        "version": compute_model_version(task, checksums, config),
        "config": config,
        "files": checksums,
    }
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    (output_directory / MANIFEST).write_bytes(orjson.dumps(manifest, option=options))
