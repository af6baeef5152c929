"""`railstream train` and `railstream evaluate`. The main command finds them through entry points."""

from importlib import import_module

import click

from streamer.errors import SetupError
from streamer.tasks.registry import TASKS


class _TaskCommandGroup(click.Group):
    """Takes each task's command from `model_export.<task>.cli`, which is imported only when it is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(TASKS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"model_export.{name}.cli"), str(self.name)) if name in TASKS else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            raise SetupError(
                f"This needs {error.name}. Install railstream with the extra `train`, "
                'as in: pip install ".[cpu,train]"'
            ) from error


train = _TaskCommandGroup("train", help="Train a task's model and write a model directory.")
evaluate = _TaskCommandGroup("evaluate", help="Score a task's model on a labelled file.")
