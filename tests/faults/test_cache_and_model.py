"""Redis failures, model failures, and a large backlog of distinct inputs."""

import os
import random
import signal
import time

from streamer.pipeline.settings import Settings

POISON = "2026年3月5日洛阳龙门开G1次迂回运行。"


def test_redis_is_flushed_corrupted_suspended_and_killed(scenario, redis_server):
    client = redis_server.client
    scenario.settings |= {"redis_url": redis_server.url, "cache_entries": 0, "redis_timeout_ms": 1000}
    scenario.create_inputs()
    scenario.start_workers(2)

    def fill_with_garbage():
        keys = client.keys()
        assert keys
        client.mset({key: os.urandom(40) for key in keys})

    def suspend_redis():
        redis_server.process.send_signal(signal.SIGSTOP)

    for percent, inject_fault in (
        (20, client.flushall),
        (40, fill_with_garbage),
        (60, suspend_redis),
        (80, redis_server.kill),
    ):
        scenario.send_until_percent(percent)
        scenario.wait_until_committed()
        inject_fault()
    assert scenario.verify_outputs() == 0
    assert all(worker.find_log_lines("going on without it") for worker in scenario.workers)


def test_one_message_makes_the_model_raise(scenario):
    scenario.create_inputs()
    scenario.start_workers(2)
    scenario.send_until_percent(50)
    scenario.send_message("commands", is_rejected=True, text=POISON)
    assert scenario.verify_outputs() == 0


def test_the_device_is_lost(scenario):
    scenario.settings["cache_entries"] = 0
    scenario.create_inputs()
    scenario.start_workers(2)
    scenario.send_until_percent(30)
    (fault_file := scenario.directory / "device-lost").touch()
    scenario.send_until_percent(70)
    assert [worker.process.wait(120) for worker in scenario.workers] == [3, 3]
    assert not scenario.is_input_committed()
    fault_file.unlink()
    scenario.workers.clear()
    scenario.start_workers(2)
    # Each worker may have published the first slices of one batch, with a review copy for each record.
    max_duplicate_count = 2 * 2 * Settings().batch_size
    assert scenario.verify_outputs() <= max_duplicate_count  # with no dead letters, since none is expected


def test_memory_is_flat_under_a_large_backlog_of_distinct_inputs(require_full_faults, scenario, wait_until):
    generator = random.Random(0)

    def generate_station_name():
        return "".join(generator.choices("东西南北山河湖岭桥林田石新安平阳", k=generator.randint(2, 6)))

    scenario.settings["cache_entries"] = 1000  # full before the first measurement
    scenario.create_inputs()
    padding = "x" * 4000  # makes the backlog several times a worker's memory
    while scenario.sent_count < scenario.message_count:
        if scenario.sent_count % 10 == 1:
            stops = "、".join(generate_station_name() for _ in range(generator.randint(1, 8)))
            scenario.send_message(
                text=f"2026年3月5日{generate_station_name()}开G1次经{stops}运行。", padding=padding
            )
        elif scenario.sent_count % 20 == 0:
            prefix = "".join(
                f"{generate_station_name()}工区检查线路，" for _ in range(generator.randint(1, 20))
            )
            scenario.send_message(text=f"{prefix}货物列车脱轨，造成4人死亡。", padding=padding)
        else:
            scenario.send_message(padding=padding)
        if scenario.sent_count % 1000 == 0:
            scenario.producer.flush(60)
    scenario.start_workers(2)
    samples = []  # messages done, and the larger worker's MiB

    def record_sample():
        time.sleep(1)
        done = sum(worker.get_metric("railstream_messages_total") for worker in scenario.workers)
        memory = max(worker.get_metric("process_resident_memory_bytes") for worker in scenario.workers)
        samples.append((done, int(memory) >> 20))
        return done >= scenario.message_count

    wait_until(record_sample, timeout_s=1800)
    early = max(memory for done, memory in samples if done <= scenario.message_count / 2)
    late = max(memory for _, memory in samples)
    misses = sum(
        worker.get_metric("railstream_cache_lookups_total", result="miss") for worker in scenario.workers
    )
    scenario.statistics |= {"model inputs": int(misses), "peak MiB by half way": early, "peak MiB": late}
    assert scenario.verify_outputs() == 0
    assert late <= 1.1 * early
