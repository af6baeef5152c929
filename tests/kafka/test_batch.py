from unittest.mock import Mock

from confluent_kafka import Message

from streamer.kafka.assignment import PartitionAssignment
from streamer.kafka.batch import ConsumedBatch
from streamer.kafka.membership import MembershipGuard


def test_only_the_confirmed_part_of_each_partition_can_be_committed():
    layout = [(0, None), (0, b"a"), (1, b"b"), (1, None), (0, b"c"), (0, None)]
    messages = [
        Message("t", partition, offset, value=value) for offset, (partition, value) in enumerate(layout)
    ]
    batch = ConsumedBatch(messages, PartitionAssignment("t", [0, 1], "v1"), MembershipGuard())
    offsets = [[each.offset for each in batch.prepare_commit(count).offsets.values()] for count in range(4)]
    assert offsets == [[1], [2], [2, 4], [6, 4]]


def test_a_header_name_that_is_not_utf8_does_not_block_the_topic():
    # Python clients cannot send such a name. C clients can, and reading it raises this.
    message = Mock(wraps=Message("t", 0, 0, value=b"text"), headers=Mock(side_effect=SystemError))
    (input_message,) = ConsumedBatch(
        [message], PartitionAssignment("t", [0], "v1"), MembershipGuard()
    ).messages
    assert (input_message.value, input_message.headers) == (b"text", ())
