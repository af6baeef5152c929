"""Calibrates an exported model, and publishes it as a model directory."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from model_export.export.manifest import write_manifest
from streamer.inference.model_directory import ModelDirectory


def publish_model(
    task_name: str,
    staging_directory: Path,
    output_directory: Path,
    *,
    files: list[str],
    config: dict[str, Any],
    calibrate: Callable[[ModelDirectory], Mapping[str, float]],
    metadata: dict[str, Any],
) -> None:
    """Calibrates the model in `staging_directory`, writes its manifest and copies it to `output_directory`.

    `files` are checksummed. `config` holds default thresholds, which the result of `calibrate` replaces.
    `metadata` describes the training run, and is appended to the manifest's config.
    """
    thresholds = calibrate(ModelDirectory(staging_directory, "uncalibrated", config))
    write_manifest(staging_directory, task_name, files, {**config, **thresholds, **metadata})
    shutil.copytree(staging_directory, output_directory, dirs_exist_ok=True)
