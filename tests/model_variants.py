"""Versions of a starter model that differ in their configuration, which needs no training."""

import shutil

import orjson
import pytest

from model_export.export.manifest import write_manifest
from streamer.inference.model_directory import MANIFEST, STARTER_MODELS, open_model


@pytest.fixture(scope="session")
def write_model_variant():
    def write_variant(models_directory, task="hazards", **config):
        """Overwrites `models_directory`/`task` in place, and returns the model's version."""
        path = models_directory / task
        shutil.copytree(
            STARTER_MODELS / task,
            path,
            dirs_exist_ok=True,
            ignore=lambda _, names: [
                name for name in names if name.endswith(".toml") and (path / name).exists()
            ],
        )
        manifest = orjson.loads((path / MANIFEST).read_bytes())
        write_manifest(path, task, list(manifest["files"]), manifest["config"] | config)
        return open_model(task, path).version

    return write_variant
