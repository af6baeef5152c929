"""The worker's outputs for each kind of input, on Apache Kafka."""

import os

import orjson
import pytest
from confluent_kafka import Consumer, TopicPartition

from streamer.errors import Fault, SetupError
from streamer.kafka.checkpoint import Checkpoint, encode_metadata
from streamer.kafka.topic_state import TopicIdentity
from streamer.pipeline.settings import Settings
from streamer.pipeline.topics import Topics
from streamer.worker import monitor

TRACE = ("traceparent", b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
parametrize_delivery = pytest.mark.parametrize("exactly_once", [False, True])


def list_ids(records):
    return [record["id"] for record in records]


def test_records_alerts_and_reviews_keep_key_and_trace(kafka, start_worker, create_word_task):
    kafka.create_topic("incidents.raw")
    values = [
        {"id": "a", "text": "general_a uncertain", "meta": {"desk": 3}},
        b"plain",
        {"id": "c", "text": "uncertain"},
    ]
    kafka.send_messages(
        "incidents.raw", *values, key=b"k", headers=[TRACE, ("token", b"x")], timestamp=1772726400000
    )
    worker = start_worker(create_word_task())
    graded = kafka.read_messages("incidents.graded", 3)
    worker.stop()

    assert [(message.key(), message.headers()) for message in graded] == [
        (b"k", [TRACE, ("railstream.group", f"{kafka.prefix}.incidents".encode())])
    ] * 3
    assert orjson.loads(graded[0].value()) == {
        "id": "a",
        "schema": "words.v1",
        "status": "review",
        "words": ["GENERAL_A", "UNCERTAIN"],
        "grade": "general_a",
        "day": "2026-03-06",
        "review": ["low_confidence: the text has the keyword"],
        "confidence": 0.5,
        "model": "words-1",
        "reported_at": "2026-03-06T00:00:00.000+08:00",
        "source": {"topic": kafka.get_topic_name("incidents.raw"), "partition": 0, "offset": 0},
        "meta": {"desk": 3},
    }
    assert orjson.loads(graded[1].value())["id"] == kafka.get_topic_name("incidents.raw:0:1")
    assert list_ids(kafka.read_records("alerts.general-a")) == ["a"]
    assert list_ids(kafka.read_records("review")) == ["a", "c"]
    assert list_ids(kafka.read_records("alerts.ungraded")) == ["c"]
    assert kafka.get_committed_offset("incidents") == 3


@parametrize_delivery
def test_invalid_messages_are_dead_lettered_intact_and_tombstones_committed(
    kafka, start_worker, create_word_task, wait_until, exactly_once
):
    kafka.create_topic("incidents.raw", config={"max.message.bytes": "12000000"})
    invalid_values = [b'{"text": "cut', b"\xff\xfe", b'{"id": 1}', b"poison", b"x" * 9_000_000]
    headers = [("origin", b"desk"), ("empty", None)]
    values = [None, *invalid_values, b"major", None, None]
    kafka.send_messages("incidents.raw", *values, key=b"k", headers=headers, timestamp=1772726400000)
    worker = start_worker(create_word_task(), exactly_once=exactly_once)
    assert len(kafka.read_messages("alerts.major", 1)) == 1
    kafka.send_messages("incidents.raw", None, key=b"k")  # a batch of tombstones alone
    wait_until(lambda: kafka.get_committed_offset("incidents") == len(values) + 1)
    worker.stop()

    dead_letters = kafka.read_messages("dead-letter")
    causes = ["broken_json", "not_utf8", "missing_text", "processing_failed", "message_too_large"]
    assert [dead_letter.value() for dead_letter in dead_letters] == invalid_values
    assert [
        dict(dead_letter.headers())["railstream.cause"].decode() for dead_letter in dead_letters
    ] == causes
    for dead_letter in dead_letters:
        assert (dead_letter.key(), dead_letter.headers()[:2], dead_letter.timestamp()[1]) == (
            b"k",
            headers,
            1772726400000,
        )
    assert [notice["cause"] for notice in kafka.read_records("alerts.ungraded")] == causes


def test_aborted_input_stays_unread(kafka, start_worker, create_word_task):
    kafka.create_topic("commands.raw")
    producer = kafka.create_producer({"transactional.id": kafka.prefix})
    producer.init_transactions(60)
    for text, end_transaction in (
        ("aborted", producer.abort_transaction),
        ("kept", producer.commit_transaction),
    ):
        producer.begin_transaction()
        producer.produce(kafka.get_topic_name("commands.raw"), text)
        producer.flush()
        end_transaction(60)
    start_worker(create_word_task("commands"))
    assert [record["words"] for record in kafka.read_records("commands.parsed", 1)] == [["KEPT"]]


@parametrize_delivery
def test_an_oversized_record_alone_is_dead_lettered_and_order_holds(
    kafka, start_worker, create_word_task, exactly_once
):
    kafka.create_topic("incidents.raw")
    kafka.create_topic("incidents.graded", config={"max.message.bytes": "5000"})
    texts = ["one", "two", "oversized major", "four"]
    kafka.send_messages("incidents.raw", *({"id": text, "text": text} for text in texts), key=b"k")
    worker = start_worker(create_word_task(), exactly_once=exactly_once)
    (dead_letter,) = kafka.read_messages("dead-letter", 1)
    worker.stop()

    assert dict(dead_letter.headers())["railstream.cause"] == b"output_too_large"
    graded = list_ids(kafka.read_records("incidents.graded"))
    assert (graded if exactly_once else graded[-4:]) == texts  # the third in a reduced form
    assert (
        list_ids(kafka.read_records("alerts.major"))
        == list_ids(kafka.read_records("alerts.ungraded"))
        == ["oversized major"]
    )
    assert kafka.get_committed_offset("incidents") == 4


@pytest.mark.parametrize(
    ("config", "text", "exactly_once", "expected_message"),
    [
        ({"max.message.bytes": "100"}, "short", False, "an ordinary record"),
        ({"max.message.bytes": "5000"}, "oversized", False, "in a row"),
        ({"cleanup.policy": "compact"}, "keyless", False, "in a row"),
        ({"cleanup.policy": "compact"}, "keyless", True, "in a row"),
    ],
)
def test_a_topic_that_rejects_everything_stops_the_worker_with_no_dead_letters(
    kafka, start_worker, create_word_task, config, text, exactly_once, expected_message
):
    kafka.create_topic("commands.raw")
    kafka.create_topic("commands.parsed", config=config)
    kafka.send_messages("commands.raw", *[text] * 30)
    worker = start_worker(create_word_task("commands"), exactly_once=exactly_once, batch_wait_ms=500)
    with pytest.raises(Fault, match=rf"commands\.parsed rejected .*{expected_message}"):
        worker.future.result(90)
    assert (kafka.get_committed_offset("commands"), kafka.read_messages("dead-letter")) == (0, [])


def test_scattered_rejections_are_no_fault_however_many(kafka, start_worker, create_word_task, wait_until):
    kafka.create_topic("commands.raw")
    kafka.create_topic("commands.parsed", config={"max.message.bytes": "5000"})
    kafka.send_messages("commands.raw", *["oversized", "fine"] * 22)
    start_worker(create_word_task("commands"))
    wait_until(lambda: kafka.get_committed_offset("commands") == 44)
    assert (
        len(kafka.read_messages("dead-letter"))
        == len(set(list_ids(kafka.read_records("commands.parsed"))))
        == 22
    )


@parametrize_delivery
def test_a_dead_letter_that_the_topic_rejects_is_restamped_or_reduced(
    kafka, start_worker, create_word_task, exactly_once
):
    kafka.create_topic("commands.raw")
    limits = {"max.message.bytes": "5000", "message.timestamp.before.max.ms": "60000"}
    kafka.create_topic("dead-letter", config=limits)
    kafka.send_messages("commands.raw", b"{old", b"{" + os.urandom(20_000), b"fine", timestamp=10**12)
    worker = start_worker(create_word_task("commands"), exactly_once=exactly_once)
    kafka.read_messages("commands.parsed", 1)
    worker.stop()

    restamped, reduced = kafka.read_messages("dead-letter")
    assert restamped.value() == b"{old"
    assert dict(restamped.headers())["railstream.timestamp"] == b"1000000000000"
    assert dict(reduced.headers())["railstream.original-omitted"] == b"true"
    assert dict(reduced.headers())["railstream.offset"] == b"1"
    assert kafka.get_committed_offset("commands") == 3


@parametrize_delivery
@pytest.mark.parametrize(("task", "topic"), [("incidents", "alerts.major"), ("commands", "commands.parsed")])
def test_a_deleted_output_topic_is_written_once_it_exists_again(
    kafka, start_worker, create_word_task, tmp_path, wait_until, monkeypatch, exactly_once, task, topic
):
    monkeypatch.setattr(monitor, "INTERVAL_SECONDS", 0.2)
    monkeypatch.setattr(monitor, "GRACE_SECONDS", 0.5)
    (config := tmp_path / "kafka.properties").write_text("producer/topic.metadata.propagation.max.ms=500")
    for name in Topics().list_task_topics([task]):
        kafka.create_topic(name.removeprefix("rail."))
    kafka.send_messages(f"{task}.raw", {"id": 0, "text": "major"})
    worker = start_worker(
        create_word_task(task), kafka_config=config, exactly_once=exactly_once, create_topics=False
    )
    wait_until(lambda: kafka.get_committed_offset(task) == 1)
    kafka.delete_topic(topic)
    kafka.send_messages(f"{task}.raw", {"id": 1, "text": "major"})
    wait_until(lambda: worker.get_metric("delivery_blocked", task=task, cause="output_blocked"))
    assert kafka.get_committed_offset(task) == 1
    kafka.create_topic(topic)
    wait_until(lambda: kafka.get_committed_offset(task) == 2)
    assert list_ids(kafka.read_records(topic)) == [1]


def test_a_message_that_blocks_the_model_is_dead_lettered_alone(
    kafka, start_worker, create_word_task, block_predictor
):
    kafka.create_topic("commands.raw")
    kafka.send_messages("commands.raw", *({"id": text, "text": text} for text in ("before", "slow", "after")))
    block_predictor(task := create_word_task("commands"))
    worker = start_worker(task, stall_timeout_s=1)
    assert list_ids(kafka.read_records("commands.parsed", 2)) == ["before", "after"]
    (dead_letter,) = kafka.read_messages("dead-letter", 1)
    assert dict(dead_letter.headers())["railstream.cause"] == b"processing_timeout"
    assert worker.health.get_liveness_error() is None


def test_a_model_that_hangs_on_every_text_is_a_fault(
    kafka, start_worker, create_word_task, block_predictor, wait_until
):
    kafka.create_topic("commands.raw")
    worker = start_worker(task := create_word_task("commands"), stall_timeout_s=1)
    wait_until(lambda: worker.health.get_readiness_error() is None)
    release_event = block_predictor(task)
    task.before_predict = lambda _: release_event.wait(90)
    kafka.send_messages("commands.raw", b"word")
    with pytest.raises(Fault, match="known-good text"):
        worker.future.result(90)
    assert (kafka.get_committed_offset("commands"), kafka.read_messages("dead-letter")) == (0, [])


def test_latest_applies_to_a_new_group_and_never_to_expired_offsets(
    kafka, start_worker, create_word_task, tmp_path, wait_until
):
    (config := tmp_path / "kafka.properties").write_text("consumer/auto.offset.reset=latest")
    kafka.create_topic("commands.raw")
    kafka.send_messages("commands.raw", {"id": 0, "text": "old"})
    worker = start_worker(create_word_task("commands"), kafka_config=config)
    wait_until(lambda: kafka.get_committed_offset("commands") == 1)
    worker.stop()
    kafka.send_messages("commands.raw", {"id": 1, "text": "expired"}, {"id": 2, "text": "retained"})
    kafka.expire_messages("commands.raw", 2)
    start_worker(create_word_task("commands"), kafka_config=config)
    assert list_ids(kafka.read_records("commands.parsed", 1)) == [2]


def test_an_offset_committed_for_a_deleted_topic_is_ignored(
    kafka, start_worker, create_word_task, wait_until
):
    kafka.create_topic("commands.raw")
    kafka.send_messages("commands.raw", *({"id": number, "text": "word"} for number in range(5)))
    identity = TopicIdentity(kafka.admin.list_topics(timeout=30).cluster_id, "an-earlier-topic-id")
    stale = TopicPartition(
        kafka.get_topic_name("commands.raw"), 0, 3, encode_metadata(Checkpoint(3), identity, "")
    )
    with Consumer(
        {"bootstrap.servers": kafka.address, "group.id": kafka.get_topic_name("commands")}
    ) as consumer:
        consumer.commit(offsets=[stale], asynchronous=False)
    start_worker(create_word_task("commands"))
    wait_until(lambda: kafka.get_committed_offset("commands") == 5)
    assert list_ids(kafka.read_records("commands.parsed")) == list(range(5))


@pytest.mark.parametrize("topic_exists", [True, False])
def test_optional_topics_are_used_only_if_they_exist(
    kafka, start_worker, create_word_task, wait_until, caplog, topic_exists
):
    optional_topics = Topics().list_optional_topics(["reports"])
    for name in Topics().list_task_topics(["incidents", "reports"]):
        if topic_exists or name not in optional_topics:
            kafka.create_topic(name.removeprefix("rail."))
    kafka.send_messages("incidents.raw", {"id": 0, "text": "major worse uncertain"})
    worker = start_worker(create_word_task(), create_word_task("reports"), create_topics=False)
    wait_until(lambda: kafka.get_committed_offset("incidents") == 1)
    wait_until(lambda: worker.health.get_readiness_error() is None)
    assert list_ids(kafka.read_records("alerts.possible" if topic_exists else "alerts.major")) == [0]
    assert ("The task reports does not run" in caplog.text) != topic_exists


def test_a_summarizer_that_the_user_asked_for_is_not_optional(tmp_path):
    (tmp_path / "reports").mkdir()
    assert Settings(tasks="reports,literature").list_optional_topics() == ["rail.alerts.possible"]
    assert Settings(models=tmp_path).list_optional_topics() == [
        "rail.literature.raw",
        "rail.literature.summarized",
        "rail.alerts.possible",
    ]


def test_missing_topics_are_named_when_they_may_not_be_created(kafka, start_worker, create_word_task):
    with pytest.raises(SetupError, match=r"commands\.parsed"):
        start_worker(create_word_task("commands"), create_topics=False).future.result(90)
