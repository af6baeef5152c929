"""Read-only checks of the brokers and the topics."""

from collections.abc import Iterator

from confluent_kafka import KafkaException

from streamer.errors import SetupError
from streamer.kafka.admin import (
    UNLIMITED_RETENTION,
    create_topics,
    define_topic,
    find_offline_partitions,
    get_replica_count,
)
from streamer.kafka.clients import create_consumer, create_producer
from streamer.kafka.cluster import ClusterClient
from streamer.kafka.inspection import describe_offline_partitions
from streamer.operations.doctor.delivery import check_delivery
from streamer.operations.doctor.results import CheckResult
from streamer.operations.replay.receipts import get_receipts_topic
from streamer.pipeline.settings import Settings
from streamer.pipeline.topics import Topics


def check_kafka(settings: Settings, timeout_s: float) -> Iterator[CheckResult]:
    topics = settings.topic_names
    cluster = ClusterClient(settings, timeout_s)
    # Validates the properties of the Kafka config that apply only to consumers or producers.
    create_consumer(settings, f"{settings.group}.doctor").close()
    create_producer(settings).close()
    yield CheckResult("ok", "brokers", f"{len(cluster.metadata.brokers)} in the cluster")

    required = set(topics.list_task_topics(settings.get_task_names()))
    present = sorted(required & cluster.metadata.topics.keys())
    missing = sorted(required.difference(present))
    optional = settings.list_optional_topics()
    problems = [
        *_check_missing_topics(cluster, [name for name in missing if name not in optional]),
        *(
            result._replace(level="warn")
            for result in _check_missing_topics(cluster, [name for name in missing if name in optional])
        ),
        *_check_partitions(cluster, topics, present),
    ]
    try:
        problems += _check_retention(cluster, topics, present)
    except KafkaException as error:
        fix = "Check advertised.listeners on the brokers, and grant this client DescribeConfigs."
        problems.append(
            CheckResult("FAIL", "topics", f"Reading their configs failed with {error.args[0].name()}. {fix}")
        )
    yield from problems or [CheckResult("ok", "topics", f"all {len(present)} are there")]
    yield from check_delivery(cluster, topics)


def _check_missing_topics(cluster: ClusterClient, missing: list[str]) -> Iterator[CheckResult]:
    if not missing:
        return
    problem = f"Missing: {', '.join(missing)}."
    if not cluster.settings.create_topics:
        yield CheckResult("FAIL", "topics", f"{problem} Create them, or use --create-topics.")
        return
    definitions = [define_topic(name, cluster.settings, cluster.metadata) for name in missing]
    try:
        create_topics(cluster.admin, definitions, cluster.timeout_s, validate_only=True)
    except SetupError as error:
        yield CheckResult("FAIL", "topics", str(error))
    else:
        fix = "A worker creates them when it starts. If they should exist, check --topic-prefix and --topics."
        yield CheckResult("warn", "topics", f"{problem} {fix}")


def _check_partitions(cluster: ClusterClient, topics: Topics, present: list[str]) -> Iterator[CheckResult]:
    replica_count, partition_count = get_replica_count(cluster.metadata), cluster.settings.topic_partitions
    under_replicated, too_few_partitions = [], []
    for name in present:
        topic = cluster.metadata.topics[name]
        if offline := find_offline_partitions(topic):
            yield CheckResult("FAIL", "topics", describe_offline_partitions(name, offline))
        if any(len(partition.replicas) < replica_count for partition in topic.partitions.values()):
            under_replicated.append(name)
        if name in topics.inputs.values() and len(topic.partitions) < partition_count:
            too_few_partitions.append(name)
    if under_replicated:
        problem = f"Fewer than {replica_count} replicas: {', '.join(under_replicated)}."
        fix = "They go offline with a broker. Add replicas with kafka-reassign-partitions.sh."
        yield CheckResult("warn", "topics", f"{problem} {fix}")
    if too_few_partitions:
        problem = f"Fewer than {partition_count} partitions: {', '.join(too_few_partitions)}."
        fix = "Only one worker reads a partition. Add partitions, or lower --topic-partitions."
        yield CheckResult("warn", "topics", f"{problem} {fix}")


def _check_retention(cluster: ClusterClient, topics: Topics, present: list[str]) -> Iterator[CheckResult]:
    """Checks for topic settings that could delete a dead letter or a replay receipt."""
    if topics.dead_letter not in present:
        return
    dead_letter_config = cluster.get_topic_config(topics.dead_letter)
    durable_configs = {topics.dead_letter: dead_letter_config}
    if (receipts_topic := get_receipts_topic(topics)) in cluster.metadata.topics:
        durable_configs[receipts_topic] = cluster.get_topic_config(receipts_topic)
    for name, config in durable_configs.items():
        for setting in UNLIMITED_RETENTION:
            if config[setting] != "-1":
                yield CheckResult("FAIL", "topics", f"{name} deletes old messages. Set {setting}=-1 on it.")
    if "compact" in dead_letter_config["cleanup.policy"]:
        fix = "Set cleanup.policy=delete on it."
        yield CheckResult(
            "FAIL", "topics", f"{topics.dead_letter} keeps only one dead letter for each key. {fix}"
        )
    inputs = [name for name in topics.inputs.values() if name in present]
    max_input_bytes = max(
        (int(cluster.get_topic_config(name)["max.message.bytes"]) for name in inputs), default=0
    )
    if int(dead_letter_config["max.message.bytes"]) < max_input_bytes:
        fix = f"Set max.message.bytes={max_input_bytes} or more on it."
        yield CheckResult("warn", "topics", f"{topics.dead_letter} cannot hold the largest inputs. {fix}")
