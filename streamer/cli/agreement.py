"""`railstream agreement`: how a shadow worker's records differ from the live ones."""

from dataclasses import replace
from pathlib import Path

import click
import orjson

from streamer.cli.options import KAFKA_SETTINGS, add_settings_options
from streamer.cli.output_options import add_output_options, reject_workbook_on_stdout
from streamer.errors import SetupError
from streamer.formats.writers.output_file import open_output
from streamer.pipeline.settings import Settings
from streamer.tasks.registry import TASKS


@click.command("agreement")
@click.argument("task", type=click.Choice(list(TASKS)))
@add_output_options
@add_settings_options(Settings, visible_settings=(*KAFKA_SETTINGS, "shadow_name", "topic_encoding"))
def agreement_command(settings: Settings, task: str, output: Path, output_format: str) -> None:
    """Show where a shadow worker differs from the live workers.

    The live records are the baseline, and those of `worker --shadow` the candidate. The last line of standard
    output is a JSON summary. No consumer group's offsets change.
    """
    from streamer.kafka.cluster import ClusterClient
    from streamer.operations.agreement import build_agreement_report
    from streamer.operations.differences import open_difference_writer

    reject_workbook_on_stdout(output, output_format)
    live, shadow = (replace(settings, shadow=is_shadow).topic_names for is_shadow in (False, True))
    cluster = ClusterClient(settings)
    for topic, advice in (
        (live.outputs[task], "Check --topic-prefix and --topics."),
        (shadow.outputs[task], "Start `railstream worker --shadow`, or check --shadow-name."),
    ):
        if topic not in cluster.metadata.topics:
            raise SetupError(f"Kafka has no topic {topic}. {advice}")
    report = build_agreement_report(cluster, task, live, shadow)
    with (
        open_output(output, output_format) as stream,
        open_difference_writer(stream, output_format) as write_difference,
    ):
        for difference in report.differences.values():
            write_difference(difference)
    click.echo(orjson.dumps(report.summary))
