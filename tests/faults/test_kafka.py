"""A broker outage, and topics that are size-limited, deleted or compacted."""

import os
import time

import pytest

parametrize_delivery = pytest.mark.parametrize(
    "exactly_once", [False, True], ids=["at_least_once", "exactly_once"]
)


@parametrize_delivery
def test_the_broker_is_killed_and_stays_down_past_the_session_timeout(
    request, scenario, kafka_server, wait_until, exactly_once
):
    if exactly_once:
        request.getfixturevalue("require_full_faults")
    scenario.settings |= {"exactly_once": exactly_once, "stall_timeout_s": 60}
    scenario.set_kafka_properties("consumer/session.timeout.ms=5000")
    scenario.create_inputs()
    scenario.start_workers(2)
    scenario.send_until_percent(60)
    kafka_server.kill()
    try:
        wait_until(lambda: all(worker.find_log_lines("session timed out") for worker in scenario.workers))
        for worker in scenario.workers:
            scenario.assert_blocked(worker, "brokers_unreachable", "Check the brokers")
    finally:
        kafka_server.start()
    duplicates = scenario.verify_outputs()
    assert duplicates == 0 or not exactly_once
    scenario.statistics["max log lines"] = max(len(worker.read_log()) for worker in scenario.workers)
    assert scenario.statistics["max log lines"] < 200


def test_the_broker_restarts_between_two_transactions(
    require_full_faults, scenario, kafka, kafka_server, wait_until
):
    """The producer outlives its connections, with the group's coordinator in its cache."""
    kafka.create_topic("commands.raw")
    worker = scenario.spawn_worker(tasks="commands", exactly_once=True)
    scenario.send_message("commands")
    kafka.read_messages("commands.parsed", 1)
    kafka_server.kill()
    try:
        scenario.assert_blocked(worker, "brokers_unreachable", "Check the brokers")
    finally:
        kafka_server.start()
    scenario.send_message("commands")
    wait_until(lambda: scenario.producer.flush(1) == 0 and kafka.get_committed_offset("commands") == 2)
    assert sorted(record["id"] for record in kafka.read_records("commands.parsed", 2)) == [0, 1]
    assert not worker.find_log_lines("no connection to the group coordinator")


def test_a_transaction_stays_open_on_an_output_topic(scenario, kafka, run_doctor):
    kafka.create_topic("alerts.major")
    producer = kafka.create_producer({"transactional.id": kafka.prefix, "transaction.timeout.ms": 600_000})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(kafka.get_topic_name("alerts.major"), b"{}")
    assert producer.flush(60) == 0
    worker = scenario.spawn_worker(tasks="incidents", exactly_once=True)
    scenario.assert_blocked(worker, "open_transaction", "alerts.major:0 at offset 0")
    assert any(line.startswith("FAIL") and "alerts.major:0 at offset 0" in line for line in run_doctor())
    producer.abort_transaction(60)
    scenario.wait_until_ready(worker)


@parametrize_delivery
def test_outputs_are_too_large(scenario, exactly_once):
    scenario.settings["exactly_once"] = exactly_once
    scenario.create_inputs()
    scenario.kafka.create_topic("commands.parsed", config={"max.message.bytes": "50000"})
    scenario.start_workers(2)
    for percent in range(10, 100, 10 if scenario.message_count > 10_000 else 50):
        scenario.send_until_percent(percent)
        scenario.send_message("commands", is_rejected=True, meta=os.urandom(60_000).hex())
    duplicates = scenario.verify_outputs()
    assert duplicates == 0 or not exactly_once
    causes = {
        dict(dead_letter.headers())["railstream.cause"]
        for dead_letter in scenario.kafka.read_messages("dead-letter")
    }
    assert causes == {b"output_too_large"}


def test_the_dead_letter_topic_is_deleted(scenario):
    kafka = scenario.kafka
    scenario.create_inputs()
    scenario.start_workers(2)
    scenario.send_until_percent(40)
    kafka.delete_topic("dead-letter")
    scenario.send_message("commands", is_rejected=True, text="")
    scenario.verify_outputs()
    config = kafka.get_topic_config("dead-letter")
    assert [config[name] for name in ("retention.ms", "retention.bytes", "max.message.bytes")] == [
        "-1",
        "-1",
        "16777216",
    ]


def test_an_alert_is_too_large_for_its_topic(scenario, wait_until):
    kafka = scenario.kafka
    kafka.create_topic("incidents.raw")
    kafka.create_topic("alerts.especially-major", config={"max.message.bytes": "20000"})
    text, meta = "旅客列车脱轨，造成40人死亡。", os.urandom(68_000).hex()
    kafka.send_messages(
        "incidents.raw", {"id": 1, "text": text, "meta": meta}, {"id": 2, "text": text}, key="k"
    )
    scenario.spawn_worker(tasks="incidents")
    assert [record.get("meta") for record in kafka.read_records("incidents.graded", 2)][:1] == [meta]
    kafka.read_messages("alerts.especially-major", 2)
    wait_until(lambda: kafka.get_committed_offset("incidents") == 2)
    reduced, complete = kafka.read_records("alerts.especially-major")[-2:]
    assert (reduced["id"], reduced["omitted"], reduced["grade"]) == (1, ["meta"], "especially_major")
    assert reduced["facts"] == complete["facts"] and "omitted" not in complete
    assert kafka.read_messages("dead-letter") == kafka.read_messages("alerts.ungraded") == []


def test_gaps_from_compaction_and_transactions_aborted_input_and_tombstones(scenario, wait_until):
    scenario.create_inputs(
        {"cleanup.policy": "compact", "segment.ms": "500", "min.cleanable.dirty.ratio": "0"}
    )
    transactional_producer = scenario.kafka.create_producer({"transactional.id": scenario.kafka.prefix})
    transactional_producer.init_transactions(60)

    def write_tombstones(count):
        for _ in range(count):
            scenario.produce_input("commands", None, os.urandom(8))
        assert scenario.producer.flush(60) == 0

    for number in range(scenario.message_count // 10):  # each is replaced below, and so compacted away
        scenario.produce_input("commands", b'{"id": -1, "text": "replaced"}', str(number * 10 + 1))
    assert scenario.producer.flush(60) == 0
    for percent in range(10, 101, 10):
        transactional_producer.begin_transaction()
        for _ in range(scenario.message_count // 100):
            scenario.produce_input(
                "commands", b'{"id": -2, "text": "aborted"}', os.urandom(8), transactional_producer
            )
        assert transactional_producer.flush(60) == 0
        transactional_producer.abort_transaction(60)
        transactional_producer.begin_transaction()
        scenario.send_until_percent(percent, key=str, producer=transactional_producer)
        transactional_producer.commit_transaction(60)
        write_tombstones(scenario.message_count // 50)

    def is_compacted():
        time.sleep(1)
        write_tombstones(100)  # a segment is closed, and so can be compacted, only by a later write
        return not any(
            b"replaced" in (each.value() or b"") for each in scenario.kafka.read_messages("commands.raw")
        )

    wait_until(is_compacted, timeout_s=300)
    scenario.start_workers(2)
    assert scenario.verify_outputs() == 0
