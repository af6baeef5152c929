"""The two cases in which a consumer must go back to the committed offsets though it keeps its partitions."""

from itertools import count
from threading import Event
from unittest.mock import DEFAULT, Mock

import pytest
from confluent_kafka import KafkaError, KafkaException

from streamer.errors import Fault
from streamer.kafka import clients, producer, transaction_calls
from streamer.kafka import consumer as consumer_module


def test_messages_read_in_the_same_call_as_a_revocation_are_read_again(
    kafka, start_worker, create_word_task, monkeypatch, wait_until
):
    consumers = []

    def create_consumer(settings, group):
        client = clients.create_consumer(settings, group)
        consumers.append(spy := Mock(wraps=client))

        def consume_across_a_rebalance(max_count, timeout_s):
            # librdkafka does this when a rebalance arrives in mid-call. Here the call waits for one.
            if messages := client.consume(max_count, timeout_s):
                spy.consume.side_effect = None
                other_consumer = clients.create_consumer(settings, group)
                other_consumer.subscribe([kafka.get_topic_name("commands.raw")])
                wait_until(lambda: messages.extend(client.consume(max_count, 0)) or not client.assignment())
                other_consumer.close()
            return messages

        if len(consumers) == 1:
            spy.consume.side_effect = consume_across_a_rebalance
        return spy

    monkeypatch.setattr(consumer_module, "create_consumer", create_consumer)
    kafka.create_topic("commands.raw")
    kafka.send_messages("commands.raw", *({"id": number, "text": "word"} for number in range(50)))
    start_worker(create_word_task("commands"))
    wait_until(lambda: kafka.get_committed_offset("commands") == 50)
    assert [record["id"] for record in kafka.read_records("commands.parsed")] == list(range(50))
    assert [each.close.call_count for each in consumers] == [1, 0]


@pytest.fixture
def fail_commits(monkeypatch):
    """Makes a real producer report that its next commits failed, whether or not they succeeded."""

    def install(*is_committed):
        remaining = list(is_committed)

        def create_producer(*arguments):
            client = clients.create_producer(*arguments)

            def commit(timeout_s):
                if not remaining or remaining[0]:
                    client.commit_transaction(timeout_s)
                if remaining:
                    remaining.pop(0)
                    raise KafkaException(KafkaError(KafkaError._FENCED, "fenced"))

            return Mock(wraps=client, commit_transaction=commit)

        monkeypatch.setattr(producer, "create_producer", create_producer)

    return install


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_commit_of_unknown_outcome_neither_loses_nor_repeats(
    kafka, start_worker, create_word_task, fail_commits, wait_until, caplog, is_committed
):
    fail_commits(is_committed)
    kafka.create_topic("commands.raw")
    kafka.send_messages("commands.raw", *({"id": number, "text": "word"} for number in range(30)))
    start_worker(create_word_task("commands"), exactly_once=True, batch_size=10)
    wait_until(lambda: kafka.get_committed_offset("commands") == 30)
    assert [record["id"] for record in kafka.read_records("commands.parsed", 30)] == list(range(30))
    assert "A transaction failed" in caplog.text


def test_a_call_to_send_offsets_that_never_returns_fails_only_its_transaction(
    kafka, start_worker, create_word_task, wait_until, monkeypatch, request, caplog
):
    release_event, call_numbers = Event(), count()
    request.addfinalizer(release_event.set)

    def create_producer(*arguments):
        spy = Mock(wraps=clients.create_producer(*arguments))
        spy.send_offsets_to_transaction.side_effect = send_offsets
        return spy

    def send_offsets(*_):
        if next(call_numbers) == 0:
            release_event.wait()
        return DEFAULT

    monkeypatch.setattr(producer, "create_producer", create_producer)
    monkeypatch.setattr(transaction_calls, "TIMEOUT_MARGIN_SECONDS", 1)
    kafka.create_topic("commands.raw")
    kafka.send_messages("commands.raw", *({"id": number, "text": "word"} for number in range(30)))
    start_worker(create_word_task("commands"), exactly_once=True)
    wait_until(lambda: kafka.get_committed_offset("commands") == 30)
    assert [record["id"] for record in kafka.read_records("commands.parsed", 30)] == list(range(30))
    assert "no connection to the group coordinator" in caplog.text


def test_input_is_read_again_if_the_group_lacks_a_confirmed_commit_after_an_outage(
    kafka, start_worker, create_word_task, wait_until, monkeypatch
):
    call_numbers = count()

    def create_producer(settings, transactional_id, on_error):
        def confirm_without_markers(_):
            if next(call_numbers):
                return DEFAULT
            on_error(KafkaError(KafkaError._ALL_BROKERS_DOWN))
            return None

        spy = Mock(wraps=clients.create_producer(settings, transactional_id, on_error))
        spy.commit_transaction.side_effect = confirm_without_markers
        return spy

    monkeypatch.setattr(producer, "create_producer", create_producer)
    kafka.create_topic("commands.raw")
    kafka.send_messages("commands.raw", {"id": 0, "text": "word"})
    start_worker(create_word_task("commands"), exactly_once=True)
    wait_until(lambda: kafka.get_committed_offset("commands") == 1)
    assert [record["id"] for record in kafka.read_records("commands.parsed", 1)] == [0]


def test_transactions_that_keep_failing_stop_the_worker(kafka, start_worker, create_word_task, fail_commits):
    fail_commits(*[False] * 100)
    kafka.create_topic("commands.raw")
    kafka.send_messages("commands.raw", b"word")
    with pytest.raises(Fault, match="transactions failed in a row"):
        start_worker(create_word_task("commands"), exactly_once=True).future.result(90)
    assert (kafka.get_committed_offset("commands"), kafka.read_messages("commands.parsed")) == (0, [])
