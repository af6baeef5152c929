"""Polls the brokers for the state of delivery. It measures lag, restores output topics, and reports problems.

A consumer's statistics are insufficient: they become stale while it is paused, blocked or outside its group.
"""

import logging
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from threading import Event
from typing import NamedTuple

from confluent_kafka import KafkaException
from confluent_kafka.admin import ClusterMetadata

from streamer.errors import SetupError
from streamer.kafka.admin import (
    create_missing_topics,
    fetch_metadata,
    find_offline_partitions,
    remove_default_retention,
)
from streamer.kafka.clients import create_admin
from streamer.kafka.consumer import BatchConsumer
from streamer.kafka.inspection import (
    OFFSETS_TOPIC,
    GroupInspector,
    LogRange,
    describe_missing_coordinator,
    describe_offline_partitions,
    describe_open_transaction,
)
from streamer.kafka.topic_state import TopicIdentity, TopicIdentityReader
from streamer.monitoring.health import HealthState, ProblemCause
from streamer.monitoring.metrics import WorkerMetrics
from streamer.pipeline.settings import Settings
from streamer.pipeline.topics import Topics

log = logging.getLogger(__name__)

INTERVAL_SECONDS = 3.0
GRACE_SECONDS = 8.0  # a rebalance, a leader election or an ordinary transaction is shorter
REQUEST_TIMEOUT_SECONDS = 2.0  # a stop waits for the request in progress
FAILED_REPAIR_RETRY_SECONDS = 600.0


class ProblemObservation(NamedTuple):
    """It is reported once the same `cause` and `state` have lasted for GRACE_SECONDS."""

    cause: ProblemCause
    state: object  # changes with any progress
    detail: str


class DeliveryMonitor:
    def __init__(
        self,
        settings: Settings,
        topics: Topics,
        consumers: Mapping[str, BatchConsumer],
        metrics: WorkerMetrics,
        health: HealthState,
    ) -> None:
        self._settings, self._topics, self._consumers = settings, topics, consumers
        self._metrics, self._health = metrics, health
        self._first_seen: dict[str, dict[object, float]] = {task: {} for task in consumers}
        self._known_positions: dict[str, dict[int, int]] = {task: {} for task in consumers}
        self._next_retention_check = 0.0
        self._dead_letter_identity: TopicIdentity | None = None

    def run(self, stopping: Event) -> None:
        self._admin = create_admin(self._settings)
        topic_names = set(self._topics.list_task_topics(self._consumers))
        with ExitStack() as stack:
            inspectors = {
                task: stack.enter_context(
                    closing(GroupInspector(self._settings, each.group, each.topic, REQUEST_TIMEOUT_SECONDS))
                )
                for task, each in self._consumers.items()
            }
            while not stopping.wait(INTERVAL_SECONDS):
                self._admin.poll(0)  # relays its log lines
                try:
                    metadata = fetch_metadata(self._admin, topic_names, REQUEST_TIMEOUT_SECONDS)
                except KafkaException as error:
                    for task in inspectors:
                        self._report_problems(task, [_describe_unreachable(error)])
                    continue
                if self._settings.create_topics:
                    self._restore_topics(metadata)
                    self._check_dead_letter_retention(metadata)
                for task, inspector in inspectors.items():
                    if stopping.is_set():
                        return
                    self._inspect_task(task, inspector, metadata)

    @cached_property
    def _dead_letter_reader(self) -> TopicIdentityReader:
        return TopicIdentityReader(self._settings, self._topics.dead_letter)

    def _restore_topics(self, metadata: ClusterMetadata) -> None:
        """Not input topics: whoever deleted one may be about to create it with other settings."""
        names = self._topics.list_output_topics(self._consumers)
        try:
            create_missing_topics(self._admin, self._settings, names, metadata, REQUEST_TIMEOUT_SECONDS)
        except SetupError as error:
            log.warning("%s", error)

    def _check_dead_letter_retention(self, metadata: ClusterMetadata) -> None:
        """Once for each topic of that name, because another client may have had the broker create it."""
        topic = self._topics.dead_letter
        if topic not in metadata.topics:
            self._next_retention_check = 0.0
            return
        identity = self._dead_letter_reader.get_identity(max_age_s=0)
        if identity and identity != self._dead_letter_identity:
            self._dead_letter_identity, self._next_retention_check = identity, 0.0
        if time.monotonic() < self._next_retention_check:
            return
        try:
            remove_default_retention(self._admin, topic, REQUEST_TIMEOUT_SECONDS)
        except KafkaException as error:
            self._next_retention_check = time.monotonic() + FAILED_REPAIR_RETRY_SECONDS
            log.warning("Cannot check the retention of %s (%s)", topic, error.args[0].name())
        else:
            self._next_retention_check = math.inf

    def _inspect_task(self, task: str, inspector: GroupInspector, metadata: ClusterMetadata) -> None:
        observations = [*self._check_topics(task, metadata), *self._check_outputs(task)]
        try:
            inspector.relay_logs()
            observations.extend(self._check_input(task, inspector, metadata))
        except KafkaException as error:
            observations.append(_describe_unreachable(error))
        else:
            if self._settings.exactly_once:
                with suppress(KafkaException):  # the other checks report an offline output
                    observations.extend(self._check_output_transactions(task, inspector, metadata))
        self._report_problems(task, observations)

    def _check_topics(self, task: str, metadata: ClusterMetadata) -> Iterator[ProblemObservation]:
        for name in self._topics.list_task_topics([task]):
            if name not in metadata.topics:
                yield ProblemObservation(
                    "topic_missing", name, f"The topic {name} does not exist. Create it."
                )
            elif offline := find_offline_partitions(metadata.topics[name]):
                yield ProblemObservation(
                    "partition_offline", name, describe_offline_partitions(name, offline)
                )

    def _check_outputs(self, task: str) -> Iterator[ProblemObservation]:
        assignment, batch = self._consumers[task].assignment, self._consumers[task].batch
        advice = "Check its brokers and its min.insync.replicas."
        for topic in list(assignment.offline_topics) if assignment else ():
            yield ProblemObservation("output_blocked", topic, f"Outputs to {topic} are deferred. {advice}")
        if batch:
            for topic in batch.blocked_topics:
                state = (topic, id(batch), batch.confirmed_count)
                yield ProblemObservation("output_blocked", state, f"{topic} confirms no write. {advice}")

    def _check_output_transactions(
        self, task: str, inspector: GroupInspector, metadata: ClusterMetadata
    ) -> Iterator[ProblemObservation]:
        """A transaction that stays open hides this worker's later outputs from their consumers."""
        log_ranges = inspector.find_open_transactions(metadata, self._topics.list_output_topics([task]))
        for (topic, index), log_range in log_ranges.items():
            yield _describe_transaction(topic, index, log_range)

    def _check_input(
        self, task: str, inspector: GroupInspector, metadata: ClusterMetadata
    ) -> Iterator[ProblemObservation]:
        consumer, positions = self._consumers[task], self._known_positions[task]
        log_ranges = inspector.get_log_ranges(metadata)
        assignment = consumer.assignment
        is_member = assignment is not None and assignment.is_positioned
        last_error = f" The client's last error: {consumer.last_error}" if consumer.last_error else ""
        if assignment and is_member:
            log_ranges = {
                each.partition: log_ranges[each.partition]
                for each in assignment.partitions
                if each.partition in log_ranges
            }
            positions.clear()
            positions.update({index: each.next_offset for index, each in assignment.checkpoints.items()})
        else:
            detail = f"This worker cannot join the group {consumer.group}.{last_error}"
            try:
                commits = inspector.get_commits(log_ranges or [0])
                positions.update({index: each.offset for index, each in commits.items()})
            except KafkaException:
                offsets_metadata = fetch_metadata(self._admin, [OFFSETS_TOPIC], REQUEST_TIMEOUT_SECONDS)
                detail = describe_missing_coordinator(consumer.group, offsets_metadata)
            yield ProblemObservation("group_not_joined", None, detail)

        lag = sum(each.count_unread(positions.get(index, 0)) for index, each in log_ranges.items())
        self._metrics.set_lag(task, lag, is_assigned=is_member)
        # A partition may wait while others are read, so it is stalled only if the consumer is not busy.
        is_idle = time.monotonic() - consumer.last_idle_time < INTERVAL_SECONDS
        progress = None if is_idle or not assignment else repr(assignment.checkpoints)
        for index, log_range in log_ranges.items():
            position = positions.get(index, 0)
            if log_range.has_open_transaction():
                yield _describe_transaction(consumer.topic, index, log_range)
            if is_member and log_range.has_readable(position):
                detail = f"{consumer.topic}:{index} has not advanced past offset {position}.{last_error}"
                yield ProblemObservation("input_stalled", (index, position, progress), detail)

    def _report_problems(self, task: str, observations: list[ProblemObservation]) -> None:
        now, previous = time.monotonic(), self._first_seen[task]
        first_seen = self._first_seen[task] = {each[:2]: previous.get(each[:2], now) for each in observations}
        problems: dict[ProblemCause, str] = {}
        for observation in observations:
            if now - first_seen[observation[:2]] >= GRACE_SECONDS:
                problems.setdefault(observation.cause, observation.detail)
        self._health.set_problems(task, problems)
        self._metrics.set_problems(task, problems)


def _describe_transaction(topic: str, index: int, log_range: LogRange) -> ProblemObservation:
    detail = describe_open_transaction(topic, index, log_range)
    return ProblemObservation("open_transaction", (topic, index, log_range.stable_end), detail)


def _describe_unreachable(error: KafkaException) -> ProblemObservation:
    return ProblemObservation(
        "brokers_unreachable", None, f"A request to Kafka failed ({error.args[0].str()}). Check the brokers."
    )
