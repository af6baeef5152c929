"""`railstream active-orders`: the actions in force at one moment."""

import os
import stat
import sys
from io import BufferedReader

import click
import orjson

from streamer.cli.options import add_settings_options
from streamer.cli.register import convert_time, open_register
from streamer.errors import InvalidInputError
from streamer.state.orders.queries import build_filter
from streamer.state.settings import ServerSettings
from streamer.tasks.commands.schema import ACTION_KINDS


@click.command("active-orders")
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--at", "time", metavar="TIME", callback=convert_time, help="China time.  [default: now]")
@click.option("--train", help="Only actions that name this train, or any number of K599/8.")
@click.option("--station", help="Only actions at this station, or on a section that it is part of.")
@click.option("--section", metavar="A-B", help="Only actions between these stations, in either order.")
@click.option("--kind", type=click.Choice(ACTION_KINDS), metavar="KIND", help="Only actions of this kind.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines on a terminal too.")
@add_settings_options(ServerSettings, visible_settings=("database_url", "network"))
def active_orders_command(
    settings: ServerSettings, file: BufferedReader | None, time: int, as_json: bool, **filters: str | None
) -> None:
    """List the actions in force at a moment.

    FILE has command records, as `railstream run commands` writes them; - is standard input. Without FILE,
    the server's database is read. A terminal gets a table, and a pipe gets one action a line as JSON.
    """
    with open_register(settings, file or _get_piped_input()) as (index, network):
        try:
            order_filter = build_filter(time, network, **filters)
        except InvalidInputError as error:
            raise click.BadParameter(error.detail, param_hint=f"--{error.cause}") from None
        actions = (action for _, parts in index.iterate_actions(order_filter) for action in parts)
        if sys.stdout.isatty() and not as_json:
            from streamer.cli.order_display import print_actions  # rich is slow to import

            print_actions(list(actions), time)
        else:
            for action in actions:
                click.echo(orjson.dumps(action))


def _get_piped_input() -> BufferedReader | None:
    """`run commands FILE | active-orders` means those records. An empty pipe, as cron gives, means none."""
    stream = click.get_binary_stream("stdin")
    if not isinstance(stream, BufferedReader):
        return None
    mode = os.fstat(stream.fileno()).st_mode
    is_database_named = (
        click.get_current_context().get_parameter_source("database_url") != click.core.ParameterSource.DEFAULT
    )
    is_redirected = stat.S_ISFIFO(mode) or stat.S_ISREG(mode)
    return stream if is_redirected and not is_database_named and stream.peek(1) else None
