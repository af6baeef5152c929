"""Runs the worker on the samples, and collects its output."""

import time
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from confluent_kafka import Consumer, Message

from streamer.demo.environment import DemoEnvironment
from streamer.errors import Fault

TIMEOUT_SECONDS = 120


@dataclass
class SampleResult:
    task: str
    sent: bytes
    received: list[Message] = field(default_factory=list)


def run_samples(environment: DemoEnvironment) -> list[SampleResult]:
    results = {key or b"": SampleResult(task, value) for task, key, value in environment.samples}
    config: dict[str, Any] = {
        "bootstrap.servers": environment.settings.brokers,
        "group.id": "demo",
        "fetch.wait.max.ms": 20,
    }
    with closing(Consumer(config)) as consumer:
        consumer.assign(environment.outputs)
        with environment.run_worker() as worker_future:
            _wait_for_outputs(consumer, results, worker_future)
        # The worker has drained, so the end offsets are final.
        published_count = sum(consumer.get_watermark_offsets(each)[1] for each in environment.outputs)
        while sum(len(result.received) for result in results.values()) < published_count:
            _collect_messages(consumer, results)
    return list(results.values())


def _wait_for_outputs(
    consumer: Consumer, results: dict[bytes, SampleResult], worker_future: Future[None]
) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not worker_future.done() and not all(result.received for result in results.values()):
        if time.monotonic() > deadline:
            raise Fault(f"The worker did not process every sample within {TIMEOUT_SECONDS} s.")
        _collect_messages(consumer, results)


def _collect_messages(consumer: Consumer, results: dict[bytes, SampleResult]) -> None:
    for message in consumer.consume(100, 0.05):
        if message.error():
            raise Fault(f"The embedded broker failed: {message.error()}")
        results[message.key() or b""].received.append(message)
