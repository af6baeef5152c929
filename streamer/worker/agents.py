"""The Faust side: an application with no Kafka transport, and one agent per task."""

import asyncio
import logging
from collections.abc import AsyncIterable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from hashlib import sha256
from importlib.metadata import version
from typing import Any

import faust
from faust.app.base import BootStrategy

from streamer.cache.statistics import StageStatistics
from streamer.kafka.batch import ConsumedBatch
from streamer.monitoring.metrics import WorkerMetrics
from streamer.tasks.protocol import AnyTask
from streamer.worker.key_placement import KeyPlacementChecker
from streamer.worker.publisher import ResultPublisher
from streamer.worker.supervisor import PipelineSupervisor

log = logging.getLogger(__name__)


class _AgentsOnlyBootStrategy(BootStrategy):
    enable_kafka = False
    enable_web = False


class AgentApp(faust.App):
    """Faust's consumer commits past failed messages, so batches arrive through channels instead."""

    logger = logging.getLogger("faust.app")  # keeps its start-up messages out of the worker's log

    BootStrategy = _AgentsOnlyBootStrategy

    def __init__(self) -> None:
        # Faust builds a transport even though it never starts one. This one's client is already imported.
        super().__init__(
            "railstream", broker="confluent://", web_enabled=False, loop=asyncio.get_running_loop()
        )

    async def on_first_start(self) -> None:
        """There are no tables, so no data directory is created, and the file system may be read-only."""

    async def on_started(self) -> None:
        # Once only: each call empties the channels.
        self.flow_control.resume()
        await self.on_started_init_extra_tasks()


class TaskAgent:
    """Each task has a separate channel, threads and producer, so a backlog in one cannot delay another."""

    def __init__(
        self,
        app: AgentApp,
        supervisor: PipelineSupervisor,
        publisher: ResultPublisher,
        metrics: WorkerMetrics,
        encoding: str,
        on_switch: Callable[[PipelineSupervisor, str], None],
    ) -> None:
        """`on_switch` receives a supervisor that has entered service, and its task version."""
        self._on_switch = on_switch
        self._task_version = compute_task_version(supervisor.task, encoding)
        self._name = supervisor.task.spec.name
        self._metrics = metrics
        self._supervisor = supervisor
        self._encoding = encoding
        self._publisher = publisher
        self._key_checker = KeyPlacementChecker() if supervisor.task.spec.alerts else None
        self._loop = asyncio.get_running_loop()
        self._executor = ThreadPoolExecutor(1, self._name)
        self._channel: Any = app.channel(maxsize=1)  # carries bare batches, which its annotations omit
        app.agent(self._channel, name=self._name)(self._consume_batches)
        app.task(self._maintain_producer)

    def submit(self, batch: ConsumedBatch) -> None:
        """Called from the consumer's thread. The result arrives in `batch.done`."""
        asyncio.run_coroutine_threadsafe(self._channel.put(batch), self._loop)

    @property
    def supervisor(self) -> PipelineSupervisor:
        return self._supervisor

    def replace_supervisor(self, supervisor: PipelineSupervisor) -> Future[None]:
        """The switch runs on the thread that handles the batches, so no batch spans two supervisors."""

        def switch_supervisor() -> None:
            previous, self._supervisor = self._supervisor, supervisor
            self._task_version = compute_task_version(supervisor.task, self._encoding)
            self._on_switch(supervisor, self._task_version)
            previous.close()

        return self._executor.submit(switch_supervisor)

    def close(self) -> None:
        # It runs after any abandoned batch, which is not waited for.
        self._executor.submit(self._publisher.producer.close)
        self._executor.shutdown(wait=False)

    async def _consume_batches(self, batches: AsyncIterable[ConsumedBatch]) -> None:
        async for batch in batches:
            try:
                await self._loop.run_in_executor(self._executor, self._handle_batch, batch)
            except Exception as error:  # left to Faust, it would restart the agent and continue
                batch.done.set_exception(error)
            else:
                batch.done.set_result(None)

    async def _maintain_producer(self) -> None:
        while True:
            await asyncio.sleep(1)
            try:
                await self._loop.run_in_executor(self._executor, self._publisher.producer.run_maintenance)
            except Exception:  # left to Faust, it would stop every agent and leave the process running
                log.exception("%s: the producer failed between two batches", self._name)

    def _handle_batch(self, batch: ConsumedBatch) -> None:
        batch.assignment.set_task_version(self._task_version)
        if batch.expired or not batch.messages:  # tombstones and transaction markers have offsets too
            self._publisher.publish([], batch, batch.expired)
        for topic, partition, first_offset, offset_count in batch.expired:
            log_fields = {
                "topic": topic,
                "partition": partition,
                "offset": first_offset,
                "count": offset_count,
            }
            log.error(
                "%(count)d messages expired unread from %(topic)s:%(partition)d:%(offset)d",
                log_fields,
                extra=log_fields,
            )
            self._metrics.expired_messages.labels(self._name).inc(offset_count)
        if batch.messages:
            self._process_messages(batch)

    def _process_messages(self, batch: ConsumedBatch) -> None:
        self._metrics.batch_sizes.labels(self._name).observe(len(batch.messages))
        if self._encoding != "utf-8":
            for message in batch.messages:
                message.encoding = self._encoding  # its bytes stay as they are, for a dead letter
        statistics = StageStatistics()
        try:
            with closing(self._supervisor.process_slices(batch.messages)) as slice_results:
                for results, slice_statistics in slice_results:
                    statistics.add_counts(slice_statistics.seconds, slice_statistics.lookups)
                    with statistics.time_stage("publish"):
                        records = self._publisher.publish(results, batch)
                    self._metrics.record_published(self._name, records)
                    if self._key_checker:
                        split_count = self._key_checker.count_split_keys(
                            results, batch.assignment.partition_count
                        )
                        self._metrics.split_keys.inc(split_count)
        finally:
            self._metrics.record_statistics(self._name, statistics)


def compute_task_version(task: AnyTask, encoding: str) -> str:
    """Covers everything that decides which topics a message's outputs go to."""
    parts = [version("railstream"), task.model_version, encoding, *sorted(task.resource_hashes.items())]
    return sha256(repr(parts).encode()).hexdigest()[:12]
