"""Limits the size of a batch by the time that the previous batches took."""

# Long enough to amortize a batch's round trips, and too short to pause the partitions or delay a rebalance.
TARGET_SECONDS = 0.5
MIN_MESSAGES = 32


class BatchLimit:
    def __init__(self, max_messages: int) -> None:
        self.message_count = self._max_messages = max_messages

    def record_batch(self, message_count: int, seconds: float) -> None:
        if seconds > TARGET_SECONDS:
            limit = max(MIN_MESSAGES, int(message_count * TARGET_SECONDS / seconds))
        elif message_count == self.message_count:
            limit = int(message_count * TARGET_SECONDS / max(seconds, TARGET_SECONDS / 8))
        else:
            return  # a small batch's time is mostly fixed overhead
        self.message_count = min(limit, self._max_messages)
