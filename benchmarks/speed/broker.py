"""A dedicated Apache Kafka node, and workers that read from it."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import orjson
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Message, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from benchmarks.speed.inputs import Row
from benchmarks.speed.peers import PEER_PACKAGES_DIRECTORY
from benchmarks.speed.timing import OTHER_CORES, WORK_CORE, pin_command
from streamer.pipeline.topics import Topics
from streamer.tasks.registry import TASKS

TIMEOUT_SECONDS = 300
LOG_PATH = Path(".cache/bench.log")  # what the broker and the workers print


@contextmanager
def run_pinned_process(
    command: Sequence[str], cores: Sequence[int], **variables: str
) -> Iterator[subprocess.Popen[bytes]]:
    pinned = pin_command(command, cores)
    with (
        LOG_PATH.open("a") as log,
        subprocess.Popen(pinned, env=os.environ | variables, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def run_kafka_broker() -> Iterator[str]:
    with (
        socket.create_server(("127.0.0.1", 0)) as first_socket,
        socket.create_server(("127.0.0.1", 0)) as second_socket,
    ):
        ports = [str(each.getsockname()[1]) for each in (first_socket, second_socket)]
    subprocess.run(["scripts/kafka.sh", "fetch"], check=True)
    LOG_PATH.write_text("")
    java_options = (
        "-XX:TieredStopAtLevel=1"  # the optimising compiler would use CPU throughout the measurement
    )
    with (
        TemporaryDirectory() as data_directory,
        run_pinned_process(
            ["scripts/kafka.sh", "run", *ports, data_directory], OTHER_CORES, JDK_JAVA_OPTIONS=java_options
        ),
    ):
        address = f"127.0.0.1:{ports[0]}"
        AdminClient({"bootstrap.servers": address, "log_level": 0}).list_topics(timeout=TIMEOUT_SECONDS)
        yield address


class BenchmarkRun(ExitStack):
    """New topics, and the workers that are started on them.

    It creates every topic before any worker starts, so railstream and the peers get the same partition
    count and config, whatever their defaults are.
    """

    def __init__(self, address: str, tasks: Sequence[str] = ("commands",), partitions: int = 1) -> None:
        super().__init__()
        os.sched_setaffinity(0, OTHER_CORES)
        self.address, self.prefix, self._tasks = address, f"b{uuid4().hex[:8]}", tasks
        self.topics, self._partition_count = Topics(self.prefix), partitions
        self._client_config = {"bootstrap.servers": address, "socket.nagle.disable": True, "log_level": 3}
        topic_config = {"message.timestamp.type": "LogAppendTime"}
        definitions = [
            NewTopic(name, partitions, 1, config=topic_config) for name in self.topics.list_task_topics(tasks)
        ]
        admin = AdminClient(self._client_config)
        for creation in admin.create_topics(definitions).values():
            creation.result()
        self.producer = Producer({**self._client_config, "linger.ms": 0})
        self.workers: list[subprocess.Popen[bytes]] = []

    def start_worker(self, *flags: str, cores: Sequence[int] = (WORK_CORE,)) -> None:
        self.start_service("worker", "--console-port", "0", *flags, cores=cores)

    def start_service(self, name: str, *flags: str, cores: Sequence[int] = (WORK_CORE,)) -> None:
        options = ["--brokers", self.address, "--topic-prefix", self.prefix, "--group", self.prefix]
        options += ["--topic-partitions", str(self._partition_count)]
        options += ["--tasks", ",".join(self._tasks), "--http-port", "0", "--log-level", "error"]
        command = [sys.executable, "-m", "streamer", name, *options, *flags]
        self.workers.append(self.enter_context(run_pinned_process(command, cores)))

    def start_peer(self, module: str, *arguments: str) -> None:
        command = [sys.executable, "-m", f"benchmarks.speed.peers.{module}", self.address, self.prefix]
        self.workers.append(
            self.enter_context(
                run_pinned_process(
                    [*command, *arguments], [WORK_CORE], PYTHONPATH=str(PEER_PACKAGES_DIRECTORY)
                )
            )
        )

    def warm_up(self, start: Callable[[], object] = lambda: None) -> float:
        """Returns when every partition has an output, so that no start-up or group join is timed.

        `start` is called once the inputs are written. Returns the seconds from then to the last output.
        """
        warm_up_message = orjson.dumps(
            {"id": -1, "text": TASKS["commands"].warm_up_request.text, "issued_at": "2026-03-01"}
        )
        for task, partition in product(self._tasks, range(self._partition_count)):
            self.producer.produce(self.topics.inputs[task], warm_up_message, partition=partition)
        self.producer.flush()
        start_time = time.time()
        start()
        outputs = (
            self.read_messages(self.topics.outputs[task], self._partition_count) for task in self._tasks
        )
        return max(each.timestamp()[1] for messages in outputs for each in messages) / 1000 - start_time

    def release_rows(self, rows: Sequence[Row], task: str = "commands") -> float:
        """Writes the rows in a transaction, so that they all appear at one moment, which it returns."""
        config = {"transactional.id": self.prefix, "retry.backoff.ms": 10, "queue.buffering.max.messages": 0}
        producer = Producer(self._client_config | config)
        producer.init_transactions()
        producer.begin_transaction()
        for index, row in enumerate(rows):
            value = orjson.dumps({"id": index, **row})
            producer.produce(self.topics.inputs[task], value, partition=index % self._partition_count)
        producer.flush()
        start_time = time.time()
        producer.commit_transaction()
        return start_time

    def create_consumer(self, topic: str) -> Consumer:
        consumer = Consumer({**self._client_config, "group.id": "reader", "fetch.wait.max.ms": 50})
        consumer.assign(
            [TopicPartition(topic, each, OFFSET_BEGINNING) for each in range(self._partition_count)]
        )
        return self.enter_context(closing(consumer))

    def wait_until(self, condition: Callable[[], bool], subject: str) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            if time.monotonic() > deadline or any(each.poll() is not None for each in self.workers):
                raise SystemExit(f"A process exited or timed out before {subject} arrived. See {LOG_PATH}.")
            time.sleep(0.05)

    def wait_for_messages(self, topic: str, count: int) -> None:
        with closing(Consumer({**self._client_config, "group.id": "watcher"})) as offset_consumer:
            ends = [TopicPartition(topic, each) for each in range(self._partition_count)]
            self.wait_until(
                lambda: _count_written(offset_consumer, ends) >= count, f"the messages of {topic}"
            )

    def read_messages(self, topic: str, count: int) -> list[Message]:
        """Fetches only once all are there, so as not to disturb the worker."""
        self.wait_for_messages(topic, count)
        return self.create_consumer(topic).consume(count, TIMEOUT_SECONDS)

    def measure_drain(self, rows: Sequence[Row]) -> tuple[float, list[object]]:
        """Seconds from the rows' release until the broker has the last record, and each row's actions."""
        start = self.release_rows(rows)
        messages = self.read_messages(self.topics.outputs["commands"], len(rows) + self._partition_count)
        records = sorted(
            (orjson.loads(each.value() or b"") for each in messages), key=lambda each: each["id"]
        )
        actions = [record["actions"] for record in records if record["id"] >= 0]
        return max(each.timestamp()[1] for each in messages) / 1000 - start, actions


def _count_written(offset_consumer: Consumer, partitions: list[TopicPartition]) -> int:
    try:
        return sum(offset_consumer.get_watermark_offsets(each, TIMEOUT_SECONDS)[1] for each in partitions)
    except KafkaException:  # a new topic has no leader for a moment
        return 0
