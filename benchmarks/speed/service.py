"""The worker's latency, scaling, start-up time and memory. The prediction cache is off."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import quantiles
from typing import Any

import orjson
from confluent_kafka.admin import AdminClient

from benchmarks.speed.broker import TIMEOUT_SECONDS, BenchmarkRun
from benchmarks.speed.inputs import BenchmarkInputs, Row, repeat_rows
from benchmarks.speed.timing import CORES, WORK_CORE
from streamer.tasks.registry import TASKS, list_available_tasks

LOW_RATE_PER_SECOND = 25
DURATION_SECONDS = 12
# A batch is deduplicated even with the cache off, so it is kept shorter than a partition's cycle of inputs.
NO_CACHE_FLAGS = ("--cache-entries", "0", "--batch-size", "80")


def measure_service(address: str, inputs: BenchmarkInputs) -> dict[str, Any]:
    backlog = repeat_rows(inputs.prose, 5000)
    capacity = {
        name: round(len(backlog) / _measure_drain(address, backlog, cores, process_count))
        for name, cores, process_count in (
            ("1_replica", [[WORK_CORE]], 1),
            ("2_replicas", [[core] for core in (CORES[::-1] * 2)[:2]], 1),
            ("2_processes", [CORES[-2:]], 2),
        )
    }
    results: dict[str, Any] = {"prose_per_s": capacity}
    with BenchmarkRun(address) as benchmark_run:
        benchmark_run.start_worker(*NO_CACHE_FLAGS)
        benchmark_run.warm_up()
        for name, rate in (("trickle", LOW_RATE_PER_SECOND), ("80_percent", 0.8 * capacity["1_replica"])):
            rows = repeat_rows(inputs.prose, int(rate * DURATION_SECONDS))
            results[f"latency_ms_at_{name}"] = _measure_latency(
                benchmark_run, "commands", benchmark_run.topics.outputs["commands"], rows, rate
            )
    results["under_commands_backlog"] = _measure_alerts(
        address, {"commands": repeat_rows(inputs.prose, capacity["1_replica"] * (DURATION_SECONDS + 8))}
    )
    if summarisers := [task for task in list_available_tasks(None) if TASKS[task].is_optional]:
        results["under_summariser_backlog"] = _measure_alerts(
            address, {task: _number_rows(inputs.rows_by_task[task], 5000) for task in summarisers}
        )
    return results


def _number_rows(rows: list[Row], count: int) -> list[Row]:
    """Makes the texts distinct, so that no batch can deduplicate them."""
    return [{"text": f"{index}、{row['text']}"} for index, row in enumerate(repeat_rows(rows, count))]


def _measure_drain(
    address: str, rows: list[Row], replica_cores: list[list[int]], process_count: int
) -> float:
    replica_count = len(replica_cores)
    with BenchmarkRun(address, partitions=replica_count) as benchmark_run:
        for cores in replica_cores:
            benchmark_run.start_worker(*NO_CACHE_FLAGS, "--processes", str(process_count), cores=cores)
        admin, group = AdminClient({"bootstrap.servers": address}), f"{benchmark_run.prefix}.commands"
        benchmark_run.warm_up()
        while len(admin.describe_consumer_groups([group])[group].result().members) < replica_count:
            time.sleep(0.2)
        time.sleep(2 * (replica_count > 1))  # for the rebalance to end
        return benchmark_run.measure_drain(rows)[0]


def _measure_alerts(address: str, backlogs: dict[str, list[Row]]) -> dict[str, Any]:
    """One worker runs every task on one core, which the tasks in `backlogs` saturate."""
    with BenchmarkRun(address, list_available_tasks(None)) as benchmark_run:
        first_output_s = round(benchmark_run.warm_up(lambda: benchmark_run.start_worker(*NO_CACHE_FLAGS)), 2)
        for task, rows in backlogs.items():
            benchmark_run.release_rows(rows, task)
        reports = [
            {"text": f"{number + 20_000}次货物列车在区间脱轨，造成{number % 7 + 3}人死亡。"}
            for number in range(LOW_RATE_PER_SECOND * DURATION_SECONDS)
        ]
        alerts = benchmark_run.topics.alerts["relatively_major"]
        latency = _measure_latency(benchmark_run, "incidents", alerts, reports, LOW_RATE_PER_SECOND)
        for task, rows in backlogs.items():
            outputs = benchmark_run.create_consumer(benchmark_run.topics.outputs[task])
            if outputs.get_watermark_offsets(outputs.assignment()[0])[1] > len(rows):
                raise SystemExit(f"The {task} backlog ran out, so the alerts were not measured under load.")
        peak_kb = re.findall(
            r"VmHWM:\s+(\d+)", Path(f"/proc/{benchmark_run.workers[0].pid}/status").read_text()
        )[0]
    return {"alert_ms": latency, "first_records_s": first_output_s, "peak_mb": int(peak_kb) // 1000}


def _measure_latency(
    benchmark_run: BenchmarkRun, task: str, output: str, rows: list[Row], rate: float
) -> dict[str, float]:
    """Each is timed from when it was due, so that a late sender cannot hide a queue."""
    consumer, start = benchmark_run.create_consumer(output), time.time() + 1

    def send_rows() -> None:
        for number, row in enumerate(rows):
            due = start + number / rate
            time.sleep(max(0, due - time.time()))
            benchmark_run.producer.produce(
                benchmark_run.topics.inputs[task], orjson.dumps({**row, "meta": due})
            )

    latencies_ms: list[float] = []
    with ThreadPoolExecutor(1) as sender:
        send_future = sender.submit(send_rows)
        while len(latencies_ms) < len(rows):
            if (message := consumer.poll(TIMEOUT_SECONDS)) is None:
                raise SystemExit(f"The worker stopped publishing to {output}.")
            if (due := orjson.loads(message.value() or b"").get("meta", 0)) >= start:
                latencies_ms.append(1000 * (time.time() - due))
        send_future.result()
    percentiles = quantiles(latencies_ms, n=100)
    return {"p50": round(percentiles[49], 1), "p99": round(percentiles[98], 1)}
