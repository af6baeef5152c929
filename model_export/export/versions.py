"""The versions of one task's model in a models directory, and the atomic switch between them.

MODELS/TASK is the published model. Each subdirectory of MODELS/.versions/TASK is laid out like `--models`:
`candidate` is trained but not published, `withdrawn` was rolled back, and the numbered ones are earlier
versions. An empty one stands for the starter model.
"""

import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from model_export.export.directory_exchange import exchange_directories
from streamer.errors import SetupError
from streamer.inference.models_layout import (
    get_displaced_path,
    get_starter_marker_path,
    get_versions_directory,
)

MAX_EARLIER_VERSIONS = 5


class ModelVersions:
    def __init__(self, models_directory: Path, task: str) -> None:
        self.models_directory, self.task = models_directory, task
        self.published = models_directory / task
        self._root = get_versions_directory(models_directory, task)
        self._displaced = get_displaced_path(models_directory, task)
        self.candidate = self._root / "candidate"
        self.withdrawn = self._root / "withdrawn"

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Every method that changes a version requires it. Converts OSError to SetupError."""
        try:
            self._root.mkdir(parents=True, exist_ok=True)
            with (self._root / "lock").open("a") as lock_file:
                fcntl.flock(lock_file, fcntl.LOCK_EX)
                yield
        except OSError as error:
            raise SetupError(f"Cannot change the versions of {self.published}: {error}.") from error

    @contextmanager
    def create_staging_directory(self) -> Iterator[Path]:
        """On the file system of the published model, so that a rename can publish it."""
        with self.lock():
            self.restore_displaced_model()
            (staging_directory := self._root / f"staging-{secrets.token_hex(4)}").mkdir()
        try:
            yield staging_directory
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)

    def list_earlier_versions(self) -> list[Path]:
        """Oldest first."""
        return sorted(self._root.glob("[0-9]" * 6))

    def keep_as_candidate(self, staging_directory: Path) -> None:
        _sync_tree(staging_directory)
        _replace_directory(staging_directory, self.candidate)

    def publish(self, source: Path) -> Path:
        """Moves the model in `source` into service. Returns the directory of the version that it replaced."""
        earlier_versions = self.list_earlier_versions()
        number = int(earlier_versions[-1].name) + 1 if earlier_versions else 1
        _sync_tree(source)
        self._exchange_with_published(source)
        previous = source.rename(self._root / f"{number:06}")
        for expired in [*earlier_versions, previous][:-MAX_EARLIER_VERSIONS]:
            shutil.rmtree(expired)
        return previous

    def roll_back(self, previous: Path) -> None:
        """Moves the model in `previous` into service, and the published one to `withdrawn`."""
        self._exchange_with_published(previous)
        _replace_directory(previous, self.withdrawn)

    def is_interrupted(self) -> bool:
        """Whether a switch stopped between its two renames, on a file system without an atomic exchange."""
        return self._displaced.exists() and not self.published.exists()

    def restore_displaced_model(self) -> bool:
        """Undoes an interrupted switch. Returns whether there was one."""
        if is_interrupted := self.is_interrupted():
            self._displaced.rename(self.published)
        return is_interrupted

    def _exchange_with_published(self, version_directory: Path) -> None:
        model = version_directory / self.task
        link_target = self.published.resolve() if self.published.is_symlink() else None
        starter_marker = get_starter_marker_path(self.models_directory, self.task)
        if model.exists():
            starter_marker.unlink(missing_ok=True)
        else:
            starter_marker.touch()
        if not self.published.exists():
            if model.exists():
                model.rename(self.published)
        elif not model.exists():
            self.published.rename(model)
        elif not exchange_directories(model, self.published):
            # While the displaced directory exists, `find_model` does not fall back to the starter.
            _replace_directory(self.published, self._displaced)
            model.rename(self.published)
            self._displaced.rename(model)
        if link_target:  # a relative link breaks when it is moved
            model.unlink()
            model.symlink_to(link_target)
        _sync_path(self.models_directory)


def _replace_directory(source: Path, destination: Path) -> None:
    if destination.exists():
        shutil.rmtree(destination)
    source.rename(destination)


def _sync_tree(directory: Path) -> None:
    """Without it, a power failure after the rename could leave a published model with empty files."""
    for path in directory.rglob("*"):
        if not path.is_symlink():
            _sync_path(path)


def _sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
