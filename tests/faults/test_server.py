"""The server under crashes, redelivery, reordering, outages and a lost database."""

import signal
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from random import Random

import orjson
import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from streamer.state.database import open_database
from streamer.state.reviewers import add_reviewer
from tests.kafka_client import KafkaTestClient
from tests.server_client import ApiClient
from tests.stored_state import build_incident_record

PARTITION_COUNT = 3
ADDITIONS = (2, 8, 1, 20)  # general_a or general_b, major, major, especially_major


def send_report(kafka, key, hour, partition=0, **facts):
    record = build_incident_record(hour, prefix=kafka.prefix, **facts)
    record["occurred_at"] = record["reported_at"]  # without texts, it tells equal additions from resends
    kafka.send_messages("incidents.graded", record, key=key, partition=partition)


def list_tolls(api):
    return {each["key"]: each["toll"]["deaths"] for each in api.list_items("incidents", limit=500)}


def wait_until_published(api, wait_until):
    wait_until(lambda: not (api.call("status")["feed"]["pending_output_count"] and not time.sleep(0.2)))


def test_two_replicas_lose_and_repeat_nothing_when_killed(
    kafka, spawn_worker, start_server, postgresql_server, wait_until, monkeypatch, request
):
    incident_count = 5000 if request.config.getoption("--full-faults") else 100
    settings = {"database_url": postgresql_server.create_database(), "tasks": "incidents"}
    kafka.create_topic("incidents.graded", PARTITION_COUNT)
    random, producer = Random(17), kafka.create_producer()
    deliveries = [
        (str(index), orjson.dumps(build_incident_record(hour, deaths=f"+{deaths}", prefix=kafka.prefix)))
        for index in range(incident_count)
        for hour, deaths in enumerate(ADDITIONS)
    ]
    deliveries = random.sample(deliveries * 2, 2 * len(deliveries))  # each twice, in any order and partition

    def send_part(index):
        for key, value in deliveries[index::3]:
            producer.produce(
                kafka.get_topic_name("incidents.graded"), value, key, random.randrange(PARTITION_COUNT)
            )
        producer.flush()

    for index, point in enumerate(["before_commit:1", "after_delivery:1"]):
        send_part(index)
        monkeypatch.setenv("CRASH_POINT", point)
        program = [Path(__file__).with_name("fault_injection_server.py")]
        assert spawn_worker(program, "server", server_port=0, **settings).process.wait(90) == -signal.SIGKILL
    replicas = [start_server(name, **settings) for name in "ab"]
    send_part(2)

    expected_tolls = dict.fromkeys(map(str, range(incident_count)), sum(ADDITIONS))
    wait_until(
        lambda: replicas[0].call("status")["counts"]["alerts"].get("especially_major") == incident_count
    )
    wait_until(lambda: list_tolls(replicas[1]) == expected_tolls or time.sleep(0.5))
    wait_until_published(replicas[0], wait_until)
    changes_by_key = defaultdict(list)
    for change in kafka.read_records("incidents.changes"):
        changes_by_key[change["id"]].append(change)
    assert changes_by_key.keys() == expected_tolls.keys()
    for changes in changes_by_key.values():
        assert [each["sequence"] for each in changes] == list(range(1, len(changes) + 1))
        grades = ["none", *(each["grade"] for each in changes)]
        assert [*(each["previous_grade"] for each in changes), "especially_major"] == grades


def test_lost_database_is_rebuilt_without_paging_again(kafka, start_server, create_database_url, wait_until):
    def describe_state(api):
        incidents = {each["key"]: each for each in api.list_items("incidents")}
        alerts = {
            key: (each["grade"], each["toll"], each["alert"]["acknowledged"])
            for key, each in incidents.items()
        }
        return alerts, api.list_items("reviews"), api.list_items("reviews", state="done")

    kafka.create_topic("incidents.graded")
    send_report(kafka, "expired", 1, deaths=10)
    for key in ("acknowledged", "escalated", "corrected", "open"):
        send_report(kafka, key, 1, deaths=3, review=["x: y"] if key in ("corrected", "open") else [])
    send_report(kafka, "expired", 2, deaths="+1")
    api = start_server(tasks="incidents", database_url=create_database_url())
    wait_until(lambda: list_tolls(api).get("expired") == 11)
    for key in ("acknowledged", "escalated"):
        (incident,) = api.list_items("incidents", key=key)
        api.call(f"alerts/{incident['id']}/acknowledge", {"version": incident["alert"]["version"]})
    (incident,) = api.list_items("incidents", key="corrected")
    path = f"records/{api.list_items(f'incidents/{incident["id"]}/reports')[0]['record_id']}/decisions"
    api.call(path, {"decision": "correct", "version": 1, "fields": {"grade": "major"}})
    send_report(kafka, "escalated", 2, deaths=30)
    assert len(kafka.read_records("incidents.changes", 7)) == 7
    wait_until_published(api, wait_until)
    expected_alerts, *expected_queues = describe_state(api)
    api.stop()

    kafka.expire_messages("incidents.graded", 1)
    send_report(kafka, "during the outage", 3, deaths=3)
    api = start_server(tasks="incidents", database_url=create_database_url())
    new_change = kafka.read_records("incidents.changes", 8)[7]
    assert (new_change["id"], new_change["change"]) == ("during the outage", "opened")
    alerts, *queues = describe_state(api)
    assert ({key: alerts[key] for key in expected_alerts}, queues) == (expected_alerts, expected_queues)

    api.call(path, {"decision": "withdraw", "version": 2})
    wait_until_published(api, wait_until)
    changes = kafka.read_records("incidents.changes")[8:]
    assert [(each["id"], each["change"], each["sequence"]) for each in changes] == [("corrected", "fell", 3)]


@pytest.mark.usefixtures("require_full_faults")
def test_database_crash_is_reported_and_loses_nothing(kafka, start_server, postgresql_server, wait_until):
    kafka.create_topic("incidents.graded")
    api = start_server(tasks="incidents", database_url=postgresql_server.create_database())
    send_report(kafka, "a", 1, deaths=3)
    wait_until(lambda: list_tolls(api))
    postgresql_server.stop()
    try:
        send_report(kafka, "a", 2, deaths="+8")
        assert api.request("status")[1]["code"] == "unavailable"
        registry = api.server.metrics.registry
        assert registry.get_sample_value("railstream_server_database_up") == 0
        wait_until(lambda: registry.get_sample_value("railstream_server_feed_stale"))
        assert api.server.health.get_liveness_error() is None
    finally:
        postgresql_server.start()
    assert [each["grade"] for each in kafka.read_records("incidents.changes", 2)] == [
        "relatively_major",
        "major",
    ]


@pytest.mark.usefixtures("require_full_faults")
def test_recreated_topic_is_read_from_its_start(kafka, start_server, wait_until):
    kafka.create_topic("incidents.graded")
    api = start_server(tasks="incidents")
    expected_tolls = {}
    for key, report_count in (("old", 2), ("while running", 3), ("while stopped", 5)):
        if key == "while stopped":
            api.stop()
        if key != "old":
            kafka.delete_topic("incidents.graded")
            time.sleep(1)
            kafka.create_topic("incidents.graded")
        with closing(KafkaTestClient(kafka)) as sender:  # a producer caches the old topic's id
            sender.prefix = kafka.prefix
            for hour in range(report_count):
                send_report(sender, key, hour, deaths="+1")
        if key == "while stopped":
            api = start_server(tasks="incidents")
        expected_tolls[key] = report_count
        wait_until(lambda api=api: list_tolls(api) == expected_tolls)


@pytest.mark.usefixtures("require_full_faults")
def test_rejected_output_stays_in_the_outbox_and_blocks_no_other(
    kafka, start_server, wait_until, monkeypatch
):
    monkeypatch.setattr("streamer.server.outbox_publisher.REJECTED_RETRY_MS", 2000)
    kafka.create_topic("incidents.graded")
    kafka.create_topic("incidents.changes", config={"max.message.bytes": "1000"})
    api = start_server(tasks="incidents")
    send_report(kafka, Random(1).randbytes(2000).hex(), 1, deaths=3)
    wait_until(lambda: api.call("status")["feed"]["pending_output_count"])
    send_report(kafka, "small", 1, deaths=3)
    assert [each["id"] for each in kafka.read_records("incidents.changes", 1)] == ["small"]
    entry = ConfigEntry("max.message.bytes", "100000", incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource("topic", kafka.get_topic_name("incidents.changes"), incremental_configs=[entry])
    kafka.admin.incremental_alter_configs([resource])[resource].result()
    wait_until_published(api, wait_until)
    assert len(kafka.read_records("incidents.changes")) == 2


@pytest.mark.usefixtures("require_full_faults")
def test_frozen_broker_makes_the_feed_stale_and_decisions_wait(
    run_kafka_broker, spawn_worker, wait_until, tmp_path
):
    database_url = f"sqlite:///{tmp_path}/s.db"
    with closing(open_database(database_url)) as database:
        token = add_reviewer(database, "a", "review")
    with run_kafka_broker() as broker, closing(KafkaTestClient(broker)) as kafka:
        kafka.create_topic("incidents.graded")
        send_report(kafka, "a", 1, deaths=3)
        settings = {"brokers": kafka.address, "topic_prefix": kafka.prefix, "database_url": database_url}
        server = spawn_worker(command="server", server_port=0, tasks="incidents", **settings)
        api = ApiClient(wait_until(lambda: server.find_log_lines("The server is at"))[0]["server"], token)
        (incident,) = wait_until(lambda: api.list_items("alerts"))
        broker.process.send_signal(signal.SIGSTOP)
        try:
            wait_until(lambda: api.call("status")["feed"]["is_stale"])
            api.call(f"alerts/{incident['id']}/acknowledge", {"version": incident["alert"]["version"]})
            wait_until(lambda: server.find_log_lines("stays in the outbox"))
            assert [server.request_endpoint(path)[0] for path in ("/ready", "/live")] == [200, 200]
        finally:
            broker.process.send_signal(signal.SIGCONT)
        wait_until_published(api, wait_until)
        wait_until(lambda: not api.call("status")["feed"]["is_stale"])
        assert len(kafka.read_records("review.decisions")) == 1
        server.stop()
