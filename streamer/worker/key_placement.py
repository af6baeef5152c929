"""Detects senders that put one incident's reports on different partitions, where they have no order."""

import logging
from collections import Counter
from collections.abc import Sequence

from cachetools import LRUCache
from confluent_kafka import consistent, murmur2

from streamer.pipeline.processor import MessageResult

log = logging.getLogger(__name__)

MAX_TRACKED_KEYS = 20_000
MIN_SAMPLE_KEYS = 10
_ADVICE = (
    "Reports of one incident can be graded out of order. Give every report its incident's Kafka key, and "
    "set partitioner=murmur2_random in librdkafka senders."
)


class KeyPlacementChecker:
    def __init__(self) -> None:
        self._partition_by_key_hash: LRUCache[int, int] = LRUCache(MAX_TRACKED_KEYS)
        self._partitioner_counts: Counter[tuple[bool, bool]] = Counter()

    def count_split_keys(self, results: Sequence[MessageResult], partition_count: int) -> int:
        """`partition_count` is the topic's, or 0 if it is unknown."""
        split_count = 0
        for result in results:
            message = result.message
            topic, partition = message.source["topic"], message.source["partition"]
            if key := result.key:
                split_count += self._is_split(key, topic, partition)
            if message.key and partition_count > 1:
                split_count += self._has_mixed_partitioners(message.key, topic, partition, partition_count)
        return split_count

    def _is_split(self, key: bytes, topic: str, partition: int) -> bool:
        """Whether this replica last saw `key` on another partition."""
        previous, self._partition_by_key_hash[hash(key)] = (
            self._partition_by_key_hash.get(hash(key), partition),
            partition,
        )
        if previous != partition:
            log.warning("One key is on partitions %d and %d of %s. %s", previous, partition, topic, _ADVICE)
        return previous != partition

    def _has_mixed_partitioners(self, key: bytes, topic: str, partition: int, partition_count: int) -> bool:
        """Finds the usual cause of a split key, also when another replica reads the other partition."""
        counts = self._partitioner_counts
        counts[murmur2(key, partition_count) == partition, consistent(key, partition_count) == partition] += 1
        if counts[False, False]:  # a third partitioner matches either of them by chance
            return False
        if counts.total() < MIN_SAMPLE_KEYS or not (counts[True, False] and counts[False, True]):
            return False
        log.warning("Senders to %s use both the murmur2 and the CRC32 partitioner. %s", topic, _ADVICE)
        counts.clear()
        return True
