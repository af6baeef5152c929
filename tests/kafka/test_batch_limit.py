from streamer.kafka.batch_limit import MIN_MESSAGES, BatchLimit


def test_the_limit_follows_the_throughput_of_full_and_of_slow_batches():
    limit = BatchLimit(4096)
    limits = []
    for message_count, seconds in [(4096, 0.2), (2000, 4), (3, 0.01), (250, 0.25), (1, 60), (32, 0)]:
        limit.record_batch(message_count, seconds)
        limits.append(limit.message_count)
    assert limits == [4096, 250, 250, 500, MIN_MESSAGES, 8 * MIN_MESSAGES]


def test_the_limit_never_exceeds_the_batch_size():
    limit = BatchLimit(10)
    limit.record_batch(10, 60)
    assert limit.message_count == 10
