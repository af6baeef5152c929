"""Logs to standard error, as text or as one JSON object a line, and rate-limits repeated lines."""

import logging
from collections import Counter
from logging.handlers import MemoryHandler

from streamer.kafka import KAFKA_LOGGER

MAX_LINES_PER_WINDOW, WINDOW_SECONDS = 5, 60


class RateLimitFilter(logging.Filter):
    """Passes MAX_LINES_PER_WINDOW warnings of each kind. The next to pass has the suppressed count."""

    def __init__(self) -> None:
        super().__init__()
        self._window_end = 0.0
        self._passed_counts: Counter[object] = Counter()
        self._suppressed_counts: Counter[object] = Counter()

    def filter(self, record: logging.LogRecord) -> bool:
        is_from_kafka = record.name == KAFKA_LOGGER
        if record.levelno < (logging.INFO if is_from_kafka else logging.WARNING):
            return True
        if record.created >= self._window_end:
            self._window_end = record.created + WINDOW_SECONDS
            self._passed_counts.clear()
        # librdkafka has one template for everything. Its first argument is the kind of event, such as FAIL.
        kind = record.args[0] if is_from_kafka and isinstance(record.args, tuple) else str(record.msg)
        if self._passed_counts[kind] >= MAX_LINES_PER_WINDOW:
            self._suppressed_counts[kind] += 1
            return False
        self._passed_counts[kind] += 1
        if suppressed_count := self._suppressed_counts.pop(kind, 0):
            record.suppressed = suppressed_count
            record.msg = f"{record.msg} ({suppressed_count} similar lines were suppressed)"
        return True


def buffer_warnings() -> None:
    """Keeps Python warnings until `configure_logging` has chosen the log format."""
    buffer = MemoryHandler(capacity=1)  # with no target, it keeps every record
    buffer.name = __name__
    logging.getLogger().addHandler(buffer)
    logging.captureWarnings(True)


def configure_logging(level: str, log_format: str = "text") -> None:
    """A second call replaces the first one's handler."""
    handler = logging.StreamHandler()
    handler.name = __name__
    handler.addFilter(RateLimitFilter())
    handler.setFormatter(
        _build_json_formatter()
        if log_format == "json"
        else logging.Formatter("%(asctime)s %(levelname)s %(message)s")
    )
    root = logging.getLogger()
    for previous in root.handlers:
        if previous.name == __name__ and isinstance(previous, MemoryHandler):
            previous.setTarget(handler)
            previous.close()  # flushes it
    root.handlers = [handler, *(each for each in root.handlers if each.name != __name__)]
    logging.captureWarnings(True)
    logging.getLogger("streamer").setLevel(level.upper())
    logging.getLogger(KAFKA_LOGGER).setLevel("WARNING" if level == "info" else level.upper())


def _build_json_formatter() -> logging.Formatter:
    from pythonjsonlogger.json import JsonFormatter

    names = {"levelname": "level", "name": "logger"}
    return JsonFormatter(
        "%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp="time", json_ensure_ascii=False
    )
