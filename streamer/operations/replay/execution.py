"""Executes a replay. Receipts follow broker confirmation, so a crash can duplicate but not lose a message."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from tempfile import TemporaryFile

from confluent_kafka import KafkaError, KafkaException

from streamer.errors import Fault, SetupError
from streamer.kafka.batch import get_headers
from streamer.kafka.cluster import ClusterClient
from streamer.kafka.errors import REJECTIONS
from streamer.operations.replay.dead_letters import DeadLetter, MessagePosition
from streamer.operations.replay.planning import ReplayDecision, ReplayFilter, ReplayPlan, ReplayStatus
from streamer.pipeline.messages import OutputMessage
from streamer.pipeline.settings import Settings

MAX_CHUNK_MESSAGES = 500
MAX_CHUNK_BYTES = 4 * 1024 * 1024
_NO_TIMESTAMP = -1  # with 0, the client would use the current time
# Any other error would affect every message, so it aborts the replay.
_PER_MESSAGE_ERRORS = (*REJECTIONS, KafkaError._UNKNOWN_PARTITION)

PendingMessage = tuple[DeadLetter, bytes]


def replay_dead_letters(
    settings: Settings, replay_filter: ReplayFilter, *, dry_run: bool
) -> Iterator[ReplayDecision]:
    topics = settings.topic_names
    cluster = ClusterClient(settings)
    if topics.dead_letter not in cluster.metadata.topics:
        raise SetupError(f"There is no topic {topics.dead_letter}. Check --topic-prefix and --topics.")
    try:
        with TemporaryFile() as spool:
            plan = ReplayPlan(cluster, topics, replay_filter, spool)
            yield from (
                each for each in plan.decisions if dry_run or each.status != ReplayStatus.WOULD_REPLAY
            )
            if not dry_run:
                yield from execute_plan(plan, cluster)
    except KafkaException as error:
        raise Fault(
            f"Kafka error: {error.args[0].str()}. Check the topics and this client's access, and retry."
        ) from None


def execute_plan(plan: ReplayPlan, cluster: ClusterClient) -> Iterator[ReplayDecision]:
    ready = [
        each.dead_letter
        for each in plan.decisions
        if each.dead_letter and each.status == ReplayStatus.WOULD_REPLAY
    ]
    if ready:
        plan.receipts.ensure_topic()
    pending: Iterable[PendingMessage] = ((dead_letter, plan.read_value(dead_letter)) for dead_letter in ready)
    while pending:
        guarded_copies: dict[str, set[MessagePosition]] = defaultdict(set)
        for chunk in _split_into_chunks(pending):
            copies, decisions = [], []
            for (dead_letter, _), delivery in zip(chunk, _send_chunk(cluster, chunk), strict=True):
                if isinstance(delivery, KafkaError):
                    decisions.append(
                        ReplayDecision(dead_letter.origin, ReplayStatus.REJECTED, dead_letter, delivery.str())
                    )
                    continue
                copies.append((dead_letter.origin, delivery))
                decisions.append(
                    ReplayDecision(dead_letter.origin, ReplayStatus.REPLAYED, dead_letter, f"now {delivery}")
                )
                if any(guard.applies_to(dead_letter) for guard in plan.order_guards):
                    guarded_copies[dead_letter.task].add(delivery)
            plan.receipts.write_receipts(copies)
            yield from decisions
        pending = [
            (
                DeadLetter(
                    MessagePosition.from_message(message),
                    guard.task,
                    "overtaken",
                    message.key(),
                    get_headers(message),
                ),
                message.value() or b"",
            )
            for guard in plan.order_guards
            for message in guard.find_overtaken(guarded_copies[guard.task])
        ]


def _split_into_chunks(pending: Iterable[PendingMessage]) -> Iterator[list[PendingMessage]]:
    """Keys are unique within a chunk, so retrying a rejected message cannot reorder a key."""
    chunk: list[PendingMessage] = []
    keys: set[bytes] = set()
    chunk_bytes = 0
    for dead_letter, value in pending:
        if len(chunk) >= MAX_CHUNK_MESSAGES or chunk_bytes >= MAX_CHUNK_BYTES or dead_letter.key in keys:
            yield chunk
            chunk, keys, chunk_bytes = [], set(), 0
        chunk.append((dead_letter, value))
        chunk_bytes += len(value)
        if dead_letter.key is not None:
            keys.add(dead_letter.key)
    if chunk:
        yield chunk


def _send_chunk(
    cluster: ClusterClient, chunk: Sequence[PendingMessage]
) -> list[MessagePosition | KafkaError]:
    outputs = [
        OutputMessage(
            dead_letter.origin.topic,
            value,
            dead_letter.key,
            dead_letter.headers,
            dead_letter.origin.timestamp or _NO_TIMESTAMP,
        )
        for dead_letter, value in chunk
    ]
    # Use the original partition, because the sender's partitioner may differ from this client's.
    deliveries = cluster.send_outputs(outputs, [dead_letter.origin.partition for dead_letter, _ in chunk])
    results: list[MessagePosition | KafkaError] = []
    for pending_message, delivery in zip(chunk, deliveries, strict=True):
        if not isinstance(delivery, KafkaError):
            results.append(MessagePosition.from_message(delivery))
        elif delivery.code() not in _PER_MESSAGE_ERRORS:
            raise Fault(
                f"Cannot write to {pending_message[0].origin.topic} ({delivery.str()}). Check the brokers "
                "and this client's access, and replay again."
            )
        else:  # one invalid message fails the entire request, so retry individually
            results += [delivery] if len(chunk) == 1 else _send_chunk(cluster, [pending_message])
    return results
