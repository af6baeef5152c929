"""Runs the worker on librdkafka's embedded cluster, with the samples on its input topics."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from threading import Event
from typing import NamedTuple

from confluent_kafka import OFFSET_BEGINNING, Producer, TopicPartition

from streamer.pipeline.processor import Pipeline
from streamer.pipeline.settings import DemoSettings, Settings
from streamer.pipeline.topics import Topics
from streamer.tasks.registry import TASKS, load_task
from streamer.worker.service import Worker


class Sample(NamedTuple):
    task: str
    key: bytes | None
    value: bytes


def read_task_samples(tasks: Iterable[str]) -> list[Sample]:
    """Each has a unique key."""
    return [
        Sample(task, f"{task}-{number}".encode(), line)
        for task in tasks
        if (path := TASKS[task].samples)
        for number, line in enumerate(path.read_bytes().splitlines(), 1)
    ]


class DemoEnvironment:
    def __init__(self, settings: DemoSettings, samples: Sequence[Sample]) -> None:
        topics, tasks = Topics(), settings.get_task_names()
        task_settings = settings.divide_cpu(len(tasks))
        self._pipelines = [Pipeline(load_task(task, task_settings), settings) for task in tasks]
        self.samples = samples
        # The cluster runs inside this client, on loopback, and creates a topic on its first metadata request.
        self._producer = producer = Producer({"test.mock.num.brokers": 1, "log_level": 3})
        broker = next(iter(producer.list_topics(timeout=10).brokers.values()))
        self.settings = Settings(
            **asdict(settings),
            brokers=f"{broker.host}:{broker.port}",
            create_topics=False,
            allow_new_group=True,
        )
        partitions = [
            TopicPartition(name, number, OFFSET_BEGINNING)
            for name in (*topics.list_task_topics(tasks), *topics.list_server_topics())
            for number in producer.list_topics(name, timeout=10).topics[name].partitions
        ]
        self.outputs = [each for each in partitions if each.topic not in topics.inputs.values()]
        for task, key, value in samples:
            producer.produce(topics.inputs[task], value, key)
        producer.flush()

    @contextmanager
    def run_worker(self) -> Iterator[Future[None]]:
        """Runs the worker on a thread, and drains it on exit. Re-raises any error that stopped it."""
        stopping = Event()
        with ThreadPoolExecutor(1) as executor:
            worker_future = executor.submit(Worker(self.settings, self._pipelines, stopping).run)
            try:
                yield worker_future
            finally:
                stopping.set()
        worker_future.result()
