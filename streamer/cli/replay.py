"""`railstream replay`: sends dead letters back to their input topics."""

from collections import Counter

import click

from streamer.cli.options import KAFKA_SETTINGS, add_settings_options
from streamer.operations.replay.execution import replay_dead_letters
from streamer.operations.replay.planning import SKIP_STATUSES, ReplayFilter, ReplayStatus
from streamer.pipeline.settings import Settings
from streamer.tasks.registry import TASKS

_ADVICE = {
    ReplayStatus.FAILED_AGAIN: "Rejected after a replay. Fix the cause, then add --include failed-again.",
    ReplayStatus.SUPERSEDED: "It would replace a later record as the latest state of its key.",
    ReplayStatus.REDATED: "The topic would reset its timestamp. Set message.timestamp.type=CreateTime.",
    ReplayStatus.OTHER_TOPIC: "Not from the task's input topic. Pass the same --topics as its worker.",
    ReplayStatus.ORIGINAL_GONE: "Its value was omitted, and the original has expired. Have it resent.",
    ReplayStatus.UNREADABLE: "Not a dead letter that this release can read.",
    ReplayStatus.REJECTED: "The input topic rejected it. Change that topic's limits, and replay again.",
}
_FAILURE_STATUSES = (
    ReplayStatus.OTHER_TOPIC,
    ReplayStatus.ORIGINAL_GONE,
    ReplayStatus.UNREADABLE,
    ReplayStatus.REJECTED,
)


@click.command("replay")
@click.option("--dry-run", is_flag=True, help="Show what would happen, and write nothing.")
@click.option("--cause", "causes", multiple=True, help="Only dead letters with this cause. Can be repeated.")
@click.option(
    "--only", multiple=True, metavar="TOPIC:PARTITION:OFFSET", help="Only this one. Can be repeated."
)
@click.option(
    "--include",
    multiple=True,
    type=click.Choice([status.value for status in SKIP_STATUSES]),
    help="Also send dead letters that are skipped with this status. Can be repeated.",
)
@add_settings_options(Settings, visible_settings=(*KAFKA_SETTINGS, "tasks", "create_topics"))
def replay_command(
    settings: Settings,
    dry_run: bool,
    causes: tuple[str, ...],
    only: tuple[str, ...],
    include: tuple[str, ...],
) -> None:
    """Send dead letters back to their input topics.

    Each is sent once, with its original value, key, headers and timestamp, and stays on the dead-letter
    topic. The exit status is 1 if any cannot be sent.
    """
    settings.reject_shadow_mode("replay")
    replay_filter = ReplayFilter(
        list(TASKS) if settings.tasks is None else settings.get_task_names(), causes, only, include
    )
    counts: Counter[ReplayStatus] = Counter()
    for position, status, dead_letter, note in replay_dead_letters(settings, replay_filter, dry_run=dry_run):
        counts[status] += 1
        if status != ReplayStatus.ALREADY_REPLAYED:
            description = (dead_letter.task, dead_letter.cause) if dead_letter else ("-", "-")
            click.echo("\t".join((status, str(position), *description, note)).rstrip())
    for status, count in counts.items():
        click.echo(f"{count} {status}. {_ADVICE.get(status, '')}".rstrip(), err=True)
    if not counts:
        click.echo(f"No dead letters match, for the tasks {', '.join(replay_filter.tasks)}.", err=True)
    if failure_count := sum(counts[status] for status in _FAILURE_STATUSES):
        raise click.ClickException(f"{failure_count} of the dead letters cannot be sent.")
