"""Builds Kafka clients: defaults, then the user's properties, then those that delivery depends on."""

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from streamer.errors import SetupError
from streamer.kafka import KAFKA_LOGGER
from streamer.kafka.abort_handler import SINGLE_BATCH_FETCH, is_restarted_after_abort
from streamer.pipeline.settings import Settings

MAX_OUTPUT_BYTES = 64 * 1024 * 1024

_DEFAULTS: dict[str, dict[str, Any]] = {
    "consumer": {
        "auto.commit.interval.ms": 1000,
        "session.timeout.ms": 10_000,  # how long a dead replica's alerts wait for another
        "heartbeat.interval.ms": 1000,
        "queued.max.messages.kbytes": 16_384,
        "fetch.queue.backoff.ms": 10,  # the default idles for a second once the queue has been full
        "fetch.wait.max.ms": 100,  # a resumed partition waits for the fetch in progress
        "topic.metadata.refresh.interval.ms": 10_000,  # notices new topics and partitions
    },
    "producer": {
        "message.max.bytes": MAX_OUTPUT_BYTES,  # the topic's limit applies
        "compression.type": "gzip",  # the one codec that every client reads without an add-on
        "compression.level": 1,
        "partitioner": "murmur2_random",  # partitions keys as the Java client does
        "message.timeout.ms": 0,  # retries through an outage of any length
        "socket.nagle.disable": True,
    },
    "admin": {},
}
# A killed replica's open transaction hides all later records on its partitions until it times out.
_TRANSACTION_DEFAULTS = {"transaction.timeout.ms": 10_000, "retry.backoff.ms": 10}
_FIXED_BY_ROLE: dict[str, dict[str, Any]] = {
    "consumer": {
        # Only offsets that BatchConsumer has stored are committed.
        "enable.auto.offset.store": "false",
        "enable.auto.commit": "true",
        "isolation.level": "read_committed",
        "check.crcs": "true",  # brokers serve log segments without checking them
        # BatchConsumer relies on a rebalance taking every partition at once.
        "group.protocol": "classic",
        "partition.assignment.strategy": "range",
    },
    "producer": {"enable.idempotence": "true", "acks": "all"},  # order survives retries
    "admin": {},
}
# A topic that a broker creates on first use has the broker's default retention.
_FIXED_FOR_ALL = {"allow.auto.create.topics": "false"}
# librdkafka's second names for properties that a flag or a fixed value must override.
_ALIASES = {"metadata.broker.list": "bootstrap.servers", "request.required.acks": "acks"}
_KERBEROS_ADVICE = (
    "PyPI's confluent-kafka has no Kerberos (GSSAPI), which is the default sasl.mechanism. Set another "
    "mechanism, or install a build that has it: see Kerberos in docs/reference/settings.md."
)
_RESERVED_PROPERTIES = ("group.id", "transactional.id")
_PROPERTY = re.compile(r"(?:(consumer|producer|admin)/)?([\w.]+)\s*=\s*(.*)")


def create_consumer(settings: Settings, group: str, overrides: dict[str, Any] | None = None) -> Consumer:
    # An offset that is out of range must never reset to the end. See `is_start_at_latest`.
    properties = {"group.id": group, "auto.offset.reset": "earliest", **(overrides or {})}
    return build_client(Consumer, "consumer", settings, properties)


def is_start_at_latest(settings: Settings) -> bool:
    """Whether the user's `auto.offset.reset` asks a new group to skip the existing messages."""
    properties = read_properties(settings.kafka_config, "consumer") if settings.kafka_config else {}
    return properties.get("auto.offset.reset", "").lower() in ("latest", "largest", "end")


def create_producer(
    settings: Settings,
    transactional_id: str | None = None,
    on_error: Callable[[KafkaError], object] | None = None,
) -> Producer:
    """`on_error` receives connection errors when the client is polled."""
    overrides: dict[str, Any] = {"error_cb": on_error} if on_error else {}
    if transactional_id is None:
        return build_client(Producer, "producer", settings, overrides)
    overrides["transactional.id"] = transactional_id
    return build_client(Producer, "producer", settings, overrides, _TRANSACTION_DEFAULTS)


def create_admin(settings: Settings, on_error: Callable[[KafkaError], object] | None = None) -> AdminClient:
    """`on_error` receives connection and authentication errors when the client is polled."""
    return build_client(AdminClient, "admin", settings, {"error_cb": on_error} if on_error else {})


def build_client[Client](
    client_class: Callable[[dict[str, Any]], Client],
    role: str,
    settings: Settings,
    overrides: dict[str, Any],
    defaults: dict[str, Any] | None = None,
) -> Client:
    properties = read_properties(settings.kafka_config, role) if settings.kafka_config else {}
    fixed = _FIXED_FOR_ALL | _FIXED_BY_ROLE[role]
    for name, value in properties.items():
        if name in _RESERVED_PROPERTIES or fixed.get(name, value) != value:
            raise SetupError(
                f"{settings.kafka_config} sets {name}, which railstream manages. Remove that line."
            )
    config = {
        "bootstrap.servers": "localhost:9092",
        "client.id": "railstream",
        "logger": logging.getLogger(KAFKA_LOGGER),  # its lines wait until the client is polled
        "error_cb": _ignore_error,
        **_DEFAULTS[role],
        **(defaults or {}),
        **properties,
        **({"bootstrap.servers": settings.brokers} if settings.brokers else {}),
        **fixed,
        **(SINGLE_BATCH_FETCH if role == "consumer" and is_restarted_after_abort() else {}),
        **overrides,
    }
    try:
        return client_class(config)
    except KafkaException as error:
        reason = error.args[0].str()
        if "No provider for SASL mechanism GSSAPI" in reason or "sasl.kerberos" in reason:
            raise SetupError(_KERBEROS_ADVICE) from None
        raise SetupError(f"The Kafka client rejected its settings: {reason}") from None


def _ignore_error(error: KafkaError) -> None:
    """With no callback, librdkafka logs each error a second time."""


def read_properties(path: Path, role: str) -> dict[str, str]:
    """`name=value` lines. A name after `consumer/`, `producer/` or `admin/` is for that client alone."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    shared, role_specific = {}, {}
    for line_number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith(("#", "!")):
            continue
        if not (match := _PROPERTY.fullmatch(line)):
            raise SetupError(
                f"{path}, line {line_number}: expected name=value."
            )  # the line may hold a secret
        line_role, name, value = match.groups()
        name, value = _ALIASES.get(name, name), "all" if name.endswith("acks") and value == "-1" else value
        if not line_role:
            shared[name] = value
        elif line_role == role:
            role_specific[name] = value
    return shared | role_specific
