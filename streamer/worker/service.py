"""Starts a consumer and an agent for each task, and stops them all together."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from threading import Event

from streamer.kafka.admin import ensure_topics
from streamer.kafka.consumer import BatchConsumer
from streamer.kafka.group_guard import reject_new_groups
from streamer.kafka.producer import BatchProducer
from streamer.kafka.transactions import TransactionalProducer
from streamer.monitoring.health import HealthState
from streamer.monitoring.metrics import WorkerMetrics
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.settings import Settings
from streamer.worker.agents import AgentApp, TaskAgent, compute_task_version
from streamer.worker.monitor import DeliveryMonitor
from streamer.worker.publisher import ResultPublisher
from streamer.worker.reloader import ReloadConfig, TaskReloader
from streamer.worker.supervisor import PipelineSupervisor

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _ConsumerListener:
    task: str
    health: HealthState
    metrics: WorkerMetrics

    def get_join_step(self) -> str:
        return f"the consumer group of {self.task}"

    def watch_poll(self) -> AbstractContextManager[None]:
        return self.health.watch_step(f"polling for {self.task}")

    def on_group_joined(self) -> None:
        self.health.pending_steps.discard(self.get_join_step())

    def on_topic_recreated(self) -> None:
        self.metrics.input_recreations.labels(self.task).inc()


class Worker:
    def __init__(
        self,
        settings: Settings,
        pipelines: Sequence[Pipeline],
        stopping: Event,
        metrics: WorkerMetrics | None = None,
        health: HealthState | None = None,
        reload_config: ReloadConfig | None = None,
    ) -> None:
        """Set `stopping`, from any thread, to drain and stop. A fault in one task sets it for all."""
        self._settings = settings
        self._stopping = stopping
        self._reload_config = reload_config
        self._supervisors = {each.task.spec.name: PipelineSupervisor(each, settings) for each in pipelines}
        self._topics = settings.topic_names
        self._encodings = settings.input_encodings
        self.metrics = metrics or WorkerMetrics(list(self._supervisors))
        self.health = health or HealthState(stopping, settings.stall_timeout_s)
        self.metrics.ready.set_function(lambda: self.health.get_readiness_error() is None)
        self._listeners = {
            task: _ConsumerListener(task, self.health, self.metrics) for task in self._supervisors
        }
        self._consumers = {
            name: BatchConsumer(
                settings.get_group_name(name),
                self._topics.inputs[name],
                compute_task_version(supervisor.task, self._encodings[name]),
                settings,
                stopping,
                self._listeners[name],
            )
            for name, supervisor in self._supervisors.items()
        }

    def run(self) -> None:
        """Blocks until stopped. Raises the fault that stopped it, if one did."""
        try:
            for task in self._supervisors:  # a variable for the supervisor would outlive a reload
                self._warm_up(self._supervisors[task])
            self.health.pending_steps = {"Kafka"}
            self._prepare_topics()
            if not (self._settings.allow_new_group or self._stopping.is_set()):
                reject_new_groups(self._settings, self._consumers)
            publishers = {task: self._open_publisher(task) for task in self._consumers}
            self.health.pending_steps = {listener.get_join_step() for listener in self._listeners.values()}
            if not self._stopping.is_set():
                asyncio.run(self._run_agents(publishers))
        finally:
            for supervisor in self._supervisors.values():
                supervisor.close()
        log.info("Stopped")

    def _prepare_topics(self) -> None:
        """Creates the missing topics, and omits each optional task whose topics are unavailable."""
        names = self._topics.list_task_topics(self._consumers)
        unavailable = ensure_topics(
            self._settings, names, self._stopping, self._settings.list_optional_topics()
        )
        self._topics = self._topics.exclude_topics(unavailable)
        for task in list(self._consumers):
            if unavailable.intersection(self._topics.list_task_topics([task])):
                log.warning("The task %s does not run, because a topic of it is missing", task)
                del self._consumers[task], self._listeners[task]

    def _warm_up(self, supervisor: PipelineSupervisor) -> None:
        task, model_version = supervisor.task.spec.name, supervisor.task.model_version
        with self.health.watch_step(f"the {task} model"):
            supervisor.warm_up()
        self.metrics.set_model(task, model_version, supervisor.task.resource_hashes)
        log.info("Loaded %s, model %s", task, model_version, extra={"task": task, "model": model_version})

    def _open_publisher(self, task: str) -> ResultPublisher:
        if self._settings.exactly_once:
            self.health.pending_steps = {"Kafka's transaction coordinator"}
            producer: BatchProducer = TransactionalProducer(self._settings, self._consumers[task].group)
        else:
            producer = BatchProducer(self._settings)
        producer.open(self._stopping)
        return ResultPublisher(task, self._topics, producer, self._consumers[task].group)

    async def _run_agents(self, publishers: dict[str, ResultPublisher]) -> None:
        loop = asyncio.get_running_loop()
        app = AgentApp()
        agents = {
            task: TaskAgent(
                app,
                self._supervisors[task],
                publisher,
                self.metrics,
                self._encodings[task],
                self._register_switch,
            )
            for task, publisher in publishers.items()
        }
        await app.start()
        monitor = DeliveryMonitor(self._settings, self._topics, self._consumers, self.metrics, self.health)
        services = [partial(self._consumers[task].run, agent.submit) for task, agent in agents.items()]
        services.append(partial(monitor.run, self._stopping))
        if self._reload_config and self._settings.reload_interval_ms:
            reloader = TaskReloader(self._reload_config, agents, self._settings, self.metrics)
            services.append(partial(reloader.run, self._stopping))
        with ThreadPoolExecutor(len(services), "service") as executor:
            futures = [loop.run_in_executor(executor, self._run_service, service) for service in services]
            await asyncio.wait(futures)
        await app.stop()
        for agent in agents.values():
            agent.close()
        await asyncio.gather(*futures)

    def _register_switch(self, supervisor: PipelineSupervisor, task_version: str) -> None:
        task, model_version = supervisor.task.spec.name, supervisor.task.model_version
        self._supervisors[task], self._consumers[task].task_version = supervisor, task_version
        self.metrics.set_model(task, model_version, supervisor.task.resource_hashes)
        self.metrics.record_reload(task, "loaded")
        log_fields = {"task": task, "model": model_version, **supervisor.task.resource_hashes}
        log.info("Reloaded %s, model %s", task, model_version, extra=log_fields)

    def _run_service(self, service: Callable[[], None]) -> None:
        try:
            service()
        finally:
            self._stopping.set()
