"""Times contenders side by side."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median

CORES = sorted(os.sched_getaffinity(0))
WORK_CORE = CORES[-1]  # every contender runs here
OTHER_CORES = CORES[:-1] or CORES  # the broker, and what feeds and reads it


def pin_command(command: Sequence[str], cores: Sequence[int]) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *command]


def make_timer(function: Callable[[], object]) -> Callable[[], float]:
    def run() -> float:
        start = time.perf_counter()
        function()
        return time.perf_counter() - start

    return run


def measure_interleaved(contenders: Mapping[str, Callable[[], float]], round_count: int) -> dict[str, float]:
    """The median of each one's seconds. They alternate, so that a slow period affects all equally."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(round_count):
        for name, run in contenders.items():
            seconds[name].append(run())
    return {name: median(samples) for name, samples in seconds.items()}


def require_agreement(name: str, expected: list[object], actual: list[object]) -> float:
    """Rounding differs, so a prediction near a tie may differ. Exits below 97% agreement."""
    agreement = sum(left == right for left, right in zip(expected, actual, strict=True)) / len(expected)
    if agreement < 0.97:
        raise SystemExit(
            f"{name} matches only {agreement:.1%} of railstream's outputs, so its timing is not comparable."
        )
    return round(agreement, 4)
