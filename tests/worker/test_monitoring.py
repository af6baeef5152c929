"""Metrics, probes and logs of a running worker, on Apache Kafka."""

import signal
import time

from streamer.worker import monitor


def test_the_metrics_count_what_was_published(
    kafka, start_worker, create_word_task, redis_server, wait_until
):
    settings = {"redis_url": redis_server.url, "redis_timeout_ms": 5000}
    kafka.create_topic("incidents.raw")
    kafka.send_messages("incidents.raw", b"major", b"major uncertain", b"uncertain", b"calm", b"{cut")
    worker = start_worker(create_word_task(), **settings)
    wait_until(lambda: kafka.get_committed_offset("incidents") == 5)
    worker.stop()

    def get_counts(name, label, *values, **others):
        return [worker.get_metric(name, **{label: value}, **others) for value in values]

    task_label = {"task": "incidents"}
    assert get_counts("messages_total", "status", "ok", "review", "error", **task_label) == [2, 2, 1]
    assert get_counts("alerts_total", "grade", "major", "ungraded", "general_d") == [2, 2, 0]
    assert get_counts("dead_letters_total", "cause", "broken_json", "output_rejected", **task_label) == [1, 0]
    assert get_counts("cache_lookups_total", "result", "memory", "redis", "miss", **task_label) == [2, 0, 3]
    assert all(
        get_counts(
            "stage_seconds_sum", "stage", "prepare", "cache", "infer", "finish", "publish", **task_label
        )
    )
    assert worker.get_metric("batch_messages_sum", **task_label) == 5
    assert (
        worker.get_metric(
            "model_info",
            version="words-1",
            rules_hash="rules-1",
            lexicon_hash="",
            problem_library_hash="",
            **task_label,
        )
        == 1
    )

    kafka.send_messages("incidents.raw", b"calm")
    worker = start_worker(create_word_task(), **settings)
    wait_until(lambda: worker.get_metric("cache_lookups_total", result="redis", **task_label) == 1)


def test_a_blocked_model_fails_readiness_and_its_lag_still_grows(
    kafka, start_worker, create_word_task, block_predictor, wait_until, monkeypatch
):
    monkeypatch.setattr(monitor, "INTERVAL_SECONDS", 0.2)
    monkeypatch.setattr(monitor, "GRACE_SECONDS", 1)
    kafka.create_topic("commands.raw")
    kafka.send_messages("commands.raw", b"slow")
    release_event = block_predictor(task := create_word_task("commands"))
    worker = start_worker(task)
    assert release_event.blocked.wait(60)
    wait_until(lambda: worker.get_metric("delivery_blocked", task="commands", cause="input_stalled") == 1)
    assert "has not advanced past offset 0" in worker.health.get_readiness_error()
    assert worker.get_metric("ready") == 0

    producer = kafka.create_producer({"transactional.id": kafka.prefix})
    producer.init_transactions(60)
    producer.begin_transaction()
    for _ in range(7):
        producer.produce(kafka.get_topic_name("commands.raw"), b"word")
    producer.commit_transaction(60)
    wait_until(
        lambda: worker.get_metric("lag_messages", task="commands") == 9
    )  # the commit marker has an offset too
    release_event.set()
    wait_until(
        lambda: (
            worker.get_metric("lag_messages", task="commands") == 0
            and not worker.health.get_readiness_error()
        )
    )


def test_readiness_waits_for_the_warm_up_and_ends_with_the_drain(
    start_worker, create_word_task, block_predictor, wait_until
):
    release_event = block_predictor(task := create_word_task("commands"), word="warm-up")
    worker = start_worker(task)
    assert release_event.blocked.wait(60)
    assert (worker.health.get_readiness_error(), worker.health.get_liveness_error()) == (
        "waiting for the models",
        None,
    )
    release_event.set()
    wait_until(lambda: worker.health.get_readiness_error() is None)
    worker.stopping.set()
    assert (worker.health.get_readiness_error(), worker.health.get_liveness_error()) == ("stopping", None)


def test_waiting_to_publish_to_an_unreachable_broker_is_no_stall(
    kafka, kafka_server, start_worker, create_word_task, block_predictor
):
    kafka.create_topic("commands.raw")
    kafka.send_messages("commands.raw", b"slow")
    release_event = block_predictor(task := create_word_task("commands"))
    worker = start_worker(task, stall_timeout_s=3)
    assert release_event.blocked.wait(60)
    kafka_server.process.send_signal(signal.SIGSTOP)
    try:
        release_event.set()
        time.sleep(4)
        assert worker.get_metric("messages_total", task="commands", status="ok") == 0
        assert worker.health.get_liveness_error() is None
    finally:
        kafka_server.process.send_signal(signal.SIGCONT)


def test_with_no_broker_the_process_is_live_but_not_ready_and_logs_json(
    spawn_worker, find_free_ports, wait_until
):
    worker = spawn_worker(tasks="commands", brokers=f"127.0.0.1:{find_free_ports(1)[0]}")
    wait_until(lambda: worker.find_log_lines("Waiting for Kafka"))
    assert [worker.request_endpoint(path) for path in ("/live", "/ready")] == [
        (200, "ok\n"),
        (503, "waiting for Kafka\n"),
    ]
    assert worker.get_metric("railstream_messages_total", task="commands", status="error") == 0
    worker.stop()
    assert all(line.keys() >= {"time", "level", "logger", "message"} for line in worker.read_log())
    assert {line["logger"] for line in worker.find_log_lines("Connection refused")} == {"librdkafka"}
