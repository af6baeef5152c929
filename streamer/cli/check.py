"""`railstream check`: draft commands against the active orders and the network file."""

import sys
from contextlib import closing
from io import BufferedReader

import click
import orjson

from streamer.cli.options import add_file_options, add_settings_options, get_file_name
from streamer.cli.register import convert_time, open_register
from streamer.errors import SetupError
from streamer.formats.readers.reading import FileOptions, read_batches
from streamer.pipeline.processor import Pipeline
from streamer.state.orders.drafts import check_draft
from streamer.state.settings import ServerSettings
from streamer.tasks.registry import load_task


@click.command("check")
@click.argument("file", type=click.File("rb"), default="-")
@click.option(
    "--orders",
    type=click.File("rb"),
    metavar="FILE",
    help="The issued commands, as records.  [default: the server's database]",
)
@click.option(
    "--at",
    "time",
    metavar="TIME",
    callback=convert_time,
    help="When a draft with no time of issue would be issued.  [default: now]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines on a terminal too.")
@add_file_options
@add_settings_options(ServerSettings, visible_settings=("database_url", "network", "models"))
def check_command(
    settings: ServerSettings,
    file: BufferedReader,
    orders: BufferedReader | None,
    time: int,
    as_json: bool,
    file_options: FileOptions,
) -> None:
    """Check draft commands before they are issued.

    FILE, or standard input, is in any format that `run` reads. Each draft is checked alone, and nothing is
    stored or published. The exit status is 1 if any draft has a finding, or could not be processed.
    """
    from streamer.cli.order_display import print_check  # rich is slow to import

    if orders is file:
        raise SetupError("The drafts and --orders cannot both be standard input.")
    draft_count = failure_count = 0
    with (
        open_register(settings, orders) as (index, network),
        closing(Pipeline(load_task("commands", settings), settings)) as pipeline,
    ):
        for messages in read_batches(file, get_file_name(file), "commands", file_options):
            for message in messages:
                message.timestamp = time  # completes the dates of a draft that has no date of issue
            for result in pipeline.process(messages):
                record = orjson.loads(result.serialized)
                check = None if record["status"] == "error" else check_draft(record, index, network, time)
                draft_count += 1
                failure_count += check is None or bool(check["findings"])
                if sys.stdout.isatty() and not as_json:
                    print_check(result.message, record, check)
                else:
                    click.echo(orjson.dumps(check or record))
    if not draft_count:
        raise SetupError(f"{get_file_name(file)} has no drafts.")
    if failure_count:
        raise click.ClickException(f"{failure_count} of {draft_count} drafts have findings or errors.")
