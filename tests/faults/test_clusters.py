"""Clusters other than one healthy broker."""

import os
import signal
from contextlib import ExitStack

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from tests.kafka_client import wait_for_commits

MINOR_REPORT, SEVERE_REPORT = "机车挤坏道岔。", "旅客列车脱轨，造成40人死亡。"


class TestGroupThatNeverForms:
    @pytest.fixture(scope="class")
    @classmethod
    def kafka_server(cls, run_kafka_broker):
        properties = ["offsets.topic.replication.factor=3", "auto.create.topics.enable=true"]
        with run_kafka_broker(properties=[*properties, "log.retention.bytes=1000000000"]) as server:
            yield server

    def test_the_group_never_forms(self, scenario, kafka, run_doctor):
        kafka.create_topic("incidents.raw", partitions=2)
        kafka.send_messages("incidents.raw", *[SEVERE_REPORT] * 200)
        worker = scenario.spawn_worker(tasks="incidents")
        scenario.assert_blocked(worker, "group_not_joined", "offsets.topic.replication.factor is at most 1")
        assert worker.get_metric("railstream_lag_messages") == 200
        assert worker.get_metric("railstream_unassigned_lag_messages") == 200
        (line,) = run_doctor()
        assert line.startswith("FAIL") and "offsets.topic.replication.factor" in line

    def test_a_dead_letter_topic_that_the_broker_created_gets_unlimited_retention(
        self, scenario, kafka, wait_until
    ):
        kafka.send_messages("dead-letter", b"creates the topic")
        assert kafka.get_topic_config("dead-letter")["retention.bytes"] == "1000000000"
        worker = scenario.spawn_worker(tasks="incidents")
        wait_until(lambda: kafka.get_topic_config("dead-letter")["retention.bytes"] == "-1")

        worker.process.send_signal(signal.SIGSTOP)  # so that it never finds the topic missing
        kafka.delete_topic("dead-letter")
        kafka.create_topic("dead-letter")
        worker.process.send_signal(signal.SIGCONT)
        wait_until(lambda: kafka.get_topic_config("dead-letter")["retention.bytes"] == "-1")


class TestTwoBrokers:
    @pytest.fixture(scope="class")
    @classmethod
    def kafka_server(cls, run_kafka_broker):
        """The first broker holds the internal topics. `second` can be killed and started."""
        properties = ["broker.session.timeout.ms=3000", "broker.heartbeat.interval.ms=500"]
        properties.append("auto.create.topics.enable=true")
        with ExitStack() as stack:
            server = stack.enter_context(run_kafka_broker(properties=properties))
            config = {"bootstrap.servers": server.address}
            with Producer({**config, "transactional.id": "first"}) as producer:
                producer.init_transactions(60)
            with Consumer({**config, "group.id": "first"}) as consumer:
                wait_for_commits(consumer, [TopicPartition("any", 0)])
            server.second = stack.enter_context(
                run_kafka_broker(properties=properties, primary_server=server)
            )
            yield server

    def test_created_topics_are_replicated_and_doctor_flags_others(
        self, scenario, kafka, wait_until, run_doctor
    ):
        wait_until(lambda: len(kafka.admin.list_topics(timeout=30).brokers) == 2)
        kafka.create_topic("commands.raw")
        scenario.wait_until_ready(scenario.spawn_worker(tasks="commands", topic_partitions=6))
        partitions = (
            kafka.admin.list_topics(timeout=30).topics[kafka.get_topic_name("commands.parsed")].partitions
        )
        assert [len(each.replicas) for each in partitions.values()] == [2] * 6
        replicas, partitions = run_doctor("--tasks", "commands", "--topic-partitions", 6)
        assert f"Fewer than 2 replicas: {kafka.get_topic_name('commands.raw')}." in replicas
        assert f"Fewer than 6 partitions: {kafka.get_topic_name('commands.raw')}." in partitions

    def test_the_broker_never_creates_a_deleted_dead_letter_topic(self, scenario, kafka, wait_until):
        scenario.wait_until_ready(scenario.spawn_worker(tasks="incidents"))
        kafka.delete_topic("dead-letter")
        kafka.send_messages("incidents.raw", b"{cut")
        wait_until(lambda: kafka.get_committed_offset("incidents") == 1)
        assert [dead_letter.value() for dead_letter in kafka.read_messages("dead-letter")] == [b"{cut"]
        assert kafka.get_topic_config("dead-letter")["max.message.bytes"] == "16777216"

    @pytest.mark.parametrize("exactly_once", [False, True], ids=["at_least_once", "exactly_once"])
    def test_an_offline_topic_delays_no_more_severe_alert(
        self, scenario, kafka, kafka_server, wait_until, run_doctor, exactly_once
    ):
        def get_ids(name, min_count=0):
            return [record["id"] for record in kafka.read_records(name, min_count)]

        wait_until(lambda: len(kafka.admin.list_topics(timeout=30).brokers) == 2)
        kafka.create_topic("alerts.general-d", broker_id=2)
        for name in ("incidents.raw", "incidents.graded", "alerts.especially-major"):
            kafka.create_topic(name, broker_id=1)
        scenario.settings |= {"tasks": "incidents", "exactly_once": exactly_once}
        worker = scenario.spawn_worker()
        kafka.send_messages("incidents.raw", {"id": 0, "text": MINOR_REPORT})
        wait_until(lambda: kafka.get_committed_offset("incidents") == 1)
        assert get_ids("alerts.general-d", 1) == [0]  # its commit marker can follow the offset's
        kafka_server.second.kill()
        try:
            kafka.send_messages(
                "incidents.raw", {"id": 1, "text": MINOR_REPORT}, {"id": 2, "text": SEVERE_REPORT}
            )
            kafka.send_messages(
                "incidents.raw", {"id": 3, "text": MINOR_REPORT}, {"id": 4, "text": SEVERE_REPORT}
            )
            assert get_ids("alerts.especially-major", 2) == [2, 4]
            scenario.assert_blocked(worker, "output_blocked", kafka.get_topic_name("alerts.general-d"))
            failures = [line for line in run_doctor() if line.startswith("FAIL")]
            assert any("no leader" in line for line in failures), failures
            assert any("are deferred" in line for line in failures), failures

            worker.stop()  # its successor must not repeat either severe alert
            assert kafka.get_committed_offset("incidents") == 1
            worker = scenario.spawn_worker()
            kafka.send_messages("incidents.raw", {"id": 5, "text": SEVERE_REPORT})
            assert get_ids("alerts.especially-major", 3) == [2, 4, 5]
        finally:
            kafka_server.second.start()
        wait_until(lambda: kafka.get_committed_offset("incidents") == 6)
        scenario.wait_until_ready(worker)
        assert get_ids("alerts.general-d", 3) == [0, 1, 3]
        assert get_ids("alerts.especially-major") == [2, 4, 5]
        assert get_ids("incidents.graded") == list(range(6))

    def test_a_transaction_times_out_while_its_partition_has_no_leader(
        self, require_full_faults, scenario, kafka, kafka_server, wait_until
    ):
        """Kafka 4.4 writes no abort marker to that partition. The worker is fenced when it resumes."""

        def is_transaction_aborted():
            with Consumer({"bootstrap.servers": kafka.address, "group.id": "reader"}) as consumer:
                return (
                    consumer.get_watermark_offsets(
                        TopicPartition(kafka.get_topic_name("dead-letter"), 0), 30
                    )[1]
                    > 0
                )

        wait_until(lambda: len(kafka.admin.list_topics(timeout=30).brokers) == 2)
        kafka.create_topic("commands.parsed", broker_id=2)
        for name in ("commands.raw", "dead-letter"):
            kafka.create_topic(name, broker_id=1)
        scenario.send_message("commands")
        scenario.send_message("commands", is_rejected=True, text="")
        assert scenario.producer.flush(60) == 0
        scenario.set_kafka_properties(
            "producer/transaction.timeout.ms=15000", "consumer/session.timeout.ms=120000"
        )
        scenario.workers.append(scenario.spawn_worker(tasks="commands", exactly_once=True))
        worker = scenario.inject_signal("published", signal.SIGSTOP)
        wait_until(lambda: os.waitpid(worker.process.pid, os.WNOHANG | os.WUNTRACED)[0])
        kafka_server.second.kill()
        try:
            wait_until(is_transaction_aborted)
        finally:
            kafka_server.second.start()
        wait_until(lambda: len(kafka.admin.list_topics(timeout=30).brokers) == 2)
        worker.process.send_signal(signal.SIGCONT)
        wait_until(lambda: kafka.get_committed_offset("commands") == 2)
        for name, expected_id in (("commands.parsed", 0), ("dead-letter", 1)):
            assert [record["id"] for record in kafka.read_records(name, 1)] == [expected_id]
        worker.stop()

    def test_a_topic_below_min_insync_replicas_delays_no_more_severe_alert(
        self, require_full_faults, scenario, kafka, kafka_server, wait_until
    ):
        wait_until(lambda: len(kafka.admin.list_topics(timeout=30).brokers) == 2)
        kafka.create_topic("alerts.general-d", config={"min.insync.replicas": "2"}, replica_count=2)
        scenario.wait_until_ready(worker := scenario.spawn_worker(tasks="incidents"))
        kafka_server.second.kill()
        try:
            wait_until(lambda: len(kafka.admin.list_topics(timeout=30).brokers) == 1)
            kafka.send_messages("incidents.raw", {"id": 0, "text": MINOR_REPORT}, key="k")
            wait_until(lambda: kafka.read_messages("incidents.graded"))
            kafka.send_messages("incidents.raw", {"id": 1, "text": SEVERE_REPORT}, key="k")
            kafka.read_messages("alerts.especially-major", 1)
            scenario.assert_blocked(worker, "output_blocked", "min.insync.replicas")
        finally:
            kafka_server.second.start()
        wait_until(lambda: kafka.get_committed_offset("incidents") == 2, timeout_s=180)
        assert [record["id"] for record in kafka.read_records("alerts.general-d")] == [0]
