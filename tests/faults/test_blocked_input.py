"""Input that is replaced, hidden, deleted, corrupt or partitioned inconsistently."""

import orjson
import pytest

ALERTS = "alerts.relatively-major"
parametrize_delivery = pytest.mark.parametrize(
    "exactly_once", [False, True], ids=["at_least_once", "exactly_once"]
)


def build_reports(first, last):
    return [{"id": number, "text": "货物列车脱轨，造成4人死亡。"} for number in range(first, last)]


def get_alert_ids(kafka, min_count=0):
    return sorted(record["id"] for record in kafka.read_records(ALERTS, min_count))


@parametrize_delivery
def test_the_input_topic_is_deleted_and_created_again(scenario, kafka, wait_until, exactly_once):
    kafka.create_topic("incidents.raw")
    worker = scenario.spawn_worker(tasks="incidents", exactly_once=exactly_once)
    sent_count = 0
    for count in (20, 50, 50, 5):  # the new topic is longer than the old one, as long, and shorter
        if sent_count:
            kafka.delete_topic("incidents.raw")
            kafka.create_topic("incidents.raw")
        kafka.send_messages("incidents.raw", *build_reports(sent_count, sent_count + count))
        sent_count += count
        assert get_alert_ids(kafka, sent_count) == list(range(sent_count))
    wait_until(lambda: kafka.get_committed_offset("incidents") == 5)
    assert (
        worker.get_metric("railstream_input_recreations_total")
        == len(worker.find_log_lines("created again"))
        == 3
    )
    assert worker.get_metric("railstream_expired_messages_total") == 0


def test_the_input_topic_stays_deleted_for_a_while(scenario, kafka):
    kafka.create_topic("incidents.raw")
    kafka.send_messages("incidents.raw", *build_reports(0, 20))
    worker = scenario.spawn_worker(tasks="incidents")
    kafka.read_messages(ALERTS, 20)
    kafka.delete_topic("incidents.raw")
    scenario.assert_blocked(worker, "topic_missing", kafka.get_topic_name("incidents.raw"))
    kafka.create_topic("incidents.raw", partitions=2)
    kafka.send_messages("incidents.raw", *build_reports(20, 70))
    assert get_alert_ids(kafka, 70) == list(range(70))
    scenario.wait_until_ready(worker)


def test_a_static_member_is_fenced(scenario, kafka):
    scenario.set_kafka_properties("consumer/group.instance.id=replica-0")
    scenario.wait_until_ready(first := scenario.spawn_worker(tasks="incidents"))
    scenario.spawn_worker(tasks="incidents")
    assert first.process.wait(60) == 3
    assert "fenced" in first.read_log()[-1]["message"]
    kafka.send_messages("incidents.raw", *build_reports(0, 10))
    assert get_alert_ids(kafka, 10) == list(range(10))


def test_an_upstream_transaction_stays_open(scenario, kafka, wait_until, run_doctor):
    kafka.create_topic("incidents.raw")
    config = {"transactional.id": kafka.prefix, "transaction.timeout.ms": 600_000}
    upstream = kafka.create_producer({**config})
    upstream.init_transactions(60)
    upstream.begin_transaction()
    upstream.produce(kafka.get_topic_name("incidents.raw"), b"never committed")
    upstream.flush(60)
    kafka.send_messages("incidents.raw", *build_reports(0, 500))
    worker = scenario.spawn_worker(tasks="incidents")
    scenario.assert_blocked(worker, "open_transaction", "incidents.raw:0 at offset 0")
    assert worker.get_metric("railstream_lag_messages") == 501
    (line,) = run_doctor()
    assert line.startswith("FAIL") and "A transaction is open" in line

    upstream.abort_transaction(60)
    assert get_alert_ids(kafka, 500) == list(range(500))
    scenario.wait_until_ready(worker)
    wait_until(
        lambda: kafka.get_committed_offset("incidents") == 502
    )  # past the marker, which could otherwise expire
    wait_until(lambda: worker.get_metric("railstream_lag_messages") == 0)


@parametrize_delivery
def test_input_expires_unread(scenario, kafka, wait_until, run_doctor, exactly_once):
    def run_worker(end_offset):
        worker = scenario.spawn_worker(tasks="incidents", exactly_once=exactly_once)
        scenario.wait_until_ready(worker)
        wait_until(
            lambda: kafka.get_committed_offset("incidents") == end_offset and kafka.has_commit("incidents")
        )
        expired_count = worker.get_metric("railstream_expired_messages_total", task="incidents")
        worker.stop()
        assert [line["count"] for line in worker.find_log_lines("expired unread")] == [expired_count] * bool(
            expired_count
        )
        return expired_count

    kafka.create_topic("incidents.raw")
    assert run_worker(0) == 0
    kafka.send_messages("incidents.raw", *build_reports(0, 30))
    kafka.expire_messages("incidents.raw", 25)
    (line,) = run_doctor()
    assert line.startswith("FAIL") and "25 messages expired unread" in line
    assert run_worker(30) == 25
    kafka.send_messages("incidents.raw", *build_reports(30, 40))
    kafka.expire_messages("incidents.raw", 40)  # no later message shows the gap
    assert run_worker(40) == 10

    assert get_alert_ids(kafka) == list(range(25, 30))
    notices = sorted(kafka.read_records("alerts.ungraded"), key=lambda notice: notice["source"]["offset"])
    assert [(each["cause"], each["source"]["offset"]) for each in notices] == [
        ("input_expired", 0),
        ("input_expired", 30),
    ]
    assert "25 messages" in notices[0]["review"][0]


@pytest.mark.parametrize("padding", [0, 30], ids=["client_aborts", "client_reports"])
def test_one_byte_of_a_log_segment_is_corrupt(scenario, kafka, kafka_server, run_doctor, padding):
    scenario.set_kafka_properties("consumer/session.timeout.ms=3000")
    kafka.create_topic("incidents.raw")
    for report in build_reports(0, 3):
        kafka.send_messages("incidents.raw", report)
    kafka.send_messages("incidents.raw", {"id": 3, "text": "旅客列车脱轨，造成30人死亡。" + " " * padding})
    kafka.send_messages("incidents.raw", *build_reports(4, 6))
    (segment,) = (kafka_server.log_directory / kafka.get_topic_name("incidents.raw-0")).glob("*.log")
    with segment.open("r+b") as file:
        file.seek(segment.read_bytes().index("30人".encode()))
        file.write(b"1")
    worker = scenario.spawn_worker(tasks="incidents")
    assert worker.process.wait(60) == 3
    assert ("corrupt at offset 3" if padding else "corrupt log segment") in worker.read_log()[-1]["message"]
    assert sorted(record["id"] for record in kafka.read_records("incidents.graded")) == [0, 1, 2]
    assert kafka.get_committed_offset("incidents") == 3
    (line,) = run_doctor()
    assert line.startswith("FAIL") and "corrupt at offset 3" in line


def test_one_message_takes_longer_than_the_stall_timeout(scenario):
    scenario.settings["stall_timeout_s"] = 3
    scenario.create_inputs()
    scenario.start_workers(2)
    scenario.send_until_percent(50)
    scenario.send_message("commands", is_rejected=True, text="2026年3月5日洛阳龙门开G1次折返运行。")
    assert scenario.verify_outputs() == 0
    (dead_letter,) = scenario.kafka.read_messages("dead-letter")
    assert dict(dead_letter.headers())["railstream.cause"] == b"processing_timeout"


def test_one_key_arrives_on_two_partitions(scenario, kafka, wait_until):
    kafka.create_topic("incidents.raw", partitions=2)
    workers = [
        scenario.spawn_worker(tasks="incidents") for _ in range(2)
    ]  # neither sees a key on both partitions
    wait_until(
        lambda: all(
            worker.find_log_lines("partitions [0]") or worker.find_log_lines("partitions [1]")
            for worker in workers
        )
    )
    for partitioner in ("consistent_random", "murmur2_random"):
        assert not any(worker.find_log_lines("partitioner") for worker in workers)
        sender = kafka.create_producer({"partitioner": partitioner})
        for report in build_reports(0, 60):
            sender.produce(kafka.get_topic_name("incidents.raw"), orjson.dumps(report), f"事故{report['id']}")
        sender.flush(60)
        kafka.read_messages(ALERTS, 60)
    wait_until(lambda: all(worker.get_metric("railstream_split_keys_total") for worker in workers))
    assert all(worker.find_log_lines("both the murmur2 and the CRC32") for worker in workers)
