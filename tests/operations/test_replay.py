from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import orjson
import pytest
from confluent_kafka import KafkaError, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from streamer.errors import InvalidInputError
from streamer.kafka.cluster import ClusterClient
from streamer.operations.replay.receipts import ReceiptStore
from streamer.pipeline.messages import InputMessage
from streamer.pipeline.processor import Pipeline, reject_message
from streamer.pipeline.router import OutputRouter
from streamer.pipeline.settings import Settings
from streamer.pipeline.topics import Topics
from streamer.worker.service import Worker

MARCH_TIMESTAMP_MS = 1_772_323_200_000


@pytest.fixture
def run_replay(invoke_subcommand):
    """Runs `replay`, and returns the status and the original's offset from each output line."""

    def run(*arguments, status=0):
        result = invoke_subcommand("replay", *arguments)
        assert result.exit_code == status, result.output
        rows = [line.split("\t") for line in result.stdout.splitlines()]
        return [(row[0], int(row[1].rpartition(":")[2])) for row in rows]

    return run


@pytest.fixture
def write_dead_letter(kafka):
    """Writes the dead letter that the worker would write for a message on an input topic."""
    kafka.create_topic("dead-letter")

    def write(
        task,
        offset,
        value,
        key=None,
        cause="processing_failed",
        timestamp=MARCH_TIMESTAMP_MS,
        reduction_level=0,
        topic=None,
    ):
        source = {"topic": topic or kafka.get_topic_name(f"{task}.raw"), "partition": 0, "offset": offset}
        result = reject_message(
            InputMessage(value, source, key, (), timestamp), InvalidInputError(cause, "why"), task
        )
        router = OutputRouter(task, Topics(kafka.prefix))
        complete = router.route(result)[0]
        dead_letter = [complete, *router.reduce_dead_letter(result, complete)][reduction_level]
        kafka.send_messages(
            "dead-letter", dead_letter.value, key=dead_letter.key, headers=list(dead_letter.headers)
        )

    return write


@contextmanager
def run_worker(kafka, task):
    settings = Settings(brokers=kafka.address, topic_prefix=kafka.prefix, group=kafka.prefix)
    stopping = Event()
    with ThreadPoolExecutor(1) as executor:
        worker_future = executor.submit(Worker(settings, [Pipeline(task, settings)], stopping).run)
        try:
            yield
        finally:
            stopping.set()
        worker_future.result()


def read_values(kafka, name):
    return [message.value() for message in kafka.read_messages(name)]


def get_message_parts(message):
    return message.value(), message.key(), message.headers(), message.timestamp(), message.partition()


def test_reports_with_an_id_and_no_key_keep_their_latest_state(kafka, run_replay, write_dead_letter):
    kafka.create_topic("incidents.raw", partitions=2)
    old_reports = [{"事故编号": "A", "text": "x"}, {"id": "B", "text": "x"}, {"序号": 1, "text": "x"}]
    for offset, report in enumerate(old_reports):
        kafka.send_messages("incidents.raw", report, partition=0, timestamp=MARCH_TIMESTAMP_MS)
        write_dead_letter("incidents", offset, orjson.dumps(report))
    new_reports = [{"id": "A", "text": "y"}, {"序号": 1, "text": "y"}]
    kafka.send_messages("incidents.raw", *new_reports, partition=1, timestamp=MARCH_TIMESTAMP_MS + 1)
    kafka.create_topic("incidents.graded")
    for depth in (253, 1000, 100_000):  # a record with an invalid `source` uses its Kafka timestamp
        nested = "[" * depth + "]" * depth
        record = f'{{"source": {{"topic": {nested}, "partition": 0, "offset": 0}}}}'
        kafka.send_messages("incidents.graded", record.encode(), key=b"B", timestamp=MARCH_TIMESTAMP_MS - 1)
    assert run_replay() == [("superseded", 0), ("replayed", 1), ("replayed", 2)]


def test_a_dead_letter_is_skipped_if_a_newer_one_with_its_key_is_on_another_partition(
    kafka, run_replay, create_word_task
):
    kafka.create_topic("incidents.raw", partitions=2)
    kafka.send_messages(
        "incidents.raw", {"id": "A", "text": "reject"}, partition=1, timestamp=MARCH_TIMESTAMP_MS
    )
    kafka.send_messages(
        "incidents.raw", b"x", {"id": "A", "text": "reject"}, partition=0, timestamp=MARCH_TIMESTAMP_MS + 1
    )
    with run_worker(kafka, create_word_task()):
        kafka.read_messages("dead-letter", 2)
    assert sorted(run_replay()) == [("replayed", 1), ("superseded", 0)]


def delete_records_before(kafka, name, offset):
    for deletion in kafka.admin.delete_records(
        [TopicPartition(kafka.get_topic_name(name), 0, offset)]
    ).values():
        deletion.result()


def test_a_dead_letter_is_replayed_intact_once_and_a_second_failure_does_not_loop(
    kafka, run_replay, create_word_task
):
    kafka.create_topic("commands.raw", partitions=3)
    headers = [("traceparent", b"00-1"), ("twice", b"\xff"), ("twice", None)]
    kafka.send_messages(
        "commands.raw",
        b"fixed",
        b"\xff\xfe",
        key=b"\0k",
        headers=headers,
        timestamp=MARCH_TIMESTAMP_MS,
        partition=2,
    )
    task = create_word_task("commands")
    task.before_predict = lambda words: 1 / ("fixed" not in words)
    with run_worker(kafka, task):
        kafka.read_messages("dead-letter", 2)
        assert run_replay("--dry-run") == [("would-replay", 0), ("would-replay", 1)]
        assert len(kafka.read_messages("commands.raw")) == 2
        assert kafka.get_topic_name("dead-letter.replayed") not in kafka.admin.list_topics(timeout=30).topics

        task.before_predict = lambda words: None
        assert run_replay() == [("replayed", 0), ("replayed", 1)]
        (record,) = kafka.read_records("commands.parsed", 1)
        assert (record["words"], record["day"]) == (["FIXED"], "2026-03-01")
        kafka.read_messages("dead-letter", 3)
    messages = list(map(get_message_parts, kafka.read_messages("commands.raw")))
    assert messages[2:] == messages[:2]

    assert run_replay() == [("failed-again", 3)]
    assert len(kafka.read_messages("commands.raw")) == 4
    assert run_replay("--include", "failed-again") == [("replayed", 3)]
    assert run_replay("--include", "already-replayed") == [("replayed", 0), ("replayed", 3)]


def test_filtered_dead_letters_remain_replayable_and_a_duplicate_is_sent_once(
    kafka, run_replay, write_dead_letter
):
    kafka.create_topic("commands.raw")
    kafka.create_topic("incidents.raw")
    for offset, cause in [(10, "one"), (11, "two"), (11, "two"), (12, "one")]:
        write_dead_letter("commands", offset, b"%d" % offset, cause=cause, timestamp=None)
    write_dead_letter("incidents", 13, b"13", cause="two")
    assert run_replay("--tasks", "commands", "--cause", "two") == [("replayed", 11)]
    assert run_replay("--only", f"{kafka.get_topic_name('commands.raw')}:0:12") == [("replayed", 12)]
    assert run_replay() == [("replayed", 10), ("replayed", 13)]
    sent = [(message.value(), message.timestamp()[1]) for message in kafka.read_messages("commands.raw")]
    assert sent == [(b"11", -1), (b"12", -1), (b"10", -1)]  # a missing timestamp stays missing


def test_a_pointer_is_resolved_while_its_original_is_retained(kafka, run_replay, write_dead_letter):
    kafka.create_topic("commands.raw")
    kafka.send_messages(
        "commands.raw", b"a", b"b", b"c", key=b"k", headers=[("h", b"1")], timestamp=MARCH_TIMESTAMP_MS
    )
    delete_records_before(kafka, "commands.raw", 1)
    for offset, timestamp in enumerate(
        [MARCH_TIMESTAMP_MS, MARCH_TIMESTAMP_MS, MARCH_TIMESTAMP_MS - 1]
    ):  # the last is from a deleted topic
        write_dead_letter("commands", offset, b"omitted", timestamp=timestamp, reduction_level=2)
    assert run_replay(status=1) == [("original-gone", 0), ("original-gone", 2), ("replayed", 1)]
    original, copy = (
        ClusterClient(Settings(brokers=kafka.address)).fetch_message(
            kafka.get_topic_name("commands.raw"), 0, each
        )
        for each in (1, 3)
    )
    assert get_message_parts(copy) == get_message_parts(original)


def test_an_old_report_does_not_overwrite_a_newer_one(kafka, run_replay, write_dead_letter):
    kafka.create_topic("incidents.raw")
    kafka.create_topic("incidents.graded")
    keys = [b"expired", b"expired", b"pending", b"pending", b"earlier", b"earlier", b"dead", b"dead"]
    for offset, key in enumerate(keys):
        kafka.send_messages("incidents.raw", b"%d" % offset, key=key, timestamp=MARCH_TIMESTAMP_MS)
    for offset in (1, 4):
        source = {"topic": kafka.get_topic_name("incidents.raw"), "partition": 0, "offset": offset}
        kafka.send_messages("incidents.graded", {"source": source}, key=keys[offset])
    delete_records_before(kafka, "incidents.raw", 2)
    for offset in (7, 6, 5, 2, 0):
        write_dead_letter("incidents", offset, b"%d" % offset, keys[offset], cause=f"c{offset}")

    assert run_replay("--cause", "c6") == [("replayed", 6)]
    # The copy of 6 is now last on the topic, but it is still older than 7.
    assert run_replay() == [("superseded", 0), ("superseded", 2), ("replayed", 5), ("replayed", 7)]
    assert run_replay("--include", "superseded", "--cause", "c2") == [("replayed", 2)]


def test_a_report_that_arrives_during_the_replay_is_resent_last(
    kafka, run_replay, write_dead_letter, monkeypatch
):
    kafka.create_topic("incidents.raw")
    kafka.send_messages("incidents.raw", b"old", key=b"k", timestamp=MARCH_TIMESTAMP_MS)
    write_dead_letter("incidents", 0, b"old", b"k")
    # Its transaction is still open when the replay looks, and ends only after the copy is written.
    sender = kafka.create_producer({"transactional.id": kafka.prefix})
    sender.init_transactions(60)
    sender.begin_transaction()
    sender.produce(kafka.get_topic_name("incidents.raw"), b"new", b"k")
    sender.flush(60)
    write, pending_commits = ReceiptStore.write_receipts, [sender.commit_transaction]

    def write_and_commit(self, copies):
        write(self, copies)
        while pending_commits:
            pending_commits.pop()(60)

    monkeypatch.setattr(ReceiptStore, "write_receipts", write_and_commit)
    assert run_replay() == [("replayed", 0), ("replayed", 1)]
    messages = ClusterClient(Settings(brokers=kafka.address)).scan_topic(
        kafka.get_topic_name("incidents.raw")
    )
    assert [message.value() for message in messages] == [b"old", b"new", b"old", b"new"]


def test_an_unsendable_dead_letter_blocks_no_other_and_is_retained(
    kafka, run_replay, write_dead_letter, wait_until
):
    kafka.create_topic("commands.raw", config={"message.timestamp.before.max.ms": "86400000"})
    kafka.create_topic("payroll")
    kafka.send_messages("dead-letter", b"not a letter")
    write_dead_letter("commands", 10, b"too old")
    write_dead_letter("commands", 11, b"fine", timestamp=None)
    write_dead_letter("commands", 12, b"other topic", topic=kafka.get_topic_name("payroll"))
    assert run_replay(status=1) == [
        ("unreadable", 0),
        ("other-topic", 12),
        ("rejected", 10),
        ("replayed", 11),
    ]
    assert read_values(kafka, "payroll") == []

    unset = ConfigEntry("message.timestamp.before.max.ms", "", incremental_operation=AlterConfigOpType.DELETE)
    resource = ConfigResource("topic", kafka.get_topic_name("commands.raw"), incremental_configs=[unset])
    kafka.admin.incremental_alter_configs([resource])[resource].result()
    wait_until(lambda: ("replayed", 10) in run_replay(status=1))
    assert read_values(kafka, "commands.raw") == [b"fine", b"too old"]


def test_a_log_append_time_topic_skips_the_dead_letter(kafka, run_replay, write_dead_letter):
    kafka.create_topic("commands.raw", config={"message.timestamp.type": "LogAppendTime"})
    write_dead_letter("commands", 10, "3月5日G1次停运".encode())
    assert run_replay() == [("redated", 10)]
    assert run_replay("--include", "redated") == [("replayed", 10)]


def test_no_receipt_is_written_for_an_unconfirmed_copy(kafka, run_replay, write_dead_letter, monkeypatch):
    kafka.create_topic("commands.raw")
    write_dead_letter("commands", 10, b"a")
    with monkeypatch.context() as outage:
        outage.setattr(ClusterClient, "send_outputs", lambda *_: [KafkaError(KafkaError._MSG_TIMED_OUT)])
        assert run_replay(status=3) == []
    assert run_replay() == [("replayed", 10)]


def test_nothing_is_sent_unless_receipts_can_be_written_and_read(kafka, invoke_subcommand, write_dead_letter):
    kafka.create_topic("commands.raw")
    write_dead_letter("commands", 10, b"a")
    result = invoke_subcommand("replay", "--no-create-topics")
    assert (result.exit_code, "retention.ms=-1" in result.stderr) == (2, True)
    kafka.create_topic("dead-letter.replayed")
    kafka.send_messages("dead-letter.replayed", {"schema": "replay-receipt.v2"})
    result = invoke_subcommand("replay")
    assert (result.exit_code, "Upgrade" in result.stderr) == (2, True)
    assert read_values(kafka, "commands.raw") == []
