"""`railstream demo`."""

import signal
from contextlib import suppress

import click

from streamer.cli.options import add_settings_options
from streamer.pipeline.settings import DemoSettings
from streamer.tasks.registry import TASKS


@click.command("demo")
@click.option("--serve", is_flag=True, help="Keep running, with the server and a day of samples.")
@add_settings_options(DemoSettings)
def demo_command(settings: DemoSettings, serve: bool) -> None:
    """Run the real worker on an embedded broker, and show its output for some samples."""
    # Imported lazily to keep --help fast.
    if serve:
        from streamer.demo.day import serve_day

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt), serve_day(settings) as (server, brokers):
            click.echo(f"Open {server.url} in a browser. Ctrl-C stops the demo.")
            click.echo(f"For `railstream send` and `railstream tail`, add --brokers {brokers}")
            server.stopping.wait()
        return
    from rich.console import Console

    from streamer.demo.display import print_results
    from streamer.demo.environment import DemoEnvironment, read_task_samples
    from streamer.demo.runner import run_samples

    environment = DemoEnvironment(settings, read_task_samples(settings.get_task_names()))
    print_results(run_samples(environment), Console())
    task = settings.get_task_names()[0]
    click.echo(f"For complete records: railstream run {task} {TASKS[task].samples}")
    click.echo("To try your own texts in a browser: railstream demo --serve")
