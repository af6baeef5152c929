"""Prevents a replayed message from replacing a newer one as the latest record of its key."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress

import orjson
from confluent_kafka import Message

from streamer.errors import Fault, InvalidInputError
from streamer.kafka.cluster import ClusterClient, PartitionOffsets
from streamer.operations.replay.dead_letters import DeadLetter, MessagePosition
from streamer.operations.replay.receipts import ReceiptStore
from streamer.pipeline.decoder import decode_value
from streamer.pipeline.keys import get_output_key
from streamer.pipeline.topics import Topics

OPEN_TRANSACTION_TIMEOUT_SECONDS = 90  # a producer's transaction times out after 60 s by default


class KeyOrderGuard:
    """Guards the keys of one task that raises alerts."""

    def __init__(self, cluster: ClusterClient, topics: Topics, receipts: ReceiptStore, task: str) -> None:
        self._cluster = cluster
        self._receipts = receipts
        self.task = task
        self._input_topic, self._output_topic = topics.inputs[self.task], topics.outputs[self.task]
        self._encoding = cluster.settings.input_encodings[self.task]
        self._scan_offsets: PartitionOffsets = {}
        self._keyed_origins: set[MessagePosition] = set()

    def find_superseded(
        self,
        dead_letters: Sequence[DeadLetter],
        dead_lettered: Collection[MessagePosition],
        read_value: Callable[[DeadLetter], bytes],
    ) -> set[MessagePosition]:
        """The origins of the dead letters whose key has a later message that was not dead-lettered."""
        origins_by_key = defaultdict(list)
        for dead_letter in dead_letters:
            if (
                dead_letter.task == self.task
                and (key := self._get_key(dead_letter.key, read_value(dead_letter))) is not None
            ):
                origins_by_key[key].append(dead_letter.origin)
                self._keyed_origins.add(dead_letter.origin)
        if not origins_by_key:
            return set()
        return {
            origin
            for key, position in self._scan_positions(origins_by_key, dead_lettered)
            for origin in origins_by_key[key]
            if position.follows(self._receipts.get_first_position(origin))
        } | {origin for origins in origins_by_key.values() for origin in self._find_unordered(origins)}

    def find_overtaken(self, copies: Collection[MessagePosition]) -> list[Message]:
        """Messages newer than the last scan that may be processed before a copy, and so must be resent."""
        last_copies: dict[bytes, MessagePosition] = {}
        arrivals = defaultdict(list)
        deadline = time.monotonic() + OPEN_TRANSACTION_TIMEOUT_SECONDS
        while any(self._scan_offsets.get(copy.partition, 0) <= copy.offset for copy in copies):
            if time.monotonic() > deadline:
                raise Fault(
                    f"An open transaction on {self._input_topic} may hide reports newer than those replayed. "
                    "When it ends, send the latest report of each replayed key again."
                )
            for message in self._cluster.scan_topic(self._input_topic, self._scan_offsets):
                if (key := self._get_key(message.key(), message.value())) is None:
                    continue
                if MessagePosition.from_message(message) in copies:
                    last_copies[key] = MessagePosition.from_message(message)
                else:
                    arrivals[key].append(message)
        overtaken_messages = [
            message
            for key, messages in arrivals.items()
            if (copy := last_copies.get(key))
            and any(
                each.partition() != copy.partition or copy.follows(MessagePosition.from_message(each))
                for each in messages
            )
            for message in messages
        ]
        self._keyed_origins.update(map(MessagePosition.from_message, overtaken_messages))
        return overtaken_messages

    def applies_to(self, dead_letter: DeadLetter) -> bool:
        return dead_letter.origin in self._keyed_origins

    def _get_key(self, kafka_key: bytes | None, value: bytes | None) -> bytes | None:
        """The key that the worker gives the message's record. None for a tombstone."""
        if value is None:
            return None
        sender_id = None
        if not kafka_key:
            with suppress(InvalidInputError):
                sender_id = decode_value(value, self._encoding, self.task).get("id")
        return get_output_key(kafka_key, sender_id)

    def _find_unordered(self, origins: Sequence[MessagePosition]) -> list[MessagePosition]:
        """The `origins` on a different partition from the newest, which could be processed after it."""
        newest = max(
            origins,
            key=lambda origin: (self._receipts.get_first_position(origin).timestamp or 0, origin.offset),
        )
        return [origin for origin in origins if origin.partition != newest.partition]

    def _scan_positions(
        self, keys: Collection[bytes], dead_lettered: Collection[MessagePosition]
    ) -> Iterator[tuple[bytes, MessagePosition]]:
        # The input topic has the unprocessed messages; the output topic covers those that retention deleted.
        for message in self._cluster.scan_topic(self._input_topic, self._scan_offsets):
            key = self._get_key(message.key(), message.value())
            if key is not None and key in keys and MessagePosition.from_message(message) not in dead_lettered:
                yield key, self._receipts.get_first_position(MessagePosition.from_message(message))
        for message in self._cluster.scan_topic(self._output_topic):
            if (key := message.key()) is not None and key in keys:
                position = MessagePosition.from_message(
                    message
                )  # the fallback for a record without a valid `source`
                with suppress(orjson.JSONDecodeError):
                    match orjson.loads(message.value() or b""):
                        case {
                            "source": {
                                "topic": str(topic),
                                "partition": int(partition),
                                "offset": int(offset),
                            }
                        }:
                            position = MessagePosition(topic, partition, offset, position.timestamp)
                yield key, self._receipts.get_first_source_position(position)
