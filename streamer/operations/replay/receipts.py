"""The replay history, stored as receipts on a dedicated topic.

Consumer group offsets are unsuitable: they skip the dead letters that a filter excludes, and they expire
after a week, while dead letters are retained.
"""

from collections.abc import Sequence

import orjson
from confluent_kafka import KafkaError
from confluent_kafka.cimpl import NewTopic

from streamer.errors import Fault, SetupError
from streamer.kafka.admin import UNLIMITED_RETENTION, create_topics, get_replica_count
from streamer.kafka.cluster import REQUEST_TIMEOUT_SECONDS, ClusterClient
from streamer.operations.replay.dead_letters import MessagePosition
from streamer.pipeline.messages import OutputMessage
from streamer.pipeline.topics import Topics

RECEIPT_SCHEMA = "replay-receipt.v1"


def get_receipts_topic(topics: Topics) -> str:
    return f"{topics.dead_letter}.replayed"


class ReceiptStore:
    def __init__(self, cluster: ClusterClient, topics: Topics) -> None:
        self._cluster = cluster
        self._topic = get_receipts_topic(topics)
        self.replayed: set[MessagePosition] = set()
        self._copies_by_offset: dict[tuple[object, ...], tuple[MessagePosition, MessagePosition]] = {}
        for message in cluster.scan_topic(self._topic):
            try:
                receipt = orjson.loads(message.value() or b"")
                if receipt["schema"] != RECEIPT_SCHEMA:
                    raise ValueError
                self._add_entry(*(MessagePosition(**receipt[name]) for name in ("of", "copy", "first")))
            except ValueError, KeyError, TypeError:
                raise SetupError(
                    f"{MessagePosition.from_message(message)} is not a {RECEIPT_SCHEMA}, so the replay "
                    f"history is unknown. Upgrade railstream; or delete {self._topic}, after which "
                    "every dead letter counts as new."
                ) from None

    def get_first_position(self, position: MessagePosition) -> MessagePosition:
        """The message's position before any replay, which determines its age."""
        copy, first = self._copies_by_offset.get(position[:3], (position, position))
        return first if position.timestamp == copy.timestamp else position

    def get_first_source_position(self, position: MessagePosition) -> MessagePosition:
        """Like `get_first_position`, for a record's `source`, which has no timestamp."""
        return self._copies_by_offset.get(position[:3], (position, position))[1]

    def ensure_topic(self) -> None:
        if self._topic in self._cluster.metadata.topics:
            return
        fix = f"Create {self._topic}, for the receipts, with retention.ms=-1 and retention.bytes=-1."
        if not self._cluster.settings.create_topics:
            raise SetupError(fix)
        topic = NewTopic(
            self._topic, 1, get_replica_count(self._cluster.metadata), config=UNLIMITED_RETENTION
        )
        try:
            create_topics(self._cluster.admin, [topic], REQUEST_TIMEOUT_SECONDS)
        except SetupError as error:
            raise SetupError(f"{error} {fix}") from None

    def write_receipts(self, copies: Sequence[tuple[MessagePosition, MessagePosition]]) -> None:
        """`copies` has (original, copy) pairs. The broker must already have confirmed each copy."""
        outputs = []
        for original, copy in copies:
            positions = {"of": original, "copy": copy, "first": self.get_first_position(original)}
            self._add_entry(*positions.values())
            receipt = {
                "schema": RECEIPT_SCHEMA,
                **{name: position._asdict() for name, position in positions.items()},
            }
            outputs.append(OutputMessage(self._topic, orjson.dumps(receipt), str(copy).encode(), ()))
        for delivery in self._cluster.send_outputs(outputs):
            if isinstance(delivery, KafkaError):
                raise Fault(
                    f"Cannot write to {self._topic} ({delivery.str()}). Check the brokers and this client's "
                    f"access. Up to {len(copies)} dead letters have no receipt and may be replayed again."
                )

    def _add_entry(self, original: MessagePosition, copy: MessagePosition, first: MessagePosition) -> None:
        self.replayed.add(original)
        self._copies_by_offset[copy[:3]] = (copy, first)
