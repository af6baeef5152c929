import signal
from contextlib import closing
from dataclasses import replace

import pytest

from streamer.cache import redis_store
from streamer.cache.prediction_cache import PredictionCache
from streamer.errors import SetupError
from streamer.pipeline.settings import PipelineSettings

WORDS, PREDICTIONS = ["a", "b", "a", "c"], ["A", "B", "A", "C"]


def open_cache(url, **settings):
    return closing(PredictionCache(PipelineSettings(redis_url=url, **{"redis_timeout_ms": 5000, **settings})))


def list_cache_misses(task, url):
    """The inputs that a new replica passes to its predictor."""
    with open_cache(url) as cache:
        assert cache.get_predictions(task.predictor, WORDS) == PREDICTIONS
    return [word for call in task.predicted_batches for word in call]


@pytest.mark.parametrize(("cache_entries", "expected_second_batch"), [(0, ["a", "b", "c"]), (2, ["a"])])
def test_the_process_cache_is_bounded(create_word_task, cache_entries, expected_second_batch):
    task = create_word_task()
    with open_cache(None, cache_entries=cache_entries) as cache:
        assert (
            cache.get_predictions(task.predictor, WORDS)
            == cache.get_predictions(task.predictor, WORDS)
            == PREDICTIONS
        )
    assert task.predicted_batches == [["a", "b", "c"], expected_second_batch]


def test_replicas_share_predictions_of_the_same_model_only(create_word_task, redis_server):
    assert list_cache_misses(create_word_task(), redis_server.url) == ["a", "b", "c"]
    assert list_cache_misses(create_word_task(), redis_server.url) == []
    assert list_cache_misses(create_word_task(model_version="words-2"), redis_server.url) == ["a", "b", "c"]
    assert redis_server.client.info("commandstats")["cmdstat_mget"]["calls"] == 3
    assert [0 < redis_server.client.ttl(key) <= 86_400 for key in redis_server.client.keys("*")] == [True] * 6


@pytest.mark.parametrize("corruption", ["garbage", "edited", "swapped", "wrong type"])
def test_corrupt_entries_are_misses_and_are_overwritten(create_word_task, redis_server, corruption):
    client = redis_server.client
    list_cache_misses(create_word_task(), redis_server.url)
    keys = client.keys()
    values = client.mget(keys)
    client.flushall()
    for index, key in enumerate(keys):
        if corruption == "wrong type":
            client.lpush(key, values[index])
        else:
            edited = values[index][:-2] + b'Z"'
            client.set(
                key, {"garbage": b"\x80\x04", "edited": edited, "swapped": values[index - 1]}[corruption]
            )
    assert list_cache_misses(create_word_task(), redis_server.url) == ["a", "b", "c"]
    assert list_cache_misses(create_word_task(), redis_server.url) == []


@pytest.mark.parametrize("value", [1, None, ["A"], {"word": "A"}])
def test_a_value_of_the_wrong_type_is_a_miss_and_is_overwritten(create_word_task, redis_server, value):
    predictor = replace(create_word_task().predictor, predict=lambda words: [value] * len(words))
    with open_cache(redis_server.url) as cache:
        cache.get_predictions(predictor, WORDS)
    assert redis_server.client.dbsize() == 3  # with valid checksums
    assert list_cache_misses(create_word_task(), redis_server.url) == ["a", "b", "c"]
    assert list_cache_misses(create_word_task(), redis_server.url) == []


def test_a_suspended_redis_is_tried_once_and_used_again_later(
    create_word_task, redis_server, monkeypatch, caplog, wait_until
):
    monkeypatch.setattr(redis_store, "FAILURE_BACKOFF_SECONDS", 2)
    task = create_word_task()
    with open_cache(redis_server.url, redis_timeout_ms=200, cache_entries=0) as cache:
        redis_server.process.send_signal(signal.SIGSTOP)
        assert [cache.get_predictions(task.predictor, WORDS) for _ in range(20)] == [PREDICTIONS] * 20
        assert len(caplog.records) == 1
        redis_server.process.send_signal(signal.SIGCONT)
        wait_until(
            lambda: (
                cache.get_predictions(task.predictor, WORDS) == PREDICTIONS
                and redis_server.client.dbsize() == 3
            )
        )


def test_a_stopped_or_full_redis_only_causes_misses(create_word_task, redis_server, caplog):
    redis_server.client.config_set("maxmemory", 1)
    assert list_cache_misses(create_word_task(), redis_server.url) == ["a", "b", "c"]
    assert "did not store" in caplog.text
    redis_server.process.kill()
    redis_server.process.wait()
    assert list_cache_misses(create_word_task(), redis_server.url) == ["a", "b", "c"]
    assert "ConnectionError" in caplog.text


def test_passwords_work_and_are_never_shown(create_word_task, redis_server, caplog):
    redis_server.client.config_set("requirepass", "right-secret")
    valid_url, invalid_url, malformed_url = (
        redis_server.url.replace("//", f"//:{password}@")
        for password in ("right-secret", "wrong-secret", "secret/x")
    )
    assert [
        len(list_cache_misses(create_word_task(), url)) for url in (valid_url, valid_url, invalid_url)
    ] == [3, 0, 3]
    with pytest.raises(SetupError) as error:
        open_cache(malformed_url)
    assert "AuthenticationError" in caplog.text
    assert "secret" not in caplog.text + str(error.value) + repr(PipelineSettings(redis_url=valid_url))


def test_a_long_input_counts_as_several_entries(create_word_task):
    task, cache = create_word_task(), PredictionCache(PipelineSettings(cache_entries=5))
    for text in ("a" * 1500, "b" * 1500, "c" * 9000, "b" * 1500, "a" * 1500):
        assert cache.get_predictions(task.predictor, [text]) == [text.upper()]
    assert cache.statistics.lookups["memory"] == 1
