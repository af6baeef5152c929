"""`demo --serve`: the worker and the server, on a day of invented messages that ends now."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from streamer.console.access import validate_console_settings
from streamer.demo.environment import DemoEnvironment, Sample, read_task_samples
from streamer.pipeline.settings import DemoSettings
from streamer.server.service import RunningServer, run_server
from streamer.state.reviewers import Reviewer
from streamer.state.settings import ServerSettings
from streamer.text.date_formats import CHINA

DAY_PATH = Path(__file__).with_name("day.jsonl")


def read_day_samples(tasks: Collection[str], now: datetime) -> list[Sample]:
    """A task that the day does not have gets its own samples."""
    samples = []
    for entry in map(orjson.loads, DAY_PATH.read_bytes().splitlines()):
        issued_at = now - timedelta(minutes=entry["minutes_ago"])
        text = entry["text"].format(date=f"{now.year}年{now.month}月{now.day}日")
        message = {"id": entry["id"], "text": text, "issued_at": issued_at.isoformat(timespec="minutes")}
        if entry["task"] in tasks:
            samples.append(Sample(entry["task"], entry["id"] and entry["id"].encode(), orjson.dumps(message)))
    return samples + read_task_samples([task for task in tasks if all(each.task != task for each in samples)])


@contextmanager
def serve_day(settings: DemoSettings) -> Iterator[tuple[RunningServer, str]]:
    """Yields the server and the broker's address. The server's `stopping` is set if the worker fails."""
    validate_console_settings(settings)
    environment = DemoEnvironment(settings, read_day_samples(settings.get_task_names(), datetime.now(CHINA)))
    with TemporaryDirectory() as directory:
        server_settings = ServerSettings(
            **asdict(environment.settings),
            database_url=f"sqlite:///{directory}/demo.db",
            network=DAY_PATH.with_name("network.csv"),
            server_host=settings.console_host,
            server_port=settings.console_port,
        )
        with (
            run_server(server_settings, demo_reviewer=Reviewer("demo", "review")) as server,
            environment.run_worker() as worker_future,
        ):
            worker_future.add_done_callback(lambda _: server.stopping.set())
            yield server, str(server_settings.brokers)
