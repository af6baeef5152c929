"""`railstream doctor`: checks what a worker with the same settings would need."""

import click

from streamer.cli.options import add_settings_options
from streamer.pipeline.settings import Settings

_LEVEL_COLORS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


@click.command("doctor")
@click.option(
    "--timeout-s", type=click.FloatRange(0.1, 600), default=3, show_default=True, help="Timeout per server."
)
@add_settings_options(Settings)
def doctor_command(settings: Settings, timeout_s: float) -> None:
    """Check the runtime, device, models, Kafka and Redis.

    Pass the worker's settings. Each failure states its fix, and sets the exit status to 1.
    """
    from streamer.operations.doctor.runner import run_checks  # lazy, to keep --help fast

    failure_count = 0
    for level, subject, text in run_checks(settings, timeout_s):
        click.echo(f"{click.style(f'{level:<4}', fg=_LEVEL_COLORS[level])}  {subject:<9}  {text}")
        failure_count += level == "FAIL"
    if failure_count:
        raise click.ClickException(f"{failure_count} of the checks failed.")
