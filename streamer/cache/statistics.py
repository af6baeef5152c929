"""A pipeline's timings and counts. They are plain numbers, so `run` need not load a metrics client."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

STAGES = ("prepare", "cache", "infer", "finish", "publish")
LOOKUP_RESULTS = ("memory", "redis", "miss")


class StageStatistics:
    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.lookups: Counter[str] = Counter()

    @contextmanager
    def time_stage(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[stage] += time.perf_counter() - start

    def add_counts(self, seconds: Mapping[str, float], lookups: Mapping[str, int]) -> None:
        for stage, elapsed in seconds.items():
            self.seconds[stage] += elapsed
        self.lookups.update(lookups)

    def drain(self) -> StageStatistics:
        """Returns a copy, and resets these statistics."""
        drained = StageStatistics()
        drained.add_counts(self.seconds, self.lookups)
        self.seconds.clear()
        self.lookups.clear()
        return drained
