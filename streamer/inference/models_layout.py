"""Validates the layout of `--models`, so that a misplaced model is never replaced by the starter."""

import os
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from pathlib import Path

import orjson

from streamer.errors import SetupError

MANIFEST = "manifest.json"
# Hidden entries include Kubernetes' `..data`. A macOS archive mirrors each directory under __MACOSX.
_IGNORED_PREFIXES = (".", "lost+found", "__MACOSX")
_STAGING_DIRECTORY = "model"  # where `railstream train` assembles a model under --work
_SEARCH_DEPTH = 3
_MIN_NAME_SIMILARITY = 0.75


def validate_models_layout(models_directory: Path, task_names: Collection[str]) -> None:
    """Raises SetupError that names every entry of `models_directory` that looks like an unused model.

    Other entries are allowed, such as files and the checkpoints of `railstream train --work`.
    """
    if not models_directory.is_dir():
        raise SetupError(
            f"The models directory {models_directory} does not exist. Check --models or RAILSTREAM_MODELS."
        )
    if _has_manifest(models_directory):
        raise SetupError(
            f"{models_directory} is one task's model. Give its parent, which has a subdirectory per task."
        )
    try:
        problems = [
            problem
            for entry in _list_entries(models_directory)
            for problem in _find_problems(entry, task_names)
        ]
    except OSError as error:
        raise SetupError(f"The models directory {models_directory} cannot be read: {error}.") from error
    if problems:
        raise SetupError(
            f"In --models (RAILSTREAM_MODELS) {models_directory}, {'; '.join(problems)}. "
            f"Each model must be directly in a subdirectory named after its task: {', '.join(task_names)}. "
            "Rename or move the entry, or start its name with a dot to have it ignored."
        )


def get_displaced_path(models_directory: Path, task: str) -> Path:
    """Where the old model is during a switch that needs two renames."""
    return models_directory / f".{task}.displaced"


def get_versions_directory(models_directory: Path, task: str) -> Path:
    return models_directory / ".versions" / task


def get_starter_marker_path(models_directory: Path, task: str) -> Path:
    """While this file exists, the task's model is absent on purpose, after a rollback to the starter."""
    return get_versions_directory(models_directory, task) / "starter"


def _find_problems(entry: Path, task_names: Collection[str]) -> Iterator[str]:
    if entry.is_symlink() and not entry.exists():
        yield f"`{entry.name}` is a broken symbolic link"
    elif not entry.is_dir():
        return
    elif entry.name not in task_names and (
        _has_manifest(entry) or _resembles_task_name(entry.name, task_names)
    ):
        yield f"`{entry.name}` is not a task name"
    else:
        for nested in _find_nested_models(entry, _SEARCH_DEPTH):
            # A model in use may contain a backup of itself, but not the output of `train --out`.
            is_backup = _has_manifest(entry) and nested.name not in task_names
            if not is_backup and not _is_staging_copy(nested, entry.parent):
                yield f"the model `{nested.relative_to(entry.parent)}` is nested too deep"


def _is_staging_copy(model: Path, models_directory: Path) -> bool:
    """Whether `model` is a leftover of training whose task has a model in `models_directory`."""
    try:
        task = orjson.loads((model / MANIFEST).read_bytes())["task"]
        return model.name == _STAGING_DIRECTORY and _has_manifest(models_directory / task)
    except ValueError, KeyError, TypeError:
        return False


def _resembles_task_name(name: str, task_names: Collection[str]) -> bool:
    return bool(get_close_matches(name.strip().lower(), task_names, cutoff=_MIN_NAME_SIMILARITY))


def _find_nested_models(directory: Path, max_depth: int) -> Iterator[Path]:
    if max_depth == 0 or not directory.is_dir() or not os.access(directory, os.R_OK):
        return
    for entry in _list_entries(directory):
        if _has_manifest(entry):
            yield entry
        else:
            yield from _find_nested_models(entry, max_depth - 1)


def _has_manifest(directory: Path) -> bool:
    return (directory / MANIFEST).is_file()


def _list_entries(directory: Path) -> list[Path]:
    return sorted(entry for entry in directory.iterdir() if not entry.name.startswith(_IGNORED_PREFIXES))
