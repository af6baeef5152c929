"""Every task through every interface, on one row and on many. Each time is from the launch of a process."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from benchmarks.speed.broker import BenchmarkRun
from benchmarks.speed.inputs import BenchmarkInputs, Row, repeat_rows
from benchmarks.speed.timing import WORK_CORE, make_timer, pin_command
from streamer.tasks.registry import TASKS, list_available_tasks

API_CALLS = {
    "commands": "CommandParser().parse",
    "incidents": "IncidentGrader().grade",
    "hazards": "HazardClassifier().classify",
    "reports": "ReportSummariser().summarise",
    "literature": "LiteratureSummariser().summarise",
}


def measure_interfaces(address: str, inputs: BenchmarkInputs, row_count: int) -> dict[str, Any]:
    """The summarisers get only their distinct texts. The other tasks repeat theirs to `row_count`."""
    results = {}
    for task in list_available_tasks(None):
        distinct = inputs.rows_by_task[task]
        many = distinct if TASKS[task].is_optional else repeat_rows(distinct, row_count)
        for rows in (distinct[:1], many):
            results[f"{task}_{len(rows)}_rows_s"] = {
                "run": time_run_command(task, rows),
                "api": _time_api(task, rows),
                **_time_worker_and_server(address, task, rows),
            }
        if many is not distinct:
            results[f"{task}_{len(distinct)}_distinct_rows_s"] = {"run": time_run_command(task, distinct)}
    return results


def measure_documents(document: str) -> dict[str, Any]:
    texts = {"document": document, "document_x10": "\n".join([document] * 10)}
    return {"run_s": {name: time_run_command("commands", [{"text": text}]) for name, text in texts.items()}}


def time_run_command(task: str, rows: list[Row]) -> float:
    return _time_program(["-m", "streamer", "run", task], rows)


def _time_api(task: str, rows: list[Row]) -> float:
    call = f"api.{API_CALLS[task]}(map(json.loads, open(sys.argv[1], 'rb')))"
    return _time_program(["-c", f"import json, sys; from streamer import api; {call}"], rows)


def _time_program(arguments: list[str], rows: list[Row]) -> float:
    """The program gets a JSON Lines file of `rows` as its last argument."""
    with TemporaryDirectory() as directory:
        (path := Path(directory) / "rows.jsonl").write_bytes(b"\n".join(map(orjson.dumps, rows)))
        command = pin_command([sys.executable, *arguments, str(path)], [WORK_CORE])
        return round(make_timer(partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True))(), 2)


def _time_worker_and_server(address: str, task: str, rows: list[Row]) -> dict[str, float]:
    """The server stores the records that the worker has published."""
    with TemporaryDirectory() as directory, BenchmarkRun(address, [task]) as benchmark_run:
        database = Path(directory) / "state.db"
        benchmark_run.release_rows(rows, task)
        start = time.perf_counter()
        benchmark_run.start_worker()
        benchmark_run.wait_for_messages(benchmark_run.topics.outputs[task], len(rows))
        worker_end = time.perf_counter()
        benchmark_run.workers.pop().kill()
        benchmark_run.start_service("server", "--server-port", "0", "--database-url", f"sqlite:///{database}")
        benchmark_run.wait_until(lambda: _count_records(database) >= len(rows), "the server's records")
        return {"worker": round(worker_end - start, 2), "server": round(time.perf_counter() - worker_end, 2)}


def _count_records(database: Path) -> int:
    with (
        suppress(sqlite3.OperationalError),  # until the server has created the table
        closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as connection,
    ):
        return connection.execute("SELECT count(*) FROM records").fetchone()[0]
    return 0
