"""Detects that the process was paused, as it is when suspended or swapped out.

The group may have evicted it meanwhile, and another replica may be ahead. librdkafka detects that after a
delay, and a record published during the delay could be written after a newer one for its key.
"""

import time

MAX_ACTIVITY_GAP_SECONDS = 3.0  # consumers poll every second; brokers allow no session under 6 s by default
UNCERTAINTY_SECONDS = 3.0  # time for a heartbeat, and for the consumer to receive its response


class MembershipGuard:
    def __init__(self) -> None:
        self._last_activity_time = self._uncertain_until = time.monotonic()

    def record_activity(self) -> None:
        now = time.monotonic()
        if now - self._last_activity_time > MAX_ACTIVITY_GAP_SECONDS:
            self._uncertain_until = now + UNCERTAINTY_SECONDS
        self._last_activity_time = now

    def is_uncertain(self) -> bool:
        now = time.monotonic()
        return now - self._last_activity_time > MAX_ACTIVITY_GAP_SECONDS or now < self._uncertain_until
