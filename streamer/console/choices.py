"""What the page needs to know about the tasks. It loads no model, because every page view asks for it."""

from typing import Any

from streamer.console.corrections import list_correction_choices
from streamer.console.editing.forms import build_forms, describe_form
from streamer.console.editing.model import Form
from streamer.pipeline.settings import Settings
from streamer.tasks.incidents.fact_labels import FACT_ROLES
from streamer.tasks.registry import TASKS
from streamer.tasks.spec import TaskSpec


def list_choices(settings: Settings) -> dict[str, Any]:
    """`tasks` are those that this process can run. The feeds can hold records of the others too."""
    choices = _list_task_choices(settings)
    return {
        "tasks": settings.get_task_names(),
        "task_info": {name: _describe_task(spec) for name, spec in TASKS.items()},
        "forms": {name: describe_form(form) for name, form in build_forms(choices).items()},
        "items": choices["items"],
        "alert_levels": [*choices["grades"][:0:-1], "ungraded"],  # highest first
        "fact_names": list(FACT_ROLES),
        "action_kinds": choices["kinds"],
    }


def load_forms(settings: Settings) -> dict[str, Form]:
    return build_forms(_list_task_choices(settings))


def _list_task_choices(settings: Settings) -> dict[str, Any]:
    choices: dict[str, Any] = {}
    for spec in TASKS.values():
        choices |= list_correction_choices(spec, settings)
    return choices


def _describe_task(spec: TaskSpec) -> dict[str, Any]:
    """What the page needs to run and display a task that it has no specific code for."""
    return {
        "schema": spec.schema,
        "columns": list(spec.columns),
        "example": spec.warm_up_request.text,
        "uses_issue_date": spec.input.uses_issue_date,
        "has_starter_model": spec.has_starter_model,
        "accepts_corrections": spec.corrections_module is not None,
    }
