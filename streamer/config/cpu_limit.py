"""Sizes thread pools by the container's CPU limit. Libraries count the host's cores instead."""

from pathlib import Path

CGROUP_DIRECTORY = Path("/sys/fs/cgroup")
_QUOTA_AND_PERIOD_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # cgroup v2, v1


def read_cpu_limit() -> float | None:
    """In CPUs, or None if there is no limit."""
    for file_names in _QUOTA_AND_PERIOD_FILES:
        if (CGROUP_DIRECTORY / file_names[0]).exists():
            quota, period = " ".join((CGROUP_DIRECTORY / name).read_text() for name in file_names).split()
            return None if quota in ("max", "-1") else int(quota) / int(period)
    return None


def compute_threads_per_task(task_count: int) -> int:
    """An equal share of the limit. With no limit the machine may be shared, so one thread."""
    return max(1, int((read_cpu_limit() or 1) / task_count))
