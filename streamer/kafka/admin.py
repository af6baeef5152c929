"""Creates topics with the settings that delivery depends on."""

import logging
from collections.abc import Collection
from threading import Event

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ClusterMetadata,
    ConfigEntry,
    ConfigResource,
    ConfigSource,
    ResourceType,
    TopicMetadata,
)
from confluent_kafka.cimpl import NewTopic

from streamer.errors import SetupError
from streamer.kafka.clients import create_admin
from streamer.pipeline.settings import Settings
from streamer.schema.limits import MAX_MESSAGE_BYTES

log = logging.getLogger(__name__)

MAX_REPLICAS = 3
# Dead letters keep their original timestamps, so retention by age could delete one on arrival.
UNLIMITED_RETENTION = {"retention.ms": "-1", "retention.bytes": "-1"}


def get_replica_count(metadata: ClusterMetadata) -> int:
    return min(MAX_REPLICAS, len(metadata.brokers))


def find_offline_partitions(topic: TopicMetadata) -> list[int]:
    return sorted(index for index, partition in topic.partitions.items() if partition.leader < 0)


def fetch_metadata(admin: AdminClient, names: Collection[str], timeout_s: float) -> ClusterMetadata:
    """The brokers, and those of `names` that exist. A shared cluster can have thousands of other topics."""
    responses = [admin.list_topics(name, timeout_s) for name in names]
    metadata = responses[-1]
    metadata.topics = {
        name: topic for each in responses for name, topic in each.topics.items() if topic.partitions
    }
    return metadata


def ensure_topics(
    settings: Settings, names: Collection[str], stopping: Event, optional_names: Collection[str] = ()
) -> set[str]:
    """Waits for the brokers, and returns those of `names` that are missing and cannot be created.

    Raises SetupError if one of them is not in `optional_names`.
    """
    unavailable: set[str] = set()
    errors: list[KafkaError] = []
    admin = create_admin(settings, errors.append)
    while not stopping.is_set():
        try:
            metadata = admin.list_topics(timeout=3)
        except KafkaException as error:
            admin.poll(0)
            while errors:
                _raise_on_bad_credentials(errors.pop())
            log.warning("Waiting for Kafka (%s). Check --brokers and --kafka-config.", error.args[0].str())
            stopping.wait(1)
            continue
        create_missing_topics(admin, settings, set(names).difference(optional_names), metadata, 30)
        for name in sorted(set(names).intersection(optional_names)):
            try:
                create_missing_topics(admin, settings, [name], metadata, 30)
            except SetupError as error:
                log.warning("%s The worker does not use %s until it restarts.", error, name)
                unavailable.add(name)
        break
    return unavailable


def create_missing_topics(
    admin: AdminClient,
    settings: Settings,
    names: Collection[str],
    metadata: ClusterMetadata,
    timeout_s: float,
) -> None:
    """Raises SetupError if one of `names` is not in `metadata` and cannot be created."""
    missing = sorted(set(names) - metadata.topics.keys())
    if missing and not settings.create_topics:
        raise SetupError(f"Topics are missing: {', '.join(missing)}. Create them, or use --create-topics.")
    create_topics(admin, [define_topic(name, settings, metadata) for name in missing], timeout_s)


def define_topic(name: str, settings: Settings, metadata: ClusterMetadata) -> NewTopic:
    config = {"max.message.bytes": str(2 * MAX_MESSAGE_BYTES)}
    if name in (settings.topic_names.dead_letter, *settings.topic_names.list_server_topics()):
        config |= UNLIMITED_RETENTION | {"cleanup.policy": "delete"}
    return NewTopic(name, settings.topic_partitions, get_replica_count(metadata), config=config)


def create_topics(
    admin: AdminClient, definitions: list[NewTopic], timeout_s: float, *, validate_only: bool = False
) -> None:
    if not definitions:
        return
    failures = []
    creations = admin.create_topics(definitions, request_timeout=timeout_s, validate_only=validate_only)
    for name, creation in creations.items():
        try:
            creation.result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:  # another replica was first
                failures.append(f"{name} ({error.args[0].name()})")
        else:
            if not validate_only:
                log.info("Created the topic %s", name)
    if failures:
        raise SetupError(
            f"Topics are missing and cannot be created: {', '.join(failures)}. "
            "Create them, or grant this client access to them."
        )


def get_topic_config(admin: AdminClient, topic: str, timeout_s: float) -> dict[str, ConfigEntry]:
    resource = ConfigResource(ResourceType.TOPIC, topic)
    return admin.describe_configs([resource], request_timeout=timeout_s)[resource].result()


def remove_default_retention(admin: AdminClient, topic: str, timeout_s: float) -> None:
    """Removes the retention limits that `topic` inherits from the broker. Topic-level settings stay."""
    config = get_topic_config(admin, topic, timeout_s)
    changes = [
        ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        for name, value in UNLIMITED_RETENTION.items()
        if ConfigSource(config[name].source) != ConfigSource.DYNAMIC_TOPIC_CONFIG
        and config[name].value != value
    ]
    if changes:
        resource = ConfigResource(ResourceType.TOPIC, topic, incremental_configs=changes)
        admin.incremental_alter_configs([resource], request_timeout=timeout_s)[resource].result()
        log.info("Set %s to -1 on %s", " and ".join(change.name for change in changes), topic)


def _raise_on_bad_credentials(error: KafkaError) -> None:
    """Retrying does not fix these errors."""
    if error.code() == KafkaError._AUTHENTICATION:
        raise SetupError(
            f"Kafka rejected the credentials: {error.str()}. Check the sasl.* lines in --kafka-config."
        )
    if error.code() == KafkaError._SSL and "certificate" in error.str():
        raise SetupError(f"TLS to Kafka failed: {error.str()}. Check the ssl.* lines in --kafka-config.")
