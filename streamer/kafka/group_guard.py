"""Refuses a new consumer group that would publish another group's records and alerts a second time."""

import logging
import time
from collections.abc import Collection, Iterator
from contextlib import closing
from typing import NamedTuple

import orjson
from confluent_kafka import KafkaException, Message, TopicPartition

from streamer.errors import Fault, SetupError
from streamer.kafka.admin import find_offline_partitions
from streamer.kafka.batch import get_headers
from streamer.kafka.clients import create_consumer
from streamer.kafka.cluster import ClusterClient
from streamer.kafka.watcher import TopicWatcher
from streamer.pipeline.router import GROUP_HEADER
from streamer.pipeline.settings import Settings
from streamer.pipeline.topics import SHADOW_INFIX
from streamer.tasks.registry import TASKS

log = logging.getLogger(__name__)

REQUEST_TIMEOUT_SECONDS = 10
RETRY_PERIOD_SECONDS = 2  # a topic that was just created rejects requests for a moment
# How far from the end of each partition to read. The next applies if there are only reviewed records.
_TAIL_OFFSET_COUNTS = (8, 512, 32_768)


class _WorkerOutput(NamedTuple):
    topic: str
    group: str | None  # None for a record of release 0.1.0
    source: tuple[str, int, int]  # the input's topic, partition and offset


def reject_new_groups(settings: Settings, tasks: Collection[str]) -> None:
    """Raises SetupError for a task whose group has never run, and whose outputs another group wrote.

    If the brokers do not give the evidence, it only logs a warning: a failed check must not delay alerts.
    """
    try:
        cluster = ClusterClient(settings, REQUEST_TIMEOUT_SECONDS)
        listing = cluster.admin.list_consumer_groups(request_timeout=REQUEST_TIMEOUT_SECONDS).result()
    except (KafkaException, SetupError) as error:
        log.warning("Cannot check whether the consumer groups are new: %s", error)
        return
    known_groups = {each.group_id for each in listing.valid}  # includes those that joined and never committed
    for task in tasks:
        if (group := settings.get_group_name(task)) in known_groups:
            continue
        if not (evidence := _collect_evidence(cluster, task, known_groups)):
            continue
        advice = (
            "Give another --shadow-name" if settings.shadow else "To try a model, use shadow mode (--shadow)"
        )
        raise SetupError(
            f"The consumer group {group} has no offsets, and {evidence}. Starting it would publish those "
            f"records and alerts again. {advice}. To continue the other group's work, set --group to its "
            "prefix. To process the input again anyway, give --allow-new-group."
        )


def _collect_evidence(cluster: ClusterClient, task: str, known_groups: Collection[str]) -> str | None:
    group, deadline = cluster.settings.get_group_name(task), time.monotonic() + RETRY_PERIOD_SECONDS
    while True:
        try:
            evidence = _find_other_writer(cluster, task, known_groups)
            # The listing omits the groups of a coordinator that is still loading.
            return evidence if evidence and not _fetch_offsets(cluster, group, task) else None
        except (KafkaException, Fault) as error:
            if time.monotonic() > deadline:
                log.warning("Cannot check whether the new group %s repeats outputs: %s", group, error)
                return None
        time.sleep(0.2)


def _find_other_writer(cluster: ClusterClient, task: str, known_groups: Collection[str]) -> str | None:
    """Returns a clause that names the other group and a topic that it wrote."""
    outputs, group = _read_latest_outputs(cluster, task), cluster.settings.get_group_name(task)
    if not outputs or any(output.group == group for output in outputs):
        return None
    if named := next((output for output in outputs if output.group), None):
        return f"{named.topic} was last written by the group {named.group}"
    # Unnamed records may be this group's own. They are another's if its offsets have passed their inputs.
    input_topic = cluster.settings.topic_names.inputs[task]
    for other in sorted(known_groups):
        if other.endswith(f".{task}") and f".{SHADOW_INFIX}." not in other:
            offsets = _fetch_offsets(cluster, other, task)
            for output in outputs:
                topic, partition, offset = output.source
                if topic == input_topic and offset < offsets.get(partition, 0):
                    return f"{output.topic} has records of input that the group {other} has processed"
    log.warning(
        "%s has records that name no group. The new group %s may repeat them.", outputs[0].topic, group
    )
    return None


def _read_latest_outputs(cluster: ClusterClient, task: str) -> list[_WorkerOutput]:
    """Omits the review and dead-letter topics, which the groups of all tasks share."""
    topics = cluster.settings.topic_names
    names = [topics.outputs[task], *(topics.list_alert_topics() if TASKS[task].alerts else ())]
    metadata = cluster.metadata.topics
    online_names = [
        name for name in names if name in metadata and not find_offline_partitions(metadata[name])
    ]
    watcher = TopicWatcher(cluster, online_names)
    for offset_count in _TAIL_OFFSET_COUNTS:
        outputs = list(_parse_outputs(watcher.read_stored(offset_count)))
        if outputs or watcher.get_max_end_offset() <= offset_count:
            break
    return outputs


def _parse_outputs(messages: Iterator[Message]) -> Iterator[_WorkerOutput]:
    """Omits the server's reviewed records, and the messages of other programs."""
    for message in messages:
        try:
            record = orjson.loads(message.value() or b"")
            source = record["source"]
            position = str(source["topic"]), int(source["partition"]), int(source["offset"])
        except ValueError, KeyError, TypeError:
            continue
        if "reviewed" not in record:
            group = dict(get_headers(message)).get(GROUP_HEADER)
            yield _WorkerOutput(
                str(message.topic()), group.decode(errors="replace") if group else None, position
            )


def _fetch_offsets(cluster: ClusterClient, group: str, task: str) -> dict[int, int]:
    """The committed offsets on the task's input, by partition. The group is not joined."""
    topic = cluster.settings.topic_names.inputs[task]
    metadata = cluster.metadata.topics.get(topic)
    partitions = [TopicPartition(topic, index) for index in (metadata.partitions if metadata else ())]
    # A read_committed consumer would wait for offsets that are in an open transaction.
    with closing(
        create_consumer(cluster.settings, group, {"isolation.level": "read_uncommitted"})
    ) as consumer:
        commits = partitions and consumer.committed(partitions, REQUEST_TIMEOUT_SECONDS)
    return {each.partition: each.offset for each in commits if each.offset >= 0}
