"""The server's Prometheus metrics. The counts come from the database, so all replicas report the same."""

from collections.abc import Callable, Iterator, Sequence

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from streamer.pipeline.topics import UNGRADED
from streamer.server.consumer import INVALID_MESSAGE_COUNT, is_database_outage
from streamer.server.feed_status import FeedStatus
from streamer.server.outbox_publisher import count_pending_outputs
from streamer.state.database import IS_REBUILDING, Database, load_counts
from streamer.tasks.incidents.schema import GRADES

_PREFIX = "railstream_server"


class ServerMetrics(Collector):
    def __init__(self, database: Database, tasks: Sequence[str], get_feed_status: Callable[[], FeedStatus]):
        self._database, self._tasks, self._get_feed_status = database, tasks, get_feed_status
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.request_seconds = Histogram(
            f"{_PREFIX}_request_seconds",
            "Time for an API request.",
            ["path", "status"],
            registry=self.registry,
        )
        self.registry.register(self)

    def collect(self) -> Iterator[Metric]:
        feed = self._get_feed_status()
        yield _build_gauge("feed_stale", "1 if the topics are not being read.", feed["is_stale"])
        yield _build_gauge("lag_messages", "Records that this replica has not stored.", feed["lag"])
        try:
            with self._database.read() as connection:
                counts, pending_count = load_counts(connection), count_pending_outputs(connection)
        except Exception as error:
            if not is_database_outage(error):
                raise
            pending_count = None
        yield _build_gauge("database_up", "1 if the database responds.", pending_count is not None)
        if pending_count is None:
            return
        yield _build_gauge("pending_outputs", "Messages in the outbox.", pending_count)
        yield _build_gauge("rebuilding", "1 during a rebuild from the topics.", counts[IS_REBUILDING])
        yield CounterMetricFamily(
            f"{_PREFIX}_invalid_messages", "Messages that could not be stored.", counts[INVALID_MESSAGE_COUNT]
        )
        alerts = GaugeMetricFamily(f"{_PREFIX}_open_alerts", "Unacknowledged alerts.", labels=["grade"])
        for level in (*GRADES[1:], UNGRADED):
            alerts.add_metric([level], counts[f"alerts.{level}"])
        reviews = GaugeMetricFamily(f"{_PREFIX}_open_reviews", "Records awaiting review.", labels=["task"])
        for task in self._tasks:
            reviews.add_metric([task], counts[f"reviews.{task}.open"])
        yield from (alerts, reviews)


def _build_gauge(name: str, description: str, value: float) -> Metric:
    return GaugeMetricFamily(f"{_PREFIX}_{name}", description, value)
