"""Workers share their cache through a Redis cluster or a Sentinel service, and lose a primary."""

import pytest

pytestmark = pytest.mark.usefixtures("require_full_faults")


def start_worker(scenario, redis_url):
    scenario.settings |= {"redis_url": redis_url, "cache_entries": 0, "redis_timeout_ms": 1000}
    scenario.create_inputs()
    scenario.start_workers(1)
    return scenario.workers[0]


def wait_for_redis_hit(scenario, worker, wait_until):
    """Sends commands until Redis has one more hit."""

    def count_hits():
        return worker.get_metric("railstream_cache_lookups_total", result="redis") or 0

    def send_and_check():
        scenario.send_message("commands")
        scenario.wait_until_committed()
        return count_hits() > initial_hit_count

    initial_hit_count = count_hits()
    wait_until(send_and_check)


def test_a_cluster_loses_a_primary(scenario, start_redis_cluster, wait_until):
    cluster = start_redis_cluster("--cluster-node-timeout", 1000)
    worker = start_worker(scenario, f"redis://127.0.0.1:{cluster.primaries[0].port}/0")
    scenario.send_until_percent(50)
    wait_for_redis_hit(scenario, worker, wait_until)
    assert not worker.find_log_lines("going on without it")

    max(cluster.primaries, key=lambda node: node.client.dbsize()).kill()
    assert scenario.verify_outputs() == 0
    assert worker.find_log_lines("going on without it")
    assert not any(f"127.0.0.1:{node.port}" in worker.log_path.read_text() for node in cluster.primaries)


def test_sentinel_promotes_the_replica(scenario, start_redis_sentinel, wait_until):
    service = start_redis_sentinel()
    worker = start_worker(scenario, service.url)
    scenario.send_until_percent(40)
    wait_for_redis_hit(scenario, worker, wait_until)

    service.primary.kill()
    scenario.send_until_percent(80)
    scenario.wait_until_committed()
    wait_for_redis_hit(scenario, worker, wait_until)
    assert service.replica.client.info("stats")["keyspace_hits"] > 0
    assert scenario.verify_outputs() == 0
