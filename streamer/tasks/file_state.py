"""Detects changes to the files that a task is loaded from, without reading the large ones."""

from contextlib import suppress
from pathlib import Path

import orjson

from streamer.config.groups import TaskSettings
from streamer.inference.models_layout import MANIFEST, get_starter_marker_path
from streamer.tasks.spec import TaskSpec

type FileState = dict[Path, tuple[int, ...] | None]  # None for a file that is missing


def read_file_state(spec: TaskSpec, settings: TaskSettings) -> FileState:
    """It follows symbolic links, so it also changes when Kubernetes updates a mounted volume."""
    paths = [path for name in spec.list_option_names() if isinstance(path := getattr(settings, name), Path)]
    if settings.models:
        directory = settings.models / spec.name
        paths += [directory / MANIFEST, get_starter_marker_path(settings.models, spec.name)]
        with suppress(OSError, ValueError, KeyError, TypeError):  # loading the task reports the cause
            paths += directory.glob("*.toml")  # editable, and therefore not in the manifest
            paths += [directory / name for name in orjson.loads((directory / MANIFEST).read_bytes())["files"]]
    return {path: _get_file_signature(path) for path in paths}


def _get_file_signature(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError, ValueError:
        return None
    # `cp -p` and rsync preserve the modification time, but not the change time.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
