"""Decides which dead letters to replay."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import IO, NamedTuple

from streamer.kafka.batch import get_headers
from streamer.kafka.cluster import ClusterClient
from streamer.operations.replay.dead_letters import DeadLetter, MessagePosition, parse_dead_letter
from streamer.operations.replay.key_order import KeyOrderGuard
from streamer.operations.replay.receipts import ReceiptStore
from streamer.pipeline.issued_at import CHINA, get_timestamp_day
from streamer.pipeline.topics import Topics
from streamer.tasks.registry import TASKS


class ReplayStatus(StrEnum):
    WOULD_REPLAY = "would-replay"
    REPLAYED = "replayed"
    # Skipped unless named in --include:
    ALREADY_REPLAYED = "already-replayed"
    FAILED_AGAIN = "failed-again"
    SUPERSEDED = "superseded"
    REDATED = "redated"
    # Cannot be replayed:
    OTHER_TOPIC = "other-topic"
    ORIGINAL_GONE = "original-gone"
    UNREADABLE = "unreadable"
    REJECTED = "rejected"


SKIP_STATUSES = (
    ReplayStatus.ALREADY_REPLAYED,
    ReplayStatus.FAILED_AGAIN,
    ReplayStatus.SUPERSEDED,
    ReplayStatus.REDATED,
)


class ReplayDecision(NamedTuple):
    position: MessagePosition
    status: ReplayStatus
    dead_letter: DeadLetter | None = None
    note: str = ""


@dataclass(frozen=True)
class ReplayFilter:
    tasks: Collection[str]
    causes: Collection[str] = ()  # empty: any
    positions: Collection[str] = ()  # topic:partition:offset; empty: any
    include: Collection[str] = ()  # the SKIP_STATUSES to override

    def matches(self, dead_letter: DeadLetter) -> bool:
        return (
            dead_letter.task in self.tasks
            and (not self.causes or dead_letter.cause in self.causes)
            and (not self.positions or str(dead_letter.origin) in self.positions)
        )


class ReplayPlan:
    """Message values are buffered in `spool`, a temporary file, because each can be megabytes."""

    def __init__(
        self, cluster: ClusterClient, topics: Topics, replay_filter: ReplayFilter, spool: IO[bytes]
    ) -> None:
        self._cluster, self._topics, self._filter, self._spool = cluster, topics, replay_filter, spool
        self._spool_spans: dict[MessagePosition, tuple[int, int]] = {}
        self.receipts = ReceiptStore(cluster, topics)
        self.order_guards = [
            KeyOrderGuard(cluster, topics, self.receipts, name) for name, spec in TASKS.items() if spec.alerts
        ]
        self.decisions = list(self._build_decisions())

    def read_value(self, dead_letter: DeadLetter) -> bytes:
        start, length = self._spool_spans[dead_letter.origin]
        self._spool.seek(start)
        return self._spool.read(length)

    def _build_decisions(self) -> Iterator[ReplayDecision]:
        dead_letters: dict[MessagePosition, DeadLetter] = {}  # a worker crash can duplicate one
        for message in self._cluster.scan_topic(self._topics.dead_letter):
            if (dead_letter := parse_dead_letter(message)) is None:
                yield ReplayDecision(MessagePosition.from_message(message), ReplayStatus.UNREADABLE)
            elif dead_letter.origin not in dead_letters or dead_letters[dead_letter.origin].is_pointer:
                dead_letters[dead_letter.origin] = dead_letter
                if self._filter.matches(dead_letter) and not self._check_history(dead_letter):
                    self._spool_value(dead_letter, message.value() or b"")

        # A message that failed repeatedly counts once, with its last dead letter and its first position.
        latest = {
            self.receipts.get_first_position(origin): dead_letters[origin]
            for origin in sorted(dead_letters, key=_get_sort_key)
        }
        candidates = []
        for first_position in sorted(latest, key=_get_sort_key):
            if not self._filter.matches(dead_letter := latest[first_position]):
                continue
            if status := self._check_history(dead_letter) or self._check_origin(dead_letter):
                yield ReplayDecision(dead_letter.origin, status, dead_letter)
            else:
                candidates.append(dead_letter)

        superseded = {
            origin
            for guard in self.order_guards
            for origin in guard.find_superseded(candidates, dead_letters, self.read_value)
        }
        append_time_topics = {
            topic for topic in {each.origin.topic for each in candidates} if self._uses_log_append_time(topic)
        }
        today = datetime.now(CHINA).date()
        for dead_letter in candidates:
            skip_conditions = {
                ReplayStatus.SUPERSEDED: dead_letter.origin in superseded,
                ReplayStatus.REDATED: dead_letter.origin.topic in append_time_topics
                and get_timestamp_day(dead_letter.origin.timestamp) != today,
            }
            skip_statuses = (
                status
                for status, applies in skip_conditions.items()
                if applies and status not in self._filter.include
            )
            yield ReplayDecision(
                dead_letter.origin, next(skip_statuses, ReplayStatus.WOULD_REPLAY), dead_letter
            )

    def _check_history(self, dead_letter: DeadLetter) -> ReplayStatus | None:
        if dead_letter.origin in self.receipts.replayed:
            status = ReplayStatus.ALREADY_REPLAYED
        elif self.receipts.get_first_position(dead_letter.origin) != dead_letter.origin:
            status = ReplayStatus.FAILED_AGAIN
        else:
            return None
        return None if status in self._filter.include else status

    def _check_origin(self, dead_letter: DeadLetter) -> ReplayStatus | None:
        # Headers are untrusted: they could name any topic that this client can write to.
        if dead_letter.origin.topic != self._topics.inputs[dead_letter.task]:
            return ReplayStatus.OTHER_TOPIC
        if dead_letter.is_pointer:
            original = self._cluster.fetch_message(*dead_letter.origin[:3])
            if (
                original is None
                or MessagePosition.from_message(original) != dead_letter.origin
                or (value := original.value()) is None
            ):
                return ReplayStatus.ORIGINAL_GONE
            dead_letter.key, dead_letter.headers = original.key(), get_headers(original)
            self._spool_value(dead_letter, value)
        return None

    def _uses_log_append_time(self, topic: str) -> bool:
        """A new timestamp would resolve a partial date such as 3月5日 against the day of the replay."""
        return self._cluster.get_topic_config(topic)["message.timestamp.type"] == "LogAppendTime"

    def _spool_value(self, dead_letter: DeadLetter, value: bytes) -> None:
        self._spool_spans[dead_letter.origin] = (self._spool.tell(), self._spool.write(value))


def _get_sort_key(position: MessagePosition) -> tuple[object, ...]:
    return position[:3]
