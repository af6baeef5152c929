"""Checks that every Redis primary stores and returns a value.

No part of the URL is shown, because any part may be a password.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import count

from redis import exceptions
from redis.sentinel import MasterNotFoundError

from streamer.cache.redis_client import RedisClient, RedisPrimary, connect_redis
from streamer.cache.redis_url import URL_SETTING, parse_redis_url
from streamer.errors import SetupError
from streamer.operations.doctor.results import CheckResult
from streamer.pipeline.settings import Settings

_KEY_TTL_SECONDS = 10
_CLUSTER_FIX = "Start the cluster's failed nodes, and check its slots with `redis-cli --cluster check`."
# The first match applies, so a subclass precedes its base class.
_FIXES: dict[type[Exception], str] = {
    exceptions.AuthenticationError: (
        f"Correct the user and password in {URL_SETTING}, with punctuation percent-encoded."
    ),
    exceptions.NoPermissionError: "Allow this user PING, SET and MGET on the keys railstream:*.",
    exceptions.ReadOnlyError: f"Point {URL_SETTING} at the primary, not a replica.",
    exceptions.OutOfMemoryError: "Give Redis more maxmemory, or set maxmemory-policy to allkeys-lru.",
    MasterNotFoundError: (
        f"Check the service name in {URL_SETTING}, that its primary is running, and that the Sentinel user "
        "is allowed SENTINEL MASTERS."
    ),
    exceptions.ClusterDownError: _CLUSTER_FIX,
    exceptions.AskError: "The cluster is moving slots. Run doctor again when it has finished.",
    exceptions.RedisClusterException: f"Allow this user CLUSTER SLOTS. {_CLUSTER_FIX}",
    exceptions.ResponseError: f"Check the database number in {URL_SETTING}. A cluster has only database 0.",
    TypeError: f"Remove the unknown option after `?` in {URL_SETTING}.",
}
_UNREACHABLE_SEED_FIX = (
    f"Start Redis, or check the address in {URL_SETTING}. TLS needs rediss:// and a trusted certificate."
)
_UNREACHABLE_PRIMARY_FIX = (
    "Start Redis on the primary, and check that the address it announces is reachable from this host "
    "and, with TLS, is in its certificate."
)


def check_redis(settings: Settings, timeout_s: float) -> Iterator[CheckResult]:
    if not settings.redis_url:
        yield CheckResult("ok", "redis", "not set; each worker has only its in-process cache")
        return
    try:
        client = connect_redis(parse_redis_url(settings.redis_url), timeout_s)
    except Exception as error:
        yield CheckResult("FAIL", "redis", _describe_error(error, _UNREACHABLE_SEED_FIX))
        return
    with closing(client):
        yield _check_primaries(client)


def _check_primaries(client: RedisClient) -> CheckResult:
    keys = _generate_probe_keys(client)
    slots_by_problem = defaultdict(list)
    for primary in client.primaries:
        if problem := _probe_primary(primary, keys[primary]):
            slots_by_problem[problem].append(str(primary.first_slot))
    is_cluster = client.primaries[0].first_slot is not None
    if not slots_by_problem:
        scope = f" on every primary of the cluster ({len(client.primaries)})" if is_cluster else ""
        return CheckResult("ok", "redis", f"stores and returns a value{scope}")
    problems = [
        f"Primary of slot {', '.join(slots)}: {problem}" if is_cluster else problem
        for problem, slots in slots_by_problem.items()
    ]
    return CheckResult("FAIL", "redis", " ".join(problems))


def _generate_probe_keys(client: RedisClient) -> dict[RedisPrimary, str]:
    """One key for each primary. The search ends because every primary has at least one slot."""
    prefix, suffixes = f"railstream:doctor:{uuid.uuid4().hex}", count()
    keys: dict[RedisPrimary, str] = {}
    while len(keys) < len(client.primaries):
        key = f"{prefix}:{next(suffixes)}"
        keys |= dict.fromkeys(client.group_keys([key]), key)
    return keys


def _probe_primary(primary: RedisPrimary, key: str) -> str | None:
    """The problem and its fix, or None if `primary` stores and returns `key`."""
    try:
        primary.client.ping()
        primary.write_values({key: b"1"}, _KEY_TTL_SECONDS)
        if primary.read_values([key]) == [None]:
            return "A value was evicted immediately. Give Redis more maxmemory."
    except Exception as error:
        return _describe_error(error, _UNREACHABLE_PRIMARY_FIX)
    return None


def _describe_error(error: Exception, default_fix: str) -> str:
    if isinstance(error, SetupError):  # the only messages that never quote the URL
        return str(error)
    fix = next((fix for error_type, fix in _FIXES.items() if isinstance(error, error_type)), default_fix)
    return f"{type(error).__name__}. {fix}"
