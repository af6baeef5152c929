"""Names, saves and loads checkpoints."""

import hashlib
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path

import torch

# These names are hashed into checkpoint paths, as are the types' field names. If one changes, existing
# checkpoints are no longer found.
_STORED_TYPE_NAMES = {
    "LayerMapping": "Layers",
    "ParserExample": "Example",
    "SummaryPair": "Pair",
    "TaggerTrainingExample": "Lesson",
    "TrainingConfig": "Recipe",
}


def create_run_directory(work_directory: Path, *dependencies: object) -> Path:
    """The name is a hash of `dependencies`, so a run never resumes from a different run's checkpoints."""
    serialized = _serialize_value(list(dependencies)).encode("ascii", "backslashreplace")
    run_directory = work_directory / hashlib.sha256(serialized).hexdigest()[:12]
    run_directory.mkdir(parents=True, exist_ok=True)
    return run_directory


def build_checkpoint_path(work_directory: Path, stage: str, *dependencies: object) -> Path:
    """The file name contains a hash of `dependencies`, for stages that share `work_directory`."""
    digest = hashlib.sha256(_serialize_value(dependencies).encode()).hexdigest()
    return work_directory / f"{stage}-{digest[:8]}.pt"


def load_checkpoint(
    checkpoint: Path, model: torch.nn.Module, optimizers: Sequence[torch.optim.Optimizer]
) -> int:
    """Returns the number of completed steps, or 0 if `checkpoint` does not exist.

    The attribute names of `model`'s layers are the stored keys, so renaming one breaks existing checkpoints.
    """
    if not checkpoint.exists():
        return 0
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    model.load_state_dict(state["model"])
    for optimizer, optimizer_state in zip(optimizers, state["optimizers"], strict=True):
        optimizer.load_state_dict(optimizer_state)
    return state["step"]


def save_checkpoint(
    checkpoint: Path, model: torch.nn.Module, optimizers: Sequence[torch.optim.Optimizer], step: int
) -> None:
    states = [optimizer.state_dict() for optimizer in optimizers]
    save_atomically({"step": step, "model": model.state_dict(), "optimizers": states}, checkpoint)


def save_atomically(value: object, path: Path) -> None:
    """An interrupted save leaves the previous file at `path` intact."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_suffix(".partial")
    torch.save(value, temporary_path)
    temporary_path.replace(path)


def _serialize_value(value: object) -> str:
    """Equivalent to `repr`, but with the type names of _STORED_TYPE_NAMES."""
    if is_dataclass(value):
        field_names = [field.name for field in fields(value) if field.repr]
    elif hasattr(value, "_fields"):
        field_names = list(value._fields)
    elif isinstance(value, list):
        return f"[{', '.join(map(_serialize_value, value))}]"
    elif isinstance(value, tuple):
        return f"({', '.join(map(_serialize_value, value))}{',' if len(value) == 1 else ''})"
    else:
        return repr(value)
    type_name = type(value).__name__
    arguments = ", ".join(f"{name}={_serialize_value(getattr(value, name))}" for name in field_names)
    return f"{_STORED_TYPE_NAMES.get(type_name, type_name)}({arguments})"
