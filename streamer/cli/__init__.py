"""The `railstream` command. A subcommand is imported only when it is used, which keeps start-up short."""

from importlib import import_module
from typing import Any

import click

from streamer.cli.garbage_collector import raise_collection_threshold
from streamer.errors import Fault, SetupError
from streamer.monitoring.logs import buffer_warnings

# Each is implemented by the function <name>_command in streamer.cli.<name>.
_BUILT_IN_COMMANDS = (
    *("demo", "run", "worker", "server", "reviewers", "active-orders", "check"),
    *("send", "tail", "replay", "agreement", "doctor"),
)


def _find_plugin_commands() -> Any:
    """The training commands register through entry points, because this package must not import them."""
    from importlib.metadata import entry_points

    return entry_points(group="railstream.subcommands")


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_BUILT_IN_COMMANDS, *sorted(_find_plugin_commands().names)]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        raise_collection_threshold()
        if name in _BUILT_IN_COMMANDS:
            if name in ("worker", "server"):
                buffer_warnings()  # import-time warnings must go to the JSON log
            identifier = name.replace("-", "_")
            return getattr(import_module(f"streamer.cli.{identifier}"), f"{identifier}_command")
        plugins = _find_plugin_commands()
        return plugins[name].load() if name in plugins.names else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (SetupError, Fault) as error:
            failure = click.ClickException(str(error))
            failure.exit_code = error.exit_status
            raise failure from error


@click.group(
    cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="railstream")
def main() -> None:
    """Turn Chinese railway dispatching commands and incident reports into records and alerts."""
