"""A Kafka client and a command-line runner, both scoped to one test's topics."""

import uuid
from contextlib import closing, suppress

import orjson
import pytest
from click.testing import CliRunner
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import ConfigResource, NewTopic

from streamer.cli import main
from tests.polling import wait_for_condition


def wait_for_commits(consumer, partitions):
    def get_commits():
        with suppress(KafkaException):  # a new cluster's coordinator is still loading
            return consumer.committed(partitions, timeout=30)

    return wait_for_condition(get_commits)


class KafkaTestClient:
    """Topic names are passed without `prefix`, which is unique to each test."""

    def __init__(self, server):
        self.address, self.admin = server.address, server.admin
        self.prefix = f"t{uuid.uuid4().hex[:8]}"
        self._producers = []
        self._producer = self.create_producer({"message.max.bytes": 20_000_000})

    def create_producer(self, config=None):
        """It is closed after the test. An open producer logs connection errors once the broker stops."""
        self._producers.append(Producer({"bootstrap.servers": self.address, **(config or {})}))
        return self._producers[-1]

    def close(self):
        for producer in self._producers:
            producer.purge()  # `close` would wait for undeliverable messages
            producer.close()

    def get_topic_name(self, name):
        return f"{self.prefix}.{name}"

    def delete_topic(self, name):
        self.admin.delete_topics([self.get_topic_name(name)])[self.get_topic_name(name)].result()

    def expire_messages(self, name, before_offset):
        """Moves the start of partition 0, as retention does."""
        for deletion in self.admin.delete_records(
            [TopicPartition(self.get_topic_name(name), 0, before_offset)]
        ).values():
            deletion.result()

    def get_topic_config(self, name):
        resource = ConfigResource("topic", self.get_topic_name(name))
        return {
            key: entry.value
            for key, entry in self.admin.describe_configs([resource])[resource].result().items()
        }

    def create_topic(self, name, partitions=1, config=None, broker_id=None, replica_count=1):
        placement = (
            {"replica_assignment": [[broker_id]] * partitions}
            if broker_id
            else {"replication_factor": replica_count}
        )
        topic = NewTopic(self.get_topic_name(name), partitions, config=config or {}, **placement)
        self.admin.create_topics([topic])[topic.topic].result()
        wait_for_condition(lambda: self._list_partitions(name))

    def send_messages(self, name, *values, **options):
        errors = []
        for value in values:
            value = orjson.dumps(value) if isinstance(value, dict) else value
            self._producer.produce(
                self.get_topic_name(name), value, callback=lambda error, _: errors.append(error), **options
            )
        assert self._producer.flush(60) == 0 and not any(errors), errors

    def read_messages(self, name, min_count=0):
        """Every committed message on the topic, once it has `min_count`."""
        partitions = wait_for_condition(lambda: self._list_partitions(name))
        messages, eof_offsets = [], {}
        with self._create_consumer("reader") as consumer:

            def get_end_offsets():
                with suppress(KafkaException):  # a new topic has no leader for a moment
                    return [consumer.get_watermark_offsets(each, timeout=30)[1] for each in partitions]

            def has_all_messages():
                for message in consumer.consume(100_000, 0):
                    if message.error() is None:
                        messages.append(message)
                    elif message.error().code() == KafkaError._PARTITION_EOF:
                        eof_offsets[message.partition()] = message.offset()
                is_at_end = all(
                    eof_offsets.get(each.partition, 0) >= end
                    for each, end in zip(partitions, ends, strict=True)
                )
                return is_at_end and len(messages) >= min_count

            ends = wait_for_condition(get_end_offsets)
            consumer.assign(partitions)
            wait_for_condition(has_all_messages)
        return messages

    def read_records(self, name, min_count=0):
        return [orjson.loads(message.value()) for message in self.read_messages(name, min_count)]

    def get_committed_offset(self, task):
        """The sum of the worker's committed offsets on the task's input."""
        return sum(max(each.offset, 0) for each in self._get_commits(task))

    def has_commit(self, task):
        return any(each.offset >= 0 for each in self._get_commits(task))

    def _get_commits(self, task):
        with self._create_consumer(f"{self.prefix}.{task}") as consumer:
            return wait_for_commits(consumer, self._list_partitions(f"{task}.raw"))

    def _create_consumer(self, group):
        config = {"group.id": group, "enable.auto.commit": False, "fetch.wait.max.ms": 20}
        config |= {"enable.partition.eof": True, "fetch.queue.backoff.ms": 10}
        return Consumer({"bootstrap.servers": self.address, **config})

    def _list_partitions(self, name):
        topic = self.admin.list_topics(timeout=30).topics.get(self.get_topic_name(name))
        return topic and [TopicPartition(topic.topic, index, OFFSET_BEGINNING) for index in topic.partitions]


@pytest.fixture
def kafka(kafka_server):
    with closing(KafkaTestClient(kafka_server)) as client:
        yield client


@pytest.fixture
def run_cli_on_kafka(kafka):
    """Runs a subcommand against this test's topics."""

    def invoke(*arguments, **options):
        variables = {"RAILSTREAM_BROKERS": kafka.address, "RAILSTREAM_TOPIC_PREFIX": kafka.prefix}
        variables |= {"RAILSTREAM_GROUP": kafka.prefix, "RAILSTREAM_TOPIC_PARTITIONS": "1"}
        return CliRunner().invoke(
            main, list(map(str, arguments)), env=variables, catch_exceptions=False, **options
        )

    return invoke
