"""A model directory: graphs and vocabularies, listed with their checksums in a manifest."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import orjson

from streamer.errors import SetupError
from streamer.inference.models_layout import MANIFEST

FORMAT_VERSION = 4
STARTER_MODELS = Path(__file__).parent.parent / "starter_models"


@dataclass(frozen=True)
class ModelDirectory:
    path: Path
    version: str
    config: dict[str, Any]


def compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_model_version(task: str, files: dict[str, str], config: dict[str, Any]) -> str:
    """Derived from the content, so that two different models can never share cache entries."""
    content = orjson.dumps([files, config], option=orjson.OPT_SORT_KEYS)
    return f"{task}-{hashlib.sha256(content).hexdigest()[:12]}"


class _ManifestHeader(msgspec.Struct):
    """The fields common to all formats, so that a newer format is reported as such."""

    format: int


class Manifest(_ManifestHeader):
    task: str
    files: dict[str, str]  # each file's SHA-256
    config: dict[str, Any]


def open_model(task: str, path: Path) -> ModelDirectory:
    try:
        content = orjson.loads((path / MANIFEST).read_bytes())
        if (format_version := msgspec.convert(content, _ManifestHeader).format) > FORMAT_VERSION:
            raise SetupError(
                f"The model in {path} has format {format_version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade railstream."
            )
        manifest = msgspec.convert(content, Manifest)
        if manifest.task != task:
            raise SetupError(f"The model in {path} is for the task {manifest.task}, not {task}.")
        corrupt_files = [
            name for name, expected in manifest.files.items() if compute_checksum(path / name) != expected
        ]
        version = compute_model_version(task, manifest.files, manifest.config)
    except (OSError, ValueError, msgspec.ValidationError, orjson.JSONEncodeError) as error:
        raise SetupError(
            f"The model in {path} cannot be read ({error!r}). Copy or export it again."
        ) from error
    if corrupt_files:
        raise SetupError(
            f"The model in {path} is damaged ({', '.join(corrupt_files)}). Copy or export it again."
        )
    return ModelDirectory(path, version, manifest.config)
