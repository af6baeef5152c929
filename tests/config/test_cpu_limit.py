import pytest

from streamer.config import cpu_limit
from streamer.pipeline.settings import Settings


@pytest.mark.parametrize(
    ("files", "expected_threads"),
    [
        ({}, 1),
        ({"cpu.max": "max 100000"}, 1),
        ({"cpu.max": "50000 100000"}, 1),
        ({"cpu.max": "450000 100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "50000"}, 3),
    ],
)
def test_two_tasks_share_the_limit_unless_threads_are_set(tmp_path, monkeypatch, files, expected_threads):
    monkeypatch.setattr(cpu_limit, "CGROUP_DIRECTORY", tmp_path)
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content + "\n")
    assert Settings().divide_cpu(2).threads == expected_threads
    assert Settings(threads=7).divide_cpu(2).threads == 7
