"""What `active-orders` and `check` share: the time option, and the register from a file or the database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from io import BufferedReader

import click

from streamer.cli.options import get_file_name
from streamer.errors import InvalidInputError, SetupError
from streamer.state.orders.index import OrderIndex
from streamer.state.orders.network import Network
from streamer.state.orders.network_file import read_network_file
from streamer.state.orders.record_file import read_record_file
from streamer.state.orders.times import parse_moment
from streamer.state.settings import ServerSettings


def convert_time(context: click.Context, parameter: click.Parameter, value: str | None) -> int:
    try:
        return parse_moment(value)
    except InvalidInputError as error:
        raise click.BadParameter(error.detail) from None


@contextmanager
def open_register(
    settings: ServerSettings, file: BufferedReader | None
) -> Iterator[tuple[OrderIndex, Network]]:
    """Without `file`, opens the server's database. Its network serves unless `settings` names one."""
    network = read_network_file(settings.network)
    if file:
        yield read_record_file(file, get_file_name(file), network), network
        return
    # SQLAlchemy is slow to import.
    from sqlalchemy.exc import DBAPIError

    from streamer.state.database import describe_database_error, open_database
    from streamer.state.orders.handler import OrderHandler
    from streamer.state.orders.store import DatabaseIndex

    try:
        with (
            closing(open_database(settings.database_url, create=False)) as database,
            database.read() as connection,
        ):
            stored_network = OrderHandler(settings.topic_names.conflicts).load_network(connection)
            yield DatabaseIndex(connection), network if settings.network else stored_network
    except DBAPIError as error:
        raise SetupError(f"The database cannot be read: {describe_database_error(error)}.") from None
