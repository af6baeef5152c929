"""Replicas that are killed, terminated, added or suspended."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest

parametrize_delivery = pytest.mark.parametrize(
    "exactly_once", [False, True], ids=["at_least_once", "exactly_once"]
)
SHORT_SESSION = "consumer/session.timeout.ms=5000"


@parametrize_delivery
def test_kill_9_in_mid_batch(scenario, exactly_once):
    scenario.settings["exactly_once"] = exactly_once
    scenario.set_kafka_properties(SHORT_SESSION, "producer/transaction.timeout.ms=5000")
    scenario.create_inputs()
    scenario.start_workers(3)
    scenario.send_until_percent(30)
    target_workers = [scenario.inject_signal(point, signal.SIGKILL) for point in ("computed", "published")]
    scenario.send_until_percent(70)
    assert [target_worker.process.wait(120) for target_worker in target_workers] == [-signal.SIGKILL] * 2
    scenario.start_workers(1)
    assert (scenario.verify_outputs() == 0) == exactly_once


def test_sigterm_in_mid_batch(scenario):
    scenario.create_inputs()
    scenario.start_workers(2)
    scenario.send_until_percent(30)
    target_worker = scenario.inject_signal("computed", signal.SIGTERM)
    scenario.send_until_percent(70)
    assert target_worker.process.wait(120) == 0  # a drain that overruns its deadline gives 3
    assert scenario.verify_outputs() == 0


@parametrize_delivery
def test_replicas_join_and_leave(scenario, wait_until, exactly_once):
    def send_until(condition, percent):
        """A constant low rate keeps batches in flight during the rebalance, however long that takes."""
        step = scenario.message_count // 1000

        def send_and_check():
            for _ in range(min(step, scenario.message_count * percent // 100 - scenario.sent_count)):
                scenario.send_message()
            scenario.producer.flush(60)
            return condition()

        wait_until(send_and_check)
        scenario.send_until_percent(percent)

    scenario.settings["exactly_once"] = exactly_once
    scenario.create_inputs()
    scenario.start_workers(1)
    for percent in (25, 50):
        scenario.workers.append(joining_worker := scenario.spawn_worker())
        send_until(
            lambda joining_worker=joining_worker: len(joining_worker.find_log_lines("Reading")) >= 2, percent
        )
    leaving_worker = scenario.workers.pop(0)
    leaving_worker.process.terminate()
    send_until(lambda: leaving_worker.process.poll() == 0, 90)
    assert scenario.verify_outputs() == 0


@parametrize_delivery
def test_a_member_is_evicted_in_mid_batch(scenario, wait_until, exactly_once):
    """It resumes with stale results, after the other replica has published newer ones."""
    scenario.settings["exactly_once"] = exactly_once
    scenario.set_kafka_properties(
        SHORT_SESSION, "producer/transaction.timeout.ms=600000"
    )  # so only the group can fence it
    scenario.create_inputs()
    scenario.start_workers(2)
    scenario.send_until_percent(30)
    scenario.wait_until_committed()
    suspended_worker = scenario.inject_signal("published" if exactly_once else "computed", signal.SIGSTOP)
    scenario.send_until_percent(60, task="commands")
    wait_until(lambda: os.waitpid(suspended_worker.process.pid, os.WNOHANG | os.WUNTRACED)[0])
    scenario.send_until_percent(100)
    scenario.wait_until_committed()
    suspended_worker.process.send_signal(signal.SIGCONT)
    scenario.workers.append(suspended_worker)
    scenario.wait_for_stable_groups()
    assert scenario.verify_outputs() == 0


def test_a_replica_with_child_processes_is_killed_and_leaves_none_running(scenario, wait_until):
    def is_running(process_id):
        with suppress(FileNotFoundError, ProcessLookupError):
            return "(zombie)" not in Path(f"/proc/{process_id}/status").read_text()

    scenario.settings |= {"processes": 2, "tasks": "commands"}
    scenario.set_kafka_properties(SHORT_SESSION)
    scenario.create_inputs()
    scenario.workers.append(scenario.spawn_worker())
    scenario.wait_until_ready(scenario.workers[0])
    worker = scenario.inject_signal("published", signal.SIGKILL)
    child_ids = Path(f"/proc/{worker.process.pid}/task/{worker.process.pid}/children").read_text().split()
    assert len(child_ids) == 2
    scenario.send_until_percent(100, task="commands")
    assert worker.process.wait(120) == -signal.SIGKILL
    wait_until(lambda: not any(map(is_running, child_ids)))
    scenario.workers.append(scenario.spawn_worker())
    scenario.verify_outputs()
