"""Shared options: a flag and an environment variable for every setting, and the file input options."""

from collections.abc import Callable, Collection
from dataclasses import Field, fields
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click
from msgspec import inspect

from streamer.formats.readers.reading import INPUT_FORMATS, FileOptions
from streamer.monitoring.logs import configure_logging
from streamer.pipeline.encodings import ENCODINGS
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.registry import TASKS

CommandFunction = Callable[..., None]
KAFKA_SETTINGS = ("brokers", "kafka_config", "group", "topic_prefix", "topics")
TASK_FILE_SETTINGS = tuple(name for spec in TASKS.values() for name in spec.list_option_names())


def add_settings_options(
    settings_class: type[PipelineSettings],
    visible_settings: Collection[str] | None = None,
    *,
    is_service: bool = False,
) -> Callable[[CommandFunction], CommandFunction]:
    """Passes a `settings_class` instance as the command's first argument, and configures logging.

    Settings not in `visible_settings` are hidden from --help but accepted, so that every command takes the
    worker's flags. `--log-format` applies only if `is_service`; other commands log text.
    """

    def decorate_command(command: CommandFunction) -> CommandFunction:
        @wraps(command)
        def invoke_command(**values: Any) -> None:
            configure_logging(values["log_level"], values["log_format"] if is_service else "text")
            settings = settings_class(**{each.name: values.pop(each.name) for each in fields(settings_class)})
            command(settings, **values)

        for setting in reversed(fields(settings_class)):
            flag = setting.name.replace("_", "-")
            click.option(
                f"--{flag}/--no-{flag}" if setting.type is bool else f"--{flag}",
                default=setting.default,
                envvar=f"RAILSTREAM_{setting.name.upper()}",
                show_default=bool(setting.default),
                show_envvar=True,
                hidden=visible_settings is not None and setting.name not in visible_settings,
                type=_build_click_type(setting),
                help=setting.metadata["help"],
            )(invoke_command)
        return invoke_command

    return decorate_command


def _build_click_type(setting: Field[Any]) -> click.ParamType:
    """From the annotation, so that --help shows the choices and the range."""
    type_info = inspect.type_info(setting.type)
    match type_info.types[0] if isinstance(type_info, inspect.UnionType) else type_info:
        case inspect.IntType(ge=minimum, le=maximum):
            return click.IntRange(minimum, maximum)
        case inspect.LiteralType():
            return click.Choice(get_args(setting.type), case_sensitive=False)
        case inspect.CustomType():
            is_directory = setting.metadata["is_directory"]
            return click.Path(exists=True, file_okay=not is_directory, dir_okay=is_directory, path_type=Path)
        case inspect.BoolType():
            return click.BOOL
    return click.STRING


def add_file_options(command: CommandFunction) -> CommandFunction:
    """Passes the options to the command as `file_options`."""

    @click.option(
        "--text-column", metavar="NAME", help="The column or key that holds the text, or its number."
    )
    @click.option(
        "--encoding",
        type=click.Choice(list(ENCODINGS), case_sensitive=False),
        metavar="NAME",
        help="The file's encoding.  [default: detect UTF-8, GB18030 or UTF-16]",
    )
    @click.option(
        "--input-format",
        type=click.Choice(INPUT_FORMATS, case_sensitive=False),
        help="`lines`: one text per line or paragraph. `whole`: one text per file.  [default: detect]",
    )
    @wraps(command)
    def invoke_command(
        text_column: str | None, encoding: str | None, input_format: str | None, **values: Any
    ) -> None:
        command(file_options=FileOptions(text_column, ENCODINGS.get(encoding or ""), input_format), **values)

    return invoke_command


def get_file_name(file: object) -> str:
    return click.format_filename(getattr(file, "name", "<stdin>"), shorten=True)
