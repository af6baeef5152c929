"""The Prometheus metrics. Known label values start at 0, so that increase() sees the first event."""

from collections import Counter as Counts
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from streamer.cache.statistics import LOOKUP_RESULTS, STAGES, StageStatistics
from streamer.errors import DEAD_LETTER_CAUSES
from streamer.monitoring.health import ProblemCause
from streamer.pipeline.router import get_alert_grade
from streamer.pipeline.topics import UNGRADED
from streamer.schema.envelope import Record
from streamer.tasks.registry import TASKS

_DURATION_BUCKETS_SECONDS = (
    0.0005,
    0.001,
    0.0025,
    0.005,
    0.01,
    0.025,
    0.05,
    0.1,
    0.25,
    0.5,
    1,
    2.5,
    5,
    10,
    30,
    120,
)
_BATCH_SIZE_BUCKETS = tuple(2**power for power in range(13))

ReloadResult = Literal["loaded", "unchanged", "rejected"]


class WorkerMetrics:
    def __init__(self, tasks: Sequence[str]) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        options: dict = {"namespace": "railstream", "registry": self.registry}
        self._messages = Counter("messages", "Messages processed.", ["task", "status"], **options)
        self._dead_letters = Counter("dead_letters", "Messages dead-lettered.", ["task", "cause"], **options)
        self._alerts = Counter("alerts", "Alerts and ungraded notices published.", ["grade"], **options)
        self._lookups = Counter(
            "cache_lookups", "Model inputs, by lookup result.", ["task", "result"], **options
        )
        self._stages = Histogram(
            "stage_seconds",
            "Time for a batch in one stage.",
            ["task", "stage"],
            buckets=_DURATION_BUCKETS_SECONDS,
            **options,
        )
        self.batch_sizes = Histogram(
            "batch_messages", "Messages in a batch.", ["task"], buckets=_BATCH_SIZE_BUCKETS, **options
        )
        self._lag = Gauge("lag_messages", "Messages waiting for this replica.", ["task"], **options)
        self._unassigned_lag = Gauge(
            "unassigned_lag_messages",
            "The part of the lag that is on unassigned partitions.",
            ["task"],
            **options,
        )
        self._blocked = Gauge(
            "delivery_blocked", "1 while this blocks delivery.", ["task", "cause"], **options
        )
        self.ready = Gauge("ready", "1 while /ready passes.", **options)
        self.expired_messages = Counter(
            "expired_messages", "Input deleted before it was read.", ["task"], **options
        )
        self.input_recreations = Counter(
            "input_recreations", "Times the input topic was replaced.", ["task"], **options
        )
        self.split_keys = Counter("split_keys", "Signs of one incident on several partitions.", **options)
        self._resource_names = [name for spec in TASKS.values() for name in spec.list_option_names()]
        hash_labels = [f"{name}_hash" for name in self._resource_names]
        self._models = Gauge(
            "model_info", "The model and files in use.", ["task", "version", *hash_labels], **options
        )

        self._model_labels: dict[str, tuple[str, ...]] = {}
        self._reloads = Counter("reloads", "Attempts to load changed files.", ["task", "result"], **options)
        self._reload_failed = Gauge(
            "reload_failed", "1 while the files on disk are rejected.", ["task"], **options
        )

        for task in tasks:
            for metric in (
                self.batch_sizes,
                self._lag,
                self._unassigned_lag,
                self.expired_messages,
                self.input_recreations,
                self._reload_failed,
            ):
                metric.labels(task)
            self.set_problems(task, ())
            for metric, values in (
                (self._messages, ("ok", "review", "error")),
                (self._dead_letters, DEAD_LETTER_CAUSES),
                (self._lookups, LOOKUP_RESULTS),
                (self._stages, STAGES),
                (self._reloads, get_args(ReloadResult)),
            ):
                for value in values:
                    metric.labels(task, value)
            alerts = TASKS[task].alerts
            for grade in (*alerts.grades, UNGRADED) if alerts else ():
                self._alerts.labels(grade)

    def set_model(self, task: str, version: str, resource_hashes: Mapping[str, str]) -> None:
        labels = (task, version, *(resource_hashes.get(name, "") for name in self._resource_names))
        self._models.labels(*labels).set(1)
        if (previous_labels := self._model_labels.get(task, labels)) != labels:
            self._models.remove(*previous_labels)
        self._model_labels[task] = labels

    def record_reload(self, task: str, result: ReloadResult) -> None:
        self._reload_failed.labels(task).set(result == "rejected")
        self._reloads.labels(task, result).inc()

    def set_lag(self, task: str, message_count: int, *, is_assigned: bool) -> None:
        self._lag.labels(task).set(message_count)
        self._unassigned_lag.labels(task).set(0 if is_assigned else message_count)

    def set_problems(self, task: str, causes: Collection[ProblemCause]) -> None:
        for cause in get_args(ProblemCause):
            self._blocked.labels(task, cause).set(cause in causes)

    def record_statistics(self, task: str, statistics: StageStatistics) -> None:
        for stage, seconds in statistics.seconds.items():
            self._stages.labels(task, stage).observe(seconds)
        for result, count in statistics.lookups.items():
            self._lookups.labels(task, result).inc(count)

    def record_published(self, task: str, records: Sequence[Record]) -> None:
        for status, count in Counts(record["status"] for record in records).items():
            self._messages.labels(task, status).inc(count)
        alerts = TASKS[task].alerts
        for record in records:
            if record["status"] == "error":
                self._dead_letters.labels(task, record["cause"]).inc()
            if alerts and (grade := get_alert_grade(record, alerts)):
                self._alerts.labels(grade).inc()
