"""`railstream tail`: shows records and alerts as they are published."""

from contextlib import suppress
from itertools import chain

import click

from streamer.cli.options import KAFKA_SETTINGS, add_settings_options
from streamer.errors import SetupError
from streamer.pipeline.settings import Settings


@click.command("tail")
@click.argument("names", nargs=-1, metavar="[WHAT]...")
@click.option(
    "-n", "--last", type=click.IntRange(0, 100_000), default=10, show_default=True, help="Backlog to show."
)
@click.option("--from-beginning", is_flag=True, help="Start from the earliest retained message.")
@click.option("--follow/--no-follow", default=True, show_default=True, help="Wait for new messages.")
@click.option("--json", "as_json", is_flag=True, help="Print complete records, one per line.")
@add_settings_options(Settings, visible_settings=(*KAFKA_SETTINGS, "topic_encoding"))
def tail_command(
    settings: Settings, names: tuple[str, ...], last: int, from_beginning: bool, follow: bool, as_json: bool
) -> None:
    """Show records and alerts as they are published.

    WHAT is a task, `alerts`, `review`, `dead-letter` or a topic's name. The default is every record, alert
    and dead letter. No consumer group's offsets change.
    """
    from confluent_kafka import KafkaError
    from rich.console import Console

    from streamer.kafka.cluster import ClusterClient
    from streamer.kafka.watcher import TopicWatcher
    from streamer.operations.message_display import format_json_line, format_message

    topics = settings.topic_names
    encodings = settings.input_encodings
    topic_groups = {
        **{task: [topic] for task, topic in topics.outputs.items()},
        "alerts": topics.list_alert_topics(),
        "dead-letter": [topics.dead_letter],
    }
    requested_topics = chain.from_iterable(
        {**topic_groups, "review": [topics.review]}.get(name, [name]) for name in names or topic_groups
    )
    topic_names = list(dict.fromkeys(requested_topics))
    watcher = TopicWatcher(ClusterClient(settings), topic_names)
    if not watcher.list_partitions():
        problem = f"Kafka has no topic {' or '.join(topic_names)}. Check the name, or start the worker."
        if not follow:
            raise SetupError(problem)
        click.echo(f"{problem} Waiting for it.", err=True)
    console = Console(soft_wrap=True)
    with suppress(KeyboardInterrupt):
        backlog = (
            watcher.read_stored()
            if from_beginning
            else watcher.read_latest(last)
            if last
            else watcher.read_stored(0)
        )
        for message in chain(backlog, watcher.follow_topics() if follow else ()):
            if isinstance(message, KafkaError):
                click.echo(message.str(), err=True)
            elif as_json:
                click.echo(format_json_line(message, topics, encodings))
            else:
                console.print(format_message(message, topics, encodings))
