"""`railstream reviewers`: manages the people and programs that may use the server."""

from contextlib import closing
from typing import get_args

import click

from streamer.cli.options import add_settings_options
from streamer.state import reviewers
from streamer.state.database import open_database
from streamer.state.settings import ServerSettings

_add_database_option = add_settings_options(ServerSettings, ["database_url"])


@click.group("reviewers")
def reviewers_command() -> None:
    """Add, list and remove the server's reviewers."""


@reviewers_command.command("add")
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(get_args(reviewers.Role.__value__)),
    default="review",
    show_default=True,
    help="`read` cannot make decisions.",
)
@click.option("--replace", is_flag=True, help="Give an existing reviewer a new token and this role.")
@_add_database_option
def add_reviewer(settings: ServerSettings, name: str, role: reviewers.Role, replace: bool) -> None:
    """Add a reviewer, and print the token. It cannot be shown again."""
    with closing(open_database(settings.database_url)) as database:
        click.echo(reviewers.add_reviewer(database, name, role, replace=replace))


@reviewers_command.command("list")
@_add_database_option
def list_reviewers(settings: ServerSettings) -> None:
    """Print each reviewer's name and role."""
    with closing(open_database(settings.database_url, create=False)) as database:
        for reviewer in reviewers.list_reviewers(database):
            click.echo(f"{reviewer.name}\t{reviewer.role}")


@reviewers_command.command("remove")
@click.argument("name")
@_add_database_option
def remove_reviewer(settings: ServerSettings, name: str) -> None:
    """Revoke a reviewer's token. The reviewer's decisions stay."""
    with closing(open_database(settings.database_url, create=False)) as database:
        reviewers.remove_reviewer(database, name)
