"""Checks that each task's input is readable and being consumed, by comparing two offset snapshots."""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from multiprocessing import get_context

from confluent_kafka import KafkaException, TopicPartition

from streamer.kafka.abort_handler import SINGLE_BATCH_FETCH
from streamer.kafka.checkpoint import decode_commit
from streamer.kafka.clients import create_consumer, create_producer
from streamer.kafka.cluster import SILENT_LOGGER, ClusterClient
from streamer.kafka.errors import describe_corrupt_message, describe_corruption, is_corruption
from streamer.kafka.inspection import (
    GroupInspector,
    LogRange,
    describe_missing_coordinator,
    describe_open_transaction,
)
from streamer.kafka.transactions import generate_transactional_id
from streamer.operations.doctor.results import CheckResult
from streamer.pipeline.settings import Settings
from streamer.pipeline.topics import Topics


def check_delivery(cluster: ClusterClient, topics: Topics) -> Iterator[CheckResult]:
    settings = cluster.settings

    def check_task(task: str) -> list[CheckResult]:
        arguments = (settings.get_group_name(task), topics.inputs[task], cluster.timeout_s)
        with closing(
            GroupInspector(settings, *arguments, {"logger": SILENT_LOGGER, **SINGLE_BATCH_FETCH})
        ) as inspector:
            try:
                output_topics = topics.list_output_topics([task])
                return [*_check_group(cluster, inspector), *_check_outputs(cluster, inspector, output_topics)]
            except KafkaException as error:
                problem = f"Measuring {inspector.group} on {inspector.topic} gave {error.args[0].name()}."
                return [_build_failure(f"{problem} Check the brokers, and this client's access to both.")]

    absent = set(settings.list_optional_topics()) - cluster.metadata.topics.keys()
    tasks = [task for task in settings.get_task_names() if topics.inputs[task] not in absent]
    with ThreadPoolExecutor() as executor:
        results = [each for task_results in executor.map(check_task, tasks) for each in task_results]
    if settings.exactly_once:
        results += _check_transactions(cluster)
    yield from results or [
        CheckResult("ok", "delivery", "each group has a coordinator, and no input is stuck")
    ]


def _check_outputs(
    cluster: ClusterClient, inspector: GroupInspector, topics: list[str]
) -> Iterator[CheckResult]:
    if not (log_ranges := inspector.find_open_transactions(cluster.metadata, topics)):
        return
    time.sleep(cluster.timeout_s)
    for key, log_range in inspector.find_open_transactions(cluster.metadata, topics).items():
        if key in log_ranges and log_ranges[key].stable_end == log_range.stable_end:
            yield _build_failure(describe_open_transaction(*key, log_range))


def _check_group(cluster: ClusterClient, inspector: GroupInspector) -> Iterator[CheckResult]:
    log_ranges = inspector.get_log_ranges(cluster.metadata)
    if (commits := _wait_for_commits(inspector, list(log_ranges) or [0], cluster.timeout_s)) is None:
        yield _build_failure(describe_missing_coordinator(inspector.group, cluster.refresh_metadata()))
        return
    lagging = {index: each for index, each in log_ranges.items() if each.count_unread(commits[index].offset)}
    has_expired = any(0 <= commits[index].offset < each.start for index, each in log_ranges.items())
    if not lagging and not has_expired:
        return
    time.sleep(cluster.timeout_s)
    later_ranges, later_commits = (
        inspector.get_log_ranges(cluster.metadata),
        inspector.get_commits(log_ranges),
    )
    stalled_count = 0
    for index, log_range in log_ranges.items():
        commit = later_commits[index]
        if log_range.has_open_transaction() and later_ranges[index].stable_end == log_range.stable_end:
            yield _build_failure(describe_open_transaction(inspector.topic, index, log_range))
        if commit.offset != commits[index].offset:
            continue
        if results := list(_check_stalled_partition(cluster, inspector, commit, log_range)):
            yield from results
        elif log_range.has_readable(commit.offset):
            stalled_count += log_range.count_unread(commit.offset)
    if stalled_count:
        yield CheckResult(
            "warn",
            "delivery",
            f"{stalled_count} messages wait on {inspector.topic}, and {inspector.group} did not advance in "
            f"{cluster.timeout_s:g} s. Start a worker, or read its /ready and its log.",
        )


def _wait_for_commits(
    inspector: GroupInspector, indexes: list[int], timeout_s: float
) -> dict[int, TopicPartition] | None:
    """None if the group has no coordinator. A new cluster starts its coordinators at the first request."""
    deadline = time.monotonic() + 2 * timeout_s
    while time.monotonic() < deadline:
        try:
            return inspector.get_commits(indexes)
        except KafkaException as error:
            if "AUTHORIZATION" in error.args[0].name():
                raise
        time.sleep(0.1)  # a coordinator that is still loading answers at once, with an error
    return None


def _check_stalled_partition(
    cluster: ClusterClient, inspector: GroupInspector, commit: TopicPartition, log_range: LogRange
) -> Iterator[CheckResult]:
    name = f"{inspector.topic}:{commit.partition}"
    if 0 <= commit.offset < log_range.start:
        yield _build_failure(
            f"{log_range.start - commit.offset} messages expired unread from {name}:{commit.offset}. "
            "Have them sent again, start a worker, and raise the topic's retention."
        )
    if deferred := decode_commit(commit)[0].deferred:
        yield _build_failure(
            f"Outputs of {name} to {', '.join(deferred)} are deferred. Check those topics' brokers."
        )
    if log_range.has_readable(commit.offset):
        offset = max(commit.offset, log_range.start)
        # In another process, because librdkafka can abort on a corrupt batch.
        with ProcessPoolExecutor(1, get_context("spawn")) as executor:
            arguments = (cluster.settings, inspector.group, inspector.topic, commit.partition, offset)
            try:
                problem = executor.submit(_find_read_error, *arguments, cluster.timeout_s).result()
            except BrokenProcessPool:
                problem = describe_corruption(
                    name, offset, "the Kafka client aborts on this batch or the next"
                )
        if problem:
            yield _build_failure(problem)


def _find_read_error(
    settings: Settings, group: str, topic: str, partition: int, offset: int, timeout_s: float
) -> str | None:
    with closing(
        create_consumer(settings, group, {"logger": SILENT_LOGGER, **SINGLE_BATCH_FETCH})
    ) as consumer:
        start = TopicPartition(topic, partition, offset)
        consumer.assign([start])
        message = consumer.poll(timeout_s)
        if message is None or (error := message.error()) is None:
            return None
    if is_corruption(error):
        return describe_corrupt_message(message)
    return f"{topic}:{partition} cannot be read ({error.str()}). Check this client's access to it."


def _check_transactions(cluster: ClusterClient) -> Iterator[CheckResult]:
    transactional_id = generate_transactional_id(
        cluster.settings.get_group_name(cluster.settings.get_task_names()[0])
    )
    with closing(create_producer(cluster.settings, transactional_id)) as producer:
        try:
            producer.init_transactions(2 * cluster.timeout_s)
        except KafkaException as error:
            yield _build_failure(
                f"Transactions do not start ({error.args[0].name()}). Check this client's access to "
                "transactional ids, and that the brokers' transaction.state.log.replication.factor is "
                f"at most {len(cluster.metadata.brokers)}, the number of brokers."
            )


def _build_failure(text: str) -> CheckResult:
    return CheckResult("FAIL", "delivery", text)
