"""Connects to a single Redis server, a cluster or a Sentinel service, and maps keys to primaries."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode, NodesManager
from redis.crc import key_slot
from redis.retry import Retry

from streamer.cache.redis_url import URL_SETTING, RedisUrl
from streamer.errors import SetupError

# redis-py logs host names and ports, which are parts of the URL.
logging.getLogger("redis").setLevel(logging.CRITICAL + 1)


@dataclass(frozen=True, eq=False, repr=False)
class RedisPrimary:
    """One server that accepts writes. Its commands are neither retried nor redirected."""

    client: redis.Redis
    first_slot: int | None = None  # identifies a cluster node without its address; None outside a cluster

    def read_values(self, keys: Sequence[str]) -> list[Any]:
        """One value or None for each of `keys`, in one round trip."""
        if self.first_slot is None:
            return list(self.client.mget(keys))
        pipeline = self.client.pipeline(transaction=False)
        for key in keys:  # a cluster rejects an MGET whose keys are in different slots
            pipeline.mget([key])
        return [value for (value,) in pipeline.execute()]

    def write_values(self, values: dict[str, bytes], ttl_s: int) -> None:
        pipeline = self.client.pipeline(transaction=False)
        for key, value in values.items():
            pipeline.set(key, value, ex=ttl_s)
        pipeline.execute()


class RedisClient:
    """The primaries at the time of connection. Connect again to follow a cluster's failover or resharding."""

    def __init__(self, primary_by_slot: Sequence[RedisPrimary], resources: ExitStack) -> None:
        """`primary_by_slot` has a single entry outside a cluster. `close` releases `resources`."""
        self.primaries = list(dict.fromkeys(primary_by_slot))
        self._primary_by_slot = primary_by_slot
        self._resources = resources

    def group_keys(self, keys: Iterable[str]) -> dict[RedisPrimary, list[str]]:
        """Groups `keys` by the primary that stores them."""
        groups = defaultdict(list)
        for key in keys:
            groups[self._primary_by_slot[key_slot(key.encode(), len(self._primary_by_slot))]].append(key)
        return groups

    def close(self) -> None:
        self._resources.close()


def connect_redis(url: RedisUrl, timeout_s: float) -> RedisClient:
    """Connects through the first host of `url` that responds. `timeout_s` bounds each socket operation.

    Raises SetupError if `url` does not match the server's mode. Any other error may quote `url`.
    """
    defaults: dict[str, Any] = {"socket_timeout": timeout_s, "socket_connect_timeout": timeout_s}
    defaults_without_retries: dict[str, Any] = defaults | {"retry": Retry(NoBackoff(), 0)}
    with ExitStack() as resources:
        seeds = [
            resources.enter_context(redis.Redis.from_pool(redis.ConnectionPool(**options)))
            for options in (defaults_without_retries | seed for seed in url.seeds)
        ]
        index, mode = _find_reachable_seed(seeds, url)
        _validate_mode(mode, url)
        if mode == "cluster":
            address = ClusterNode(url.seeds[index]["host"], url.seeds[index]["port"])
            primary_by_slot = _discover_cluster(address, defaults | url.node_options, resources)
        elif url.service_name:
            sentinel = redis.Sentinel([])
            sentinel.sentinels = seeds[index:] + seeds[:index]
            options = defaults_without_retries | url.node_options
            uses_tls = options.pop("connection_class", None) is redis.SSLConnection
            client = resources.enter_context(sentinel.master_for(url.service_name, ssl=uses_tls, **options))
            primary_by_slot = [RedisPrimary(client)]
        else:
            primary_by_slot = [RedisPrimary(seeds[index])]
        return RedisClient(primary_by_slot, resources.pop_all())


def _find_reachable_seed(seeds: Sequence[redis.Redis], url: RedisUrl) -> tuple[int, str]:
    """The index and the mode of the first of `seeds` that responds."""
    errors: list[redis.RedisError] = []
    for index, seed in enumerate(seeds):
        try:
            return index, _read_server_mode(seed)
        except (redis.ConnectionError, redis.TimeoutError) as error:
            errors.append(error)
    # Rejected credentials explain more than a host that is down.
    rejection = next((error for error in errors if isinstance(error, redis.AuthenticationError)), None)
    if rejection and url.service_name:
        raise SetupError(
            "Sentinel rejected the credentials. "
            f"Correct sentinel_password and sentinel_username in {URL_SETTING}."
        )
    raise rejection or errors[0]


def _read_server_mode(server: redis.Redis) -> str:
    """`standalone`, `cluster` or `sentinel`."""
    with suppress(redis.ResponseError):  # HELLO needs no ACL permission, but it needs Redis 6.2
        reply = server.execute_command("HELLO")
        fields = reply if isinstance(reply, dict) else dict(zip(reply[::2], reply[1::2], strict=True))
        return fields.get(b"mode", b"standalone").decode()
    with suppress(redis.ResponseError):
        return server.info("server").get("redis_mode", "standalone")
    server.ping()  # raises if the handshake was the cause, as with an invalid database number
    return "standalone"


def _validate_mode(mode: str, url: RedisUrl) -> None:
    if mode == "sentinel" and not url.service_name:
        raise SetupError(
            f"The server is a Sentinel. Write {URL_SETTING} as redis+sentinel://host:26379/SERVICE."
        )
    if mode != "sentinel" and url.service_name:
        raise SetupError(f"The server is not a Sentinel. List the Sentinels' addresses in {URL_SETTING}.")
    if mode == "standalone" and len(url.seeds) > 1:
        raise SetupError(f"The server is not in cluster mode. List only the primary in {URL_SETTING}.")


def _discover_cluster(seed: ClusterNode, options: dict[str, Any], resources: ExitStack) -> list[RedisPrimary]:
    """The primary of each slot.

    This uses RedisCluster's topology discovery but not its pipeline, which retries each failed command
    separately: one unresponsive node would cost a timeout per key.
    """
    nodes = NodesManager([seed], from_url=True, require_full_coverage=True, **options)
    resources.callback(nodes.close)
    primaries: dict[str, RedisPrimary] = {}
    primary_by_slot = []
    for slot, (node, *_replicas) in sorted(nodes.slots_cache.items()):
        if node.name not in primaries:
            assert node.redis_connection is not None
            primaries[node.name] = RedisPrimary(node.redis_connection, slot)
        primary_by_slot.append(primaries[node.name])
    return primary_by_slot
