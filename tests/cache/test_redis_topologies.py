"""The shared cache and `doctor` on a real cluster and a real Sentinel service."""

import logging
import signal
from contextlib import closing

import pytest
import redis

from streamer.cache import redis_store
from streamer.cache.redis_store import RedisStore
from streamer.operations.doctor.cache import check_redis
from streamer.pipeline.settings import Settings

PREDICTIONS = {f"digest-{index}": index for index in range(60)}


@pytest.fixture(autouse=True)
def shorten_backoff(monkeypatch):
    monkeypatch.setattr(redis_store, "FAILURE_BACKOFF_SECONDS", 0.2)


def open_store(url, timeout_ms=5000):
    return closing(RedisStore(Settings(redis_url=url, redis_timeout_ms=timeout_ms)))


def count_hits(store):
    """Reads PREDICTIONS and writes the misses, as one batch does."""
    found = store.get_values(list(PREDICTIONS))
    assert found.items() <= PREDICTIONS.items()
    store.put_values(
        {cache_key: prediction for cache_key, prediction in PREDICTIONS.items() if cache_key not in found}
    )
    return len(found)


def run_doctor(url):
    ((level, _, text),) = check_redis(Settings(redis_url=url), 30)
    assert "127.0.0.1" not in text and "secret" not in text
    return f"{level} {text}"


def test_a_cluster_is_used_through_any_one_node_and_doctor_reaches_every_primary(start_redis_cluster):
    cluster = start_redis_cluster()
    urls = [f"redis://127.0.0.1:{node.port}/0" for node in cluster.primaries]
    hit_counts = []
    for url in [*urls, cluster.url, f"{cluster.url}?protocol=2"]:
        with open_store(url) as store:
            hit_counts.append(count_hits(store))
    assert hit_counts == [0, 60, 60, 60, 60]

    assert {run_doctor(url) for url in urls * 3} == {
        "ok stores and returns a value on every primary of the cluster (3)"
    }
    for node in cluster.primaries:
        assert len(node.client.keys("railstream:doctor:*")) == 9
        assert all(node.client.ttl(key) > 0 for key in node.client.scan_iter())

    assert "only database 0" in run_doctor(f"{cluster.url}/1")
    for node in cluster.primaries:
        node.client.execute_command(
            "ACL SETUSER", "rail", "on", ">secret", "~railstream:*", "+ping", "+set", "+mget"
        )
    restricted_url = f"redis://rail:secret@{cluster.hosts}"
    assert "CLUSTER SLOTS" in run_doctor(restricted_url)
    for node in cluster.primaries:
        node.client.execute_command("ACL SETUSER", "rail", "+cluster|slots")
    assert run_doctor(restricted_url).startswith("ok")
    cluster.primaries[1].client.config_set("maxmemory", 1)
    assert run_doctor(cluster.url).startswith("FAIL Primary of slot 5461: OutOfMemoryError")


def test_a_failed_primary_affects_only_its_keys_until_its_replica_is_promoted(
    start_redis_cluster, wait_until, caplog
):
    caplog.set_level(logging.DEBUG)
    cluster = start_redis_cluster("--cluster-require-full-coverage", "no")
    failed = cluster.primaries[0]  # also the first host of the URL
    replica = cluster.add_replica(failed)
    with open_store(cluster.url, timeout_ms=500) as store:
        wait_until(lambda: count_hits(store) == 60)
        expected_hit_count = 60 - failed.client.dbsize()

        failed.process.send_signal(signal.SIGSTOP)
        assert count_hits(store) == 0
        wait_until(lambda: count_hits(store) == expected_hit_count)

        failed.kill()
        with open_store(cluster.url) as new_store:
            assert count_hits(new_store) == expected_hit_count
        assert run_doctor(cluster.url).startswith("FAIL Primary of slot 0: ConnectionError. Start Redis")

        replica.client.execute_command("CLUSTER FAILOVER", "TAKEOVER")
        wait_until(lambda: count_hits(store) == 60)
    assert "primary of slot 0" in caplog.text
    assert "127.0.0.1" not in caplog.text


def test_a_cluster_that_is_down_at_start_is_used_later(start_redis_cluster, wait_until):
    cluster = start_redis_cluster("--cluster-node-timeout", 500)
    first, *others = cluster.primaries
    for node in others:
        node.kill()
    wait_until(lambda: "ClusterDownError. Start the cluster's failed nodes" in run_doctor(cluster.url))
    first.kill()
    with open_store(f"redis://127.0.0.1:{first.port}") as store:
        assert count_hits(store) == 0
        for node in cluster.primaries:
            node.start()
        wait_until(lambda: count_hits(store) == 60)


def test_the_cache_follows_a_sentinel_failover(start_redis_sentinel, start_redis, wait_until, caplog):
    caplog.set_level(logging.DEBUG)
    service = start_redis_sentinel(password="secret-data", sentinel_password="secret-sentinel")
    (stopped := start_redis()).kill()
    hosts = f"127.0.0.1:{stopped.port},{service.hosts}"
    url = f"redis+sentinel://:secret-data@{hosts}/rail-cache/2?sentinel_password=secret-sentinel"

    assert run_doctor(url) == "ok stores and returns a value"
    assert "Correct the user and password" in run_doctor(url.replace("secret-data", "secret-wrong"))
    assert "Correct sentinel_password" in run_doctor(url.replace("secret-sentinel", "secret-wrong"))
    assert "Check the service name" in run_doctor(url.replace("rail-cache", "secret-name"))
    assert "is a Sentinel" in run_doctor(f"redis://:secret-sentinel@{service.hosts}")

    with open_store(url) as store:
        wait_until(lambda: count_hits(store) == 60)
        service.primary.kill()
        assert count_hits(store) == 0
        wait_until(lambda: count_hits(store) == 60)
    assert service.replica.client.info("replication")["role"] == "master"
    assert service.replica.client.info("keyspace").keys() == {"db2"}
    assert not any(part in caplog.text for part in ("secret", "127.0.0.1", "rail-cache"))


def test_a_url_that_does_not_match_a_single_server_is_diagnosed(redis_server, caplog):
    address = f"127.0.0.1:{redis_server.port}"
    assert "not a Sentinel" in run_doctor(f"redis+sentinel://{address}/rail-cache")
    assert "unknown option" in run_doctor(f"redis://{address}?secret=1")
    assert "database number" in run_doctor(f"redis://{address}/99")
    with open_store(f"redis://{address},{address}") as store:
        assert count_hits(store) == 0
    assert "not in cluster mode" in caplog.text


def test_a_unix_socket_is_used(start_redis):
    server = start_redis("--unixsocket", "redis.sock")
    with redis.from_url(server.url) as client:
        directory = client.config_get("dir")["dir"]
    assert run_doctor(f"unix://{directory}/redis.sock").startswith("ok")
