"""Whether the server's view of the topics is current."""

import time
from typing import TypedDict

from streamer.server.cluster_monitor import WorkerMonitor
from streamer.server.consumer import StateConsumer

STALE_SECONDS = 5


class FeedStatus(TypedDict):
    is_stale: bool
    age_s: float | None
    offline_topics: list[str]
    lag: int
    worker_lag: int | None
    is_worker_stalled: bool


def get_feed_status(consumer: StateConsumer, workers: WorkerMonitor) -> FeedStatus:
    """`age_s` is the time since the brokers last responded or the consumer last progressed, if longer ago."""
    snapshot = consumer.monitor.snapshot
    age_s = snapshot and round(time.monotonic() - min(snapshot.taken_at, consumer.progressed_at), 1)
    offline_topics = list(snapshot.offline_topics) if snapshot else []
    return {
        "is_stale": age_s is None or age_s > STALE_SECONDS or bool(offline_topics),
        "age_s": age_s,
        "offline_topics": offline_topics,
        "lag": consumer.get_lag(),
        "worker_lag": workers.lag,
        "is_worker_stalled": workers.get_stall_seconds() > STALE_SECONDS,
    }
