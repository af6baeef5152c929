"""Parses `--redis-url`. It extends redis-py's URLs with a list of hosts and with Sentinel schemes."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from redis.connection import parse_url

from streamer.errors import SetupError

URL_SETTING = "--redis-url (RAILSTREAM_REDIS_URL)"
_REDIS_PORT, _SENTINEL_PORT = 6379, 26379
# urlsplit rejects a list of IPv6 hosts. An `@` in the path means that a password has an unencoded `/`.
_URL_PATTERN = re.compile(
    r"(?P<scheme>rediss?)(?P<sentinel>\+sentinel)?://(?P<userinfo>[^/?#]*@)?(?P<hosts>[^/?#@]*)"
    r"(?P<path>/[^?#@]*)?(?P<query>\?[^#]*)?",
    re.IGNORECASE,
)


@dataclass(frozen=True, repr=False)  # any field may contain a password
class RedisUrl:
    """The dictionaries are keyword arguments of `redis.ConnectionPool`."""

    seeds: list[dict[str, Any]]  # for each host in the URL: its address, credentials and options
    node_options: dict[str, Any]  # for the data nodes that a seed names
    service_name: str | None = None  # the primary's name in Sentinel; None without Sentinel


def parse_redis_url(url: str) -> RedisUrl:
    """Raises SetupError, which quotes no part of `url`, if it is malformed."""
    try:
        return RedisUrl([parse_url(url)], {}) if url.lower().startswith("unix://") else _parse_tcp_url(url)
    except ValueError:  # its message may quote the password
        raise SetupError(
            f"Write {URL_SETTING} as redis://:password@host:6379/0, "
            "as redis://:password@host1:6379,host2:6379 for a cluster, "
            "or as redis+sentinel://:password@host1:26379,host2:26379/SERVICE/0, with "
            "punctuation in the password percent-encoded. For TLS, write rediss in place of redis."
        ) from None


def _parse_tcp_url(url: str) -> RedisUrl:
    if not (match := _URL_PATTERN.fullmatch(url.strip())):
        raise ValueError("url does not match the pattern")
    parts = match.groupdict("")
    hosts, path, service_name = [host.strip() for host in parts["hosts"].split(",")], parts["path"], None
    if len(hosts) > 1 and not all(hosts):
        raise ValueError("the host list has an empty entry")
    if parts["sentinel"]:
        service_name, _, database = path.removeprefix("/").partition("/")
        if not service_name or not re.fullmatch(r"\d*/?", database):
            raise ValueError("the path must be /SERVICE or /SERVICE/DATABASE")
        service_name, path = unquote(service_name), f"/{database}"

    node_options = parse_url(f"{parts['scheme']}://{parts['userinfo']}{path}{parts['query']}")
    seed_options = dict(node_options)
    if service_name:  # Sentinels have separate credentials and no databases
        seed_options.pop("db", None)
        for name in ("username", "password"):
            seed_options[name] = seed_options.pop(f"sentinel_{name}", None)
            node_options.pop(f"sentinel_{name}", None)
    defaults = {"host": "localhost", "port": _SENTINEL_PORT if service_name else _REDIS_PORT}
    seeds = [defaults | seed_options | parse_url(f"redis://{host}") for host in hosts]
    return RedisUrl(seeds, node_options, service_name)
