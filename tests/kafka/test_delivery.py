"""The shared produce path, with a queue that holds two messages."""

import pytest
from confluent_kafka import KafkaError

from streamer.kafka.cluster import ClusterClient
from streamer.kafka.delivery import produce_outputs
from streamer.pipeline.messages import OutputMessage
from streamer.pipeline.settings import Settings

SMALL_QUEUE = {"queue.buffering.max.messages": 2, "queue.buffering.max.kbytes": 1}


@pytest.fixture
def outputs(kafka):
    kafka.create_topic("output", partitions=2)
    return [OutputMessage(kafka.get_topic_name("output"), b"%d" % index, None, ()) for index in range(7)]


def test_a_full_queue_is_flushed_and_each_output_gets_its_result(kafka, outputs, tmp_path):
    config = tmp_path / "kafka.properties"
    config.write_text("\n".join(f"producer/{name}={value}" for name, value in SMALL_QUEUE.items()))
    outputs[3].value = bytes(2000)  # larger than the queue
    cluster = ClusterClient(Settings(brokers=kafka.address, kafka_config=config))
    results = cluster.send_outputs(outputs, [1] * len(outputs))
    assert results.pop(3).code() == KafkaError.MSG_SIZE_TOO_LARGE
    assert [(each.partition(), each.offset()) for each in results] == [(1, offset) for offset in range(6)]
    assert [message.value() for message in kafka.read_messages("output")] == [
        b"0",
        b"1",
        b"2",
        b"4",
        b"5",
        b"6",
    ]


def test_a_flush_that_stops_waiting_leaves_the_remaining_outputs_unconfirmed(kafka, outputs):
    producer = kafka.create_producer(SMALL_QUEUE)
    report = produce_outputs(producer, outputs, lambda _: False)
    assert producer.flush(60) == 0  # late results do not change the report
    assert report == ({}, set(range(7)))
    assert len(kafka.read_messages("output")) == 2
