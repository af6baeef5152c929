"""Converts between the database's epoch milliseconds and the ISO times of messages."""

import time
from datetime import datetime, timedelta

from streamer.text.date_formats import CHINA, EPOCH

_MILLISECOND = timedelta(milliseconds=1)


def get_current_ms() -> int:
    return time.time_ns() // 1_000_000


def format_ms(milliseconds: int) -> str:
    return (EPOCH + milliseconds * _MILLISECOND).isoformat(timespec="milliseconds")


def parse_ms(iso_time: str) -> int:
    """An `iso_time` with no zone is China time. Raises ValueError if it is invalid."""
    parsed = datetime.fromisoformat(iso_time)
    return ((parsed if parsed.tzinfo else parsed.replace(tzinfo=CHINA)) - EPOCH) // _MILLISECOND
