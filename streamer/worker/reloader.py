"""Prepares a new version of a task beside the one in service, and has its agent switch between batches."""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from threading import Event

from streamer.monitoring.metrics import WorkerMetrics
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.settings import Settings
from streamer.tasks.protocol import AnyTask
from streamer.tasks.reloading import TaskLoader
from streamer.worker.agents import TaskAgent
from streamer.worker.supervisor import PipelineSupervisor

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReloadConfig:
    loaders: Sequence[TaskLoader]  # those that loaded the worker's tasks
    collect_garbage: Callable[[], object]  # called once a replaced task is unreachable


class TaskReloader:
    def __init__(
        self,
        config: ReloadConfig,
        agents: Mapping[str, TaskAgent],
        settings: Settings,
        metrics: WorkerMetrics,
    ) -> None:
        self._config, self._agents, self._settings, self._metrics = config, agents, settings, metrics
        self._switches: dict[str, Future[None]] = {}

    def run(self, stopping: Event) -> None:
        while not stopping.wait(self._settings.reload_interval_ms / 1000):
            for loader in self._config.loaders:
                if switch := self._switches.get(loader.name):
                    if not switch.done():  # its batch is blocked; a third copy of the model must not load
                        continue
                    self._switches.pop(loader.name).result()
                    self._config.collect_garbage()
                if loader.name in self._agents and not stopping.is_set() and loader.poll_for_change():
                    self._reload_task(loader)

    def _reload_task(self, loader: TaskLoader) -> None:
        name, agent = loader.name, self._agents[loader.name]
        try:
            supervisor = self._prepare_supervisor(loader, agent.supervisor.task)
        except Exception as error:  # whatever new files cause, the version in service must continue
            if not loader.is_load_outdated():
                model_version = agent.supervisor.task.model_version
                log.error(
                    "Rejected the changed files of %s; model %s stays in service with its old files. %s",
                    *(name, model_version, error),
                    extra={"task": name, "model": model_version},
                )
                self._metrics.record_reload(name, "rejected")
            loader.schedule_retry()
            return
        if supervisor:
            self._switches[name] = agent.replace_supervisor(supervisor)
        elif not loader.is_load_outdated():
            self._metrics.record_reload(name, "unchanged")

    def _prepare_supervisor(self, loader: TaskLoader, current_task: AnyTask) -> PipelineSupervisor | None:
        """Returns None if the content is that of `current_task`, or if the files are changing again."""
        task = loader.load_task()
        identities = [(each.model_version, each.resource_hashes) for each in (task, current_task)]
        if identities[0] == identities[1] or loader.is_load_outdated():
            return None
        supervisor = PipelineSupervisor(Pipeline(task, self._settings), self._settings)
        with ExitStack() as cleanup:
            cleanup.callback(supervisor.close)
            supervisor.warm_up()
            cleanup.pop_all()
        return supervisor
