"""The tasks by name. A task's models and code are imported only when it is loaded."""

from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from streamer.config.groups import TaskSettings
from streamer.errors import SetupError
from streamer.inference.model_directory import STARTER_MODELS, ModelDirectory, open_model
from streamer.inference.models_layout import get_displaced_path, validate_models_layout
from streamer.inference.sessions import is_cuda_installed
from streamer.tasks.device_selection import TaskFactory, select_device
from streamer.tasks.file_state import read_file_state
from streamer.tasks.protocol import AnyTask
from streamer.tasks.spec import TaskSpec

MAX_LOAD_ATTEMPTS = 3
TASKS: dict[str, TaskSpec] = {}


def register_task(spec_module: str) -> None:
    """Call it before `streamer.pipeline.settings` is imported, which collects the tasks' options."""
    spec = resolve_name(f"{spec_module}:SPEC")
    TASKS[spec.name] = spec


register_task("streamer.tasks.commands.spec")
register_task("streamer.tasks.incidents.spec")
register_task("streamer.tasks.hazards.spec")
register_task("streamer.tasks.reports.spec")
register_task("streamer.tasks.literature.spec")


def list_available_tasks(models: Path | None) -> list[str]:
    """Those with a starter model, or a model in `models`."""
    return [
        name
        for name, spec in TASKS.items()
        if spec.has_starter_model or (models and (models / name).exists())
    ]


def find_model(task: str, models: Path | None) -> ModelDirectory:
    """The user's model for `task` if `models` has one, else the starter model."""
    if models is not None:
        validate_models_layout(models, TASKS)
        if (models / task).exists():
            return open_model(task, models / task)
        if get_displaced_path(models, task).exists():
            raise SetupError(
                f"{models / task} is being replaced. If that was interrupted, run "
                f"`railstream rollback {task} --models {models}`."
            )
    if not TASKS[task].has_starter_model:
        raise SetupError(
            f"There is no model for `{task}`, whose weights are too large to ship. Train one with "
            f"`railstream train {task} FILE --out {models or 'models'}`, and give that directory as --models."
        )
    return open_model(task, STARTER_MODELS / task)


def load_task(name: str, settings: TaskSettings) -> AnyTask:
    """`settings` must include the task's own options, as PipelineSettings does.

    Checksums are verified before the files are loaded. A model that is replaced in between would put its
    predictions in the shared cache under the other's version, so the load is then repeated.
    """
    for _ in range(MAX_LOAD_ATTEMPTS):
        file_state = read_file_state(TASKS[name], settings)
        try:
            task = instantiate_task(name, find_model(name, settings.models), settings)
        except Exception:
            if read_file_state(TASKS[name], settings) == file_state:
                raise
        else:
            if read_file_state(TASKS[name], settings) == file_state:
                return task
    raise SetupError(f"The files of `{name}` changed during {MAX_LOAD_ATTEMPTS} attempts to load them.")


def instantiate_task(name: str, model_directory: ModelDirectory, settings: TaskSettings) -> AnyTask:
    create_task = get_task_factory(name, model_directory)
    if settings.device != "cpu" and is_cuda_installed():
        return select_device(create_task, settings)
    return create_task(settings)


def get_task_factory(name: str, model_directory: ModelDirectory) -> TaskFactory:
    return partial(resolve_name(TASKS[name].task_class), model_directory)
