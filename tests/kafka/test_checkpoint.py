from random import Random

import pytest
from confluent_kafka import TopicPartition

from streamer.kafka.assignment import PartitionAssignment
from streamer.kafka.checkpoint import Checkpoint, decode_commit, encode_metadata
from streamer.kafka.topic_state import TopicIdentity

IDENTITY = TopicIdentity("cluster", "topic")


def build_commit(checkpoint, offset=None):
    metadata = encode_metadata(checkpoint, IDENTITY, "v1")
    return TopicPartition("in", 0, checkpoint.get_commit_offset() if offset is None else offset, metadata)


@pytest.mark.parametrize("seed", range(50))
def test_each_output_is_written_once_and_in_order_across_outages_and_restarts(seed):
    random = Random(seed)
    routes = [random.sample("abc", random.randint(0, 3)) for _ in range(40)]
    written, commit = {topic: [] for topic in "abc"}, build_commit(Checkpoint(0))
    for is_last_run in [False] * 8 + [True]:
        checkpoint, _ = decode_commit(commit, "v1")
        position, offline, skipped = commit.offset, set(), {}
        while position < len(routes) and (is_last_run or random.random() < 0.8):
            end = min(len(routes), position + random.randint(1, 6))
            for offset in range(position, end):
                if not is_last_run and random.random() < 0.1:
                    offline.add(random.choice("abc"))
                for topic in routes[offset]:
                    if checkpoint.is_written(topic, offset):
                        continue
                    if topic in offline:
                        skipped.setdefault(topic, offset)
                    else:
                        written[topic].append(offset)
            position, checkpoint = end, checkpoint.advance(end, skipped)
            commit = build_commit(checkpoint)
    assert written == {
        topic: [offset for offset, route in enumerate(routes) if topic in route] for topic in "abc"
    }
    assert decode_commit(commit, "v1") == (Checkpoint(len(routes)), IDENTITY)


def test_a_deferral_is_dropped_by_another_task_version_or_a_moved_offset():
    deferred = Checkpoint(9, {"a": 3})
    assert decode_commit(build_commit(deferred), "v1")[0] == deferred
    assert decode_commit(build_commit(deferred), "v2")[0] == Checkpoint(3)
    assert decode_commit(build_commit(deferred, offset=1), "v1")[0] == Checkpoint(1)


@pytest.mark.parametrize(
    "metadata", ["", "note", "[]", '{"format": "checkpoint.v2"}', '{"format": "checkpoint.v1"}']
)
def test_foreign_metadata_means_a_plain_offset(metadata):
    assert decode_commit(TopicPartition("in", 0, 7, metadata), "v1") == (Checkpoint(7), None)


def test_offsets_mirrored_from_another_cluster_stay_valid():
    assert not TopicIdentity("standby", "other").replaces(IDENTITY)
    assert TopicIdentity("cluster", "other").replaces(IDENTITY)


def test_a_reload_while_outputs_are_deferred_repeats_outputs_instead_of_skipping_them():
    assignment, source = PartitionAssignment("t", [0], "v1"), {"partition": 0, "offset": 5}
    assignment.checkpoints[0] = checkpoint = Checkpoint(10, {"offline": 3})
    assignment.set_task_version("v1")
    assert assignment.is_written(source, "alerts")
    for task_version in ("v2", "v2", "v1"):
        assignment.set_task_version(task_version)
        assert not assignment.is_written(source, "alerts")
        assert decode_commit(assignment.encode_commit(0, checkpoint, None), task_version)[0] == Checkpoint(3)

    assignment.checkpoints[0] = Checkpoint(10)
    assignment.set_task_version("v1")
    assert decode_commit(assignment.encode_commit(0, checkpoint, None), "v1")[0] == checkpoint
