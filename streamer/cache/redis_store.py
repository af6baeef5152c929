"""The cache that replicas share. Any Redis failure results in a cache miss."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from hashlib import blake2b
from importlib.metadata import version
from typing import Any

import orjson

from streamer.cache.redis_client import RedisClient, RedisPrimary, connect_redis
from streamer.cache.redis_url import parse_redis_url
from streamer.config.groups import CacheSettings
from streamer.errors import SetupError

log = logging.getLogger(__name__)

FAILURE_BACKOFF_SECONDS = 5.0
_CHECKSUM_BYTES = 8


class RedisStore:
    """Calls Redis on a separate thread, since socket timeouts cover neither DNS nor a slow reply."""

    def __init__(self, settings: CacheSettings) -> None:
        # The release is in the key because the code around a model affects its predictions too.
        self._prefix = f"railstream:{version('railstream')}:"
        self._ttl_s = settings.cache_ttl_s
        self._timeout_s = settings.redis_timeout_ms / 1000
        self._socket_timeout_s = max(1.0, self._timeout_s)
        self._url = parse_redis_url(str(settings.redis_url))
        self._executor = ThreadPoolExecutor(1, "redis")
        self._backoff_until = 0.0
        # Only `_executor` writes these three.
        self._client: RedisClient | None = None
        self._failed_primaries: set[RedisPrimary] = set()
        self._reconnect_at = 0.0
        # Connect now, so that the first batch does not spend its timeout on the handshake.
        self._last_request: Future[Any] = self._executor.submit(self._connect)
        self._wait_for_request(self._socket_timeout_s)

    def get_values(self, cache_keys: list[str]) -> dict[str, Any]:
        """The entries that exist and pass the checksum, in one round trip to each primary."""
        if not self._is_available():
            return {}
        self._last_request = self._executor.submit(
            self._read_entries, [self._prefix + cache_key for cache_key in cache_keys]
        )
        values = {}
        for key, entry in (self._wait_for_request(self._timeout_s) or {}).items():
            if isinstance(entry, bytes) and entry == _prepend_checksum(key, entry[_CHECKSUM_BYTES:]):
                with suppress(orjson.JSONDecodeError):
                    values[key.removeprefix(self._prefix)] = orjson.loads(entry[_CHECKSUM_BYTES:])
        return values

    def put_values(self, values: dict[str, Any]) -> None:
        """Does not block. Writes cannot accumulate: each follows a read that waited for the last one."""
        if not self._is_available():
            return
        self._executor.submit(self._write_entries, values)
        if self._failed_primaries and time.monotonic() >= self._reconnect_at:
            # Finds a restarted or promoted node. No batch waits for it; if it fails, the next read connects.
            self._last_request = self._executor.submit(self._connect)

    def close(self) -> None:
        wait([self._executor.submit(self._disconnect)], timeout=2)
        self._executor.shutdown(wait=False)

    def _is_available(self) -> bool:
        return time.monotonic() >= self._backoff_until and self._last_request.done()

    def _wait_for_request(self, timeout_s: float) -> Any:
        try:
            return self._last_request.result(timeout_s)
        except Exception as error:
            self._backoff_until = time.monotonic() + FAILURE_BACKOFF_SECONDS
            # The message of any other error may quote the URL.
            cause = f"SetupError ({error})" if isinstance(error, SetupError) else type(error).__name__
            log.warning("Redis failed with %s; going on without it for %g s", cause, FAILURE_BACKOFF_SECONDS)
            return None

    def _connect(self) -> RedisClient:
        self._disconnect()
        client = self._client = connect_redis(self._url, self._socket_timeout_s)
        for primary in client.primaries:
            try:
                primary.client.ping()
            except Exception as error:
                self._exclude_primary(client, primary, error)
        return client

    def _disconnect(self) -> None:
        client, self._client, self._failed_primaries = self._client, None, set()
        if client:
            client.close()

    def _exclude_primary(self, client: RedisClient, primary: RedisPrimary, error: Exception) -> None:
        """Skips `primary` until the next connection. Raises `error` if `client` has no other primary left."""
        self._failed_primaries.add(primary)
        if len(self._failed_primaries) == len(client.primaries):
            self._disconnect()
            raise error
        self._reconnect_at = time.monotonic() + FAILURE_BACKOFF_SECONDS
        log.warning(
            "The Redis primary of slot %d failed with %s; going on without it for %g s",
            primary.first_slot,
            type(error).__name__,
            FAILURE_BACKOFF_SECONDS,
        )

    def _read_entries(self, keys: list[str]) -> dict[str, Any]:
        client = self._client or self._connect()
        entries: dict[str, Any] = {}
        for primary, primary_keys in client.group_keys(keys).items():
            if primary not in self._failed_primaries:
                try:
                    entries.update(zip(primary_keys, primary.read_values(primary_keys), strict=True))
                except Exception as error:
                    self._exclude_primary(client, primary, error)
        return entries

    def _write_entries(self, values: dict[str, Any]) -> None:
        if not self._client:
            return
        value_by_key = {self._prefix + cache_key: value for cache_key, value in values.items()}
        for primary, keys in self._client.group_keys(value_by_key).items():
            if primary not in self._failed_primaries:
                try:
                    primary.write_values(
                        {key: _prepend_checksum(key, orjson.dumps(value_by_key[key])) for key in keys},
                        self._ttl_s,
                    )
                except Exception as error:  # a full or read-only Redis still serves reads
                    log.warning("Redis did not store a batch of predictions (%s)", type(error).__name__)


def _prepend_checksum(key: str, payload: bytes) -> bytes:
    """The checksum detects corruption that still parses, and entries under another key."""
    return blake2b(key.encode() + payload, digest_size=_CHECKSUM_BYTES).digest() + payload
