"""Faults, stops, rebalances and backpressure, on Apache Kafka."""

import signal
import time

import pytest

from streamer.errors import Fault


def build_messages(first, last):
    return [{"id": number, "text": f"word{number}"} for number in range(first, last)]


def test_a_fault_in_every_message_stops_the_worker_and_commits_nothing(kafka, start_worker, create_word_task):
    def raise_device_error(_):
        raise RuntimeError("device lost")

    kafka.create_topic("commands.raw")
    kafka.send_messages("commands.raw", *build_messages(0, 1))
    task = create_word_task("commands")
    worker = start_worker(task, create_word_task("incidents"))
    kafka.read_messages("commands.parsed", 1)
    task.before_predict = raise_device_error
    kafka.send_messages("commands.raw", *build_messages(1, 6))
    with pytest.raises(Fault, match="device lost"):
        worker.future.result(90)
    assert (kafka.get_committed_offset("commands"), kafka.read_messages("dead-letter")) == (1, [])

    start_worker(create_word_task("commands"))
    assert [record["id"] for record in kafka.read_records("commands.parsed", 6)] == list(range(6))


def test_a_stop_finishes_the_batch_in_flight(kafka, start_worker, create_word_task, block_predictor):
    kafka.create_topic("commands.raw")
    kafka.send_messages("commands.raw", b"slow")
    release_event = block_predictor(task := create_word_task("commands"))
    worker = start_worker(task)
    assert release_event.blocked.wait(60)
    worker.stopping.set()
    time.sleep(1.5)
    release_event.set()
    worker.stop()
    assert len(kafka.read_messages("commands.parsed")) == kafka.get_committed_offset("commands") == 1


def test_a_stop_past_the_deadline_commits_only_what_was_confirmed(
    kafka, start_worker, create_word_task, block_predictor, wait_until
):
    kafka.create_topic("commands.raw")
    kafka.send_messages("commands.raw", b"a" * 300_000, None, b"slow", None)
    release_event = block_predictor(task := create_word_task("commands"))
    worker = start_worker(task, drain_timeout_s=1, batch_wait_ms=300)
    assert release_event.blocked.wait(60)
    worker.stop()
    release_event.set()
    wait_until(lambda: ["slow"] in task.predicted_batches)
    assert (len(kafka.read_messages("commands.parsed")), kafka.get_committed_offset("commands")) == (1, 2)


def test_a_blocked_task_keeps_its_partitions_and_delays_no_alert(
    kafka, start_worker, create_word_task, block_predictor, tmp_path
):
    config = tmp_path / "kafka.properties"
    config.write_text("consumer/session.timeout.ms=3000\nconsumer/max.poll.interval.ms=3000")
    kafka.create_topic("commands.raw", partitions=3)
    kafka.create_topic("incidents.raw")
    kafka.send_messages("commands.raw", {"id": 0, "text": "slow"}, *build_messages(1, 100), partition=0)
    release_event = block_predictor(commands := create_word_task("commands"))
    worker = start_worker(commands, create_word_task("incidents"), kafka_config=config, batch_size=10)
    assert release_event.blocked.wait(60)
    kafka.send_messages(
        "commands.raw", *build_messages(100, 200), partition=1
    )  # prefetched, then dropped by the pause
    kafka.send_messages("incidents.raw", b"major")
    assert len(kafka.read_messages("alerts.major", 1)) == 1
    time.sleep(4)  # past max.poll.interval.ms
    assert kafka.read_messages("commands.parsed") == []

    release_event.set()
    kafka.read_messages("commands.parsed", 200)
    worker.stop()
    assert sorted(record["id"] for record in kafka.read_records("commands.parsed")) == list(range(200))
    assert sum(words.count("slow") for words in commands.predicted_batches) == 1


def test_replicas_join_and_leave_with_no_loss_duplicate_or_reordering(kafka, start_worker, create_word_task):
    kafka.create_topic("commands.raw", partitions=4)
    first, second = create_word_task("commands"), create_word_task("commands")
    first.before_predict = second.before_predict = lambda _: time.sleep(0.02)
    sent = 0

    def send_until(condition):
        nonlocal sent
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline
            for key in "abcdefgh":
                kafka.send_messages("commands.raw", *build_messages(sent, sent + 5), key=key)
                sent += 5

    leaving_worker = start_worker(first)
    send_until(lambda: len(first.predicted_batches) > 5)
    remaining_worker = start_worker(second)
    send_until(lambda: len(second.predicted_batches) > 10)
    leaving_worker.stopping.set()
    send_until(leaving_worker.future.done)
    kafka.read_messages("commands.parsed", sent)
    leaving_worker.stop()
    remaining_worker.stop()

    numbers = [record["id"] for record in kafka.read_records("commands.parsed")]
    assert sorted(numbers) == list(range(sent))
    for key in range(8):
        key_numbers = [number for number in numbers if number // 5 % 8 == key]
        assert key_numbers == sorted(key_numbers)


def test_a_batch_that_outlasts_a_rebalance_is_read_again_and_not_published_late(
    kafka, start_worker, create_word_task, block_predictor, wait_until
):
    kafka.create_topic("commands.raw", partitions=2)
    for partition in (0, 1):
        kafka.send_messages("commands.raw", {"id": partition, "text": "slow"}, partition=partition)
    release_event = block_predictor(blocked_task := create_word_task("commands"))
    first = start_worker(blocked_task, drain_timeout_s=1)
    assert release_event.blocked.wait(60)
    start_worker(create_word_task("commands"))
    kafka.read_messages("commands.parsed", 1)
    release_event.set()
    wait_until(lambda: kafka.get_committed_offset("commands") == 2)
    first.stop()
    assert sorted(record["id"] for record in kafka.read_records("commands.parsed")) == [0, 1]


def test_nothing_is_lost_when_the_broker_is_unreachable_past_the_session_timeout(
    kafka, kafka_server, start_worker, create_word_task, block_predictor, wait_until, tmp_path, caplog
):
    (config := tmp_path / "kafka.properties").write_text("consumer/session.timeout.ms=3000")
    kafka.create_topic("commands.raw")
    kafka.send_messages("commands.raw", {"id": 0, "text": "slow"}, *build_messages(1, 50))
    release_event = block_predictor(task := create_word_task("commands"))
    worker = start_worker(task, batch_size=10, kafka_config=config)
    assert release_event.blocked.wait(60)
    kafka_server.process.send_signal(signal.SIGSTOP)
    try:
        release_event.set()
        wait_until(lambda: "messages will be redelivered" in caplog.text)
    finally:
        kafka_server.process.send_signal(signal.SIGCONT)
    wait_until(lambda: kafka.get_committed_offset("commands") == 50)
    worker.stop()
    assert {record["id"] for record in kafka.read_records("commands.parsed")} == set(range(50))
