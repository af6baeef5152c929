"""`railstream send`: publishes a file."""

from io import BufferedReader

import click

from streamer.cli.options import KAFKA_SETTINGS, add_file_options, add_settings_options, get_file_name
from streamer.formats.readers.reading import FileOptions, read_batches
from streamer.formats.writers.progress import show_progress
from streamer.pipeline.settings import Settings
from streamer.tasks.registry import TASKS


@click.command("send")
@click.argument("task", type=click.Choice(list(TASKS)))
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--key-column", metavar="NAME", help="The Kafka key.  [default: the task's key column]")
@click.option("--dry-run", is_flag=True, help="Check the rows, and send nothing.")
@add_file_options
@add_settings_options(Settings, visible_settings=(*KAFKA_SETTINGS, "topic_encoding", "create_topics"))
def send_command(
    settings: Settings,
    task: str,
    file: BufferedReader,
    key_column: str | None,
    dry_run: bool,
    file_options: FileOptions,
) -> None:
    """Publish a file to a task's input topic.

    FILE, or standard input, is in any format that `run` reads. A malformed row is reported and skipped,
    the others are sent, and the exit status is 1.
    """
    from streamer.operations.sending import RowSender  # lazy, to keep --help fast

    settings.reject_shadow_mode("send")
    sender = RowSender(settings, task, key_column, dry_run=dry_run)
    file_name = get_file_name(file)
    key_names = {key_column: ()} if key_column else None
    sent_count = rejected_count = undated_count = 0
    try:
        with show_progress(file_name, enabled=not file.isatty()) as advance_progress:
            for rows in read_batches(file, file_name, task, file_options, extra_names=key_names):
                for location, error_message, has_issue_date, warnings in sender.send(rows):
                    for note in [error_message] if error_message else warnings:
                        click.echo(f"{file_name}, {location}: {note}", err=True)
                    sent_count += not error_message
                    rejected_count += bool(error_message)
                    undated_count += not error_message and not has_issue_date
                advance_progress(len(rows))
    finally:
        click.echo(f"{'Would send' if dry_run else 'Sent'} {sent_count} rows to {sender.topic}.")
    if undated_count and TASKS[task].input.uses_issue_date:
        click.echo(
            f"{undated_count} rows have no issued_at. Without a dated header, they count as today's.",
            err=True,
        )
    if rejected_count:
        raise click.ClickException(f"{rejected_count} rows were not sent.")
