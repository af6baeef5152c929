"""The server with a large database: its query latency, and its consuming speed beside one worker's."""

import os
import re
import shutil
import signal
import socket
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import timedelta
from http.client import HTTPConnection
from pathlib import Path
from random import Random
from statistics import quantiles
from subprocess import Popen
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

import click
import orjson
from sqlalchemy import func, select

from benchmarks.speed import server_history as history
from benchmarks.speed.broker import (
    LOG_PATH,
    TIMEOUT_SECONDS,
    BenchmarkRun,
    run_kafka_broker,
    run_pinned_process,
)
from benchmarks.speed.inputs import Row, read_inputs
from benchmarks.speed.timing import WORK_CORE
from streamer.state.database import Database, open_database
from streamer.state.reviewers import add_reviewer
from streamer.state.tables import offsets

TASKS = ("commands", "incidents")
REQUEST_COUNT = 300
REPORT_COUNT = 5000


@click.command()
@click.option("--actions", default=1_000_000, show_default=True)
@click.option("--incidents", default=100_000, show_default=True)
@click.option("--database-url", help="An empty database.  [default: a temporary SQLite file]")
@click.option(
    "--history-file",
    type=Path,
    help="A SQLite file that keeps the generated history for later runs of this size. Each run uses a copy.",
)
@click.option("--data", type=Path, default="../shared/data", show_default=True, help="The real commands.")
def main(
    actions: int, incidents: int, database_url: str | None, history_file: Path | None, data: Path
) -> None:
    if database_url and history_file:
        raise click.UsageError("--history-file cannot be combined with --database-url.")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    inputs = read_inputs(data)
    results: dict[str, Any] = {
        "action_count": actions,
        "incident_count": incidents,
        "real_commands": inputs.is_real,
    }
    with TemporaryDirectory() as directory:
        database_path = Path(directory, "state.db")
        url = database_url or f"sqlite:///{database_path}"
        if history_file and history_file.exists():
            shutil.copyfile(history_file, database_path)
        else:
            start_time = time.monotonic()
            with closing(open_database(url)) as database:  # closing checkpoints SQLite's write-ahead log
                history.fill_database(database, actions, incidents)
            results["fill_s"] = round(time.monotonic() - start_time)
            if history_file:
                shutil.copyfile(database_path, history_file)
        if not database_url:
            results["database_mb"] = database_path.stat().st_size // 10**6
        os.sync()  # or the server's first commit would wait for the whole copy
        with (
            closing(open_database(url)) as database,
            run_kafka_broker() as address,
            BenchmarkRun(address, TASKS) as benchmark_run,
        ):
            server, get_json = _start_server(benchmark_run, url, add_reviewer(database, "bench", "read"))
            benchmark_run.start_worker()
            benchmark_run.warm_up()
            results["query_ms"] = _measure_queries(get_json)
            for task, rows in (("commands", inputs.items), ("incidents", _build_reports())):
                results[task] = _measure_consuming(benchmark_run, server, database, task, rows)
    results["load_average"] = round(os.getloadavg()[0], 1)
    for name, value in results.items():
        click.echo(f"{name:<16}{value}")
    click.echo(orjson.dumps(results))


def _wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"The server made no progress. See {LOG_PATH}.")
        time.sleep(0.01)


def _start_server(
    benchmark_run: BenchmarkRun, url: str, token: str
) -> tuple[Popen[bytes], Callable[..., Any]]:
    """Returns the process, and a function that makes a GET request."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    options = ["--brokers", benchmark_run.address, "--topic-prefix", benchmark_run.prefix, "--http-port", "0"]
    options += ["--group", benchmark_run.prefix, "--tasks", ",".join(TASKS), "--server-port", str(port)]
    command = [sys.executable, "-m", "streamer", "server", *options, "--topic-partitions", "1"]
    server = benchmark_run.enter_context(
        run_pinned_process(command, [WORK_CORE], RAILSTREAM_DATABASE_URL=url)
    )
    connection = benchmark_run.enter_context(closing(HTTPConnection("127.0.0.1", port)))

    def get_json(path: str, **query: object) -> Any:
        connection.request(
            "GET", f"/api/{path}?{urlencode(query)}", headers={"Authorization": f"Bearer {token}"}
        )
        response = connection.getresponse()
        if response.status != 200:
            raise SystemExit(f"{path} failed with {response.read().decode()}")
        return orjson.loads(response.read())

    def is_consuming() -> bool:
        with suppress(ConnectionError):
            return not get_json("status")["feed"]["is_stale"]
        connection.close()
        return False

    _wait_until(is_consuming)
    return server, get_json


def _measure_queries(get_json: Callable[..., Any]) -> dict[str, dict[str, float]]:
    """Whole HTTP requests, one at a time, for pages of the default size with random parameters."""
    random = Random(17)
    incident_ids = [each["id"] for each in get_json("incidents", limit=500)["items"]]
    review_page = get_json("reviews", limit=500)

    def get_orders(**query: object) -> Any:
        moment = history.FIRST_DAY + timedelta(minutes=random.randrange(history.DAY_COUNT * 1440))
        return get_json("orders", at=moment.isoformat(), **query)

    def get_section() -> str:
        index = random.randrange(len(history.STATIONS) - 1)
        return "-".join(history.STATIONS[index : index + 2])

    queries: dict[str, Callable[[], Any]] = {
        "status": lambda: get_json("status"),
        "alerts": lambda: get_json("alerts"),
        "incidents": lambda: get_json("incidents", grade=random.choice(["general_d", "general_b", "major"])),
        "timeline": lambda: get_json(f"incidents/{random.choice(incident_ids)}/reports"),
        "reviews": lambda: get_json("reviews", task="incidents", cursor=review_page["next_cursor"] or ""),
        "record": lambda: get_json(f"records/{random.choice(review_page['items'])['id']}"),
        "orders": get_orders,
        "orders_by_train": lambda: get_orders(train=random.choice(history.TRAINS)),
        "orders_by_station": lambda: get_orders(station=random.choice(history.STATIONS)),
        "orders_by_section": lambda: get_orders(section=get_section()),
        "orders_by_kind": lambda: get_orders(kind=random.choice(["block", "speed_limit", "suspend"])),
        "conflicts": lambda: get_json("orders/conflicts", state="expired"),
    }
    results = {}
    for name, request in queries.items():
        durations_ms = []
        for _ in range(REQUEST_COUNT):
            start_time = time.perf_counter()
            request()
            durations_ms.append(1000 * (time.perf_counter() - start_time))
        percentiles = quantiles(durations_ms, n=100)
        results[name] = {"p50": round(percentiles[49], 1), "p99": round(percentiles[98], 1)}
    return results


def _build_reports() -> list[Row]:
    texts = [
        re.sub(r"\d+次", f"{20_000 + index}次", history.REPORTS[index % 3]) for index in range(REPORT_COUNT)
    ]
    return [{"text": f"{history.STATIONS[index % 200]}站，{text}"} for index, text in enumerate(texts)]


def _measure_consuming(
    benchmark_run: BenchmarkRun, server: Popen[bytes], database: Database, task: str, rows: Sequence[Row]
) -> dict[str, float]:
    """The server is suspended while the worker produces a backlog, and then stores it on the same core."""
    topic = benchmark_run.topics.outputs[task]

    def get_stored_count() -> int:
        with database.read() as connection:
            return (
                connection.scalar(select(func.sum(offsets.c.next_offset)).where(offsets.c.topic == topic))
                or 0
            )

    _wait_until(get_stored_count)  # the warm-up record
    server.send_signal(signal.SIGSTOP)
    release_time = benchmark_run.release_rows(rows, task)
    worker_s = benchmark_run.read_messages(topic, len(rows) + 1)[-1].timestamp()[1] / 1000 - release_time
    resume_time = time.monotonic()
    server.send_signal(signal.SIGCONT)
    _wait_until(lambda: get_stored_count() > len(rows))
    server_s = time.monotonic() - resume_time
    return {
        "record_count": len(rows),
        "worker_per_s": round(len(rows) / worker_s),
        "server_per_s": round(len(rows) / server_s),
        "ratio": round(worker_s / server_s, 2),
    }


main()
