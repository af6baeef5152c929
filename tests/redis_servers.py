"""A Redis cluster and a Sentinel service, as real processes on loopback."""

from types import SimpleNamespace

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.servers import ServerProcess

SLOT_RANGES = [(0, 5460), (5461, 10922), (10923, 16383)]
SERVICE_NAME = "rail-cache"


def join_addresses(servers):
    return ",".join(f"127.0.0.1:{server.client_port}" for server in servers)


@pytest.fixture
def start_redis_node(request, start_redis, find_free_ports, tmp_path_factory):
    """Starts a server with an admin `client`. With `tls`, a key and certificate, `client_port` uses TLS.

    `start_redis` serves only to skip without redis-server. It cannot pass the file that Sentinel needs.
    """

    def start_node(*options, config_lines=(), password=None, tls=None):
        directory, (port, tls_port) = tmp_path_factory.mktemp("redis"), find_free_ports(2)
        (config := directory / "redis.conf").write_text("".join(f"{line}\n" for line in config_lines))
        if password:
            options += ("--requirepass", password)
        if tls:
            options += ("--tls-port", tls_port, "--tls-cert-file", tls.cert, "--tls-key-file", tls.key)
            options += ("--tls-ca-cert-file", tls.cert, "--tls-cluster", "yes", "--tls-replication", "yes")
        command = ["redis-server", config, "--bind", "127.0.0.1", "--port", port, *options]
        server = ServerProcess(command, port, directory)
        request.addfinalizer(server.kill)
        server.start()
        server.client_port = tls_port if tls else server.port
        server.client = redis.Redis("127.0.0.1", server.port, password=password, retry=Retry(NoBackoff(), 0))
        request.addfinalizer(server.client.close)
        return server

    return start_node


@pytest.fixture
def start_redis_cluster(start_redis_node, find_free_ports, wait_until):
    """Starts three primaries. `add_replica` adds a node that replicates one of them."""

    def start_cluster(*options, **security):
        nodes = []

        def add_node(config_epoch=0):
            (bus_port,) = find_free_ports(1)  # the default, port + 10000, may be in use or above 65535
            cluster_options = ["--cluster-enabled", "yes", "--cluster-port", bus_port]
            node = start_redis_node(*cluster_options, "--repl-diskless-sync-delay", 0, *options, **security)
            node.node_id = node.client.execute_command("CLUSTER MYID")
            # With equal epochs, the other nodes may ignore a replica's takeover.
            node.client.execute_command("CLUSTER SET-CONFIG-EPOCH", config_epoch)
            for other in nodes:
                node.client.execute_command("CLUSTER MEET", "127.0.0.1", other.client_port, other.bus_port)
            node.bus_port = bus_port
            nodes.append(node)
            return node

        def wait_until_ready():
            wait_until(lambda: all(node.client.cluster("INFO")["cluster_state"] == "ok" for node in nodes))

        def add_replica(primary):
            replica = add_node()
            wait_until_ready()
            replica.client.execute_command("CLUSTER REPLICATE", primary.node_id)
            wait_until(lambda: replica.client.info("replication").get("master_link_status") == "up")
            return replica

        for config_epoch, slot_range in enumerate(SLOT_RANGES, 1):
            add_node(config_epoch).client.execute_command("CLUSTER ADDSLOTSRANGE", *slot_range)
        wait_until_ready()
        hosts = join_addresses(nodes)
        return SimpleNamespace(
            primaries=list(nodes), hosts=hosts, url=f"redis://{hosts}", add_replica=add_replica
        )

    return start_cluster


@pytest.fixture
def start_redis_sentinel(start_redis_node, wait_until):
    """Starts a primary, its replica and one Sentinel, which has a quorum of 1."""

    def start_service(password=None, sentinel_password=None, tls=None):
        primary = start_redis_node("--repl-diskless-sync-delay", 0, password=password, tls=tls)
        replication = ["--replicaof", "127.0.0.1", primary.client_port, "--masterauth", password or ""]
        replica = start_redis_node(*replication, password=password, tls=tls)
        wait_until(lambda: replica.client.info("replication")["master_link_status"] == "up")

        lines = [
            f"sentinel monitor {SERVICE_NAME} 127.0.0.1 {primary.client_port} 1",
            f"sentinel down-after-milliseconds {SERVICE_NAME} 1000",
            f"sentinel failover-timeout {SERVICE_NAME} 3000",
            *([f"sentinel auth-pass {SERVICE_NAME} {password}"] if password else []),
        ]
        sentinel = start_redis_node("--sentinel", config_lines=lines, password=sentinel_password, tls=tls)
        wait_until(lambda: sentinel.client.sentinel_slaves(SERVICE_NAME))
        hosts = join_addresses([sentinel])
        url = f"redis+sentinel://{hosts}/{SERVICE_NAME}"
        return SimpleNamespace(primary=primary, replica=replica, sentinel=sentinel, hosts=hosts, url=url)

    return start_service
