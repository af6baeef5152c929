import pytest

from streamer.cache.redis_url import parse_redis_url
from streamer.errors import SetupError


@pytest.mark.parametrize(
    ("url", "expected_addresses"),
    [
        ("redis://a", [("a", 6379)]),
        ("rediss://:p,w@a:7000,b/0", [("a", 7000), ("b", 6379)]),
        ("redis://[::1]:7000,[::2]", [("::1", 7000), ("::2", 6379)]),
        ("redis+sentinel://a,b:5000/main", [("a", 26379), ("b", 5000)]),
    ],
)
def test_every_host_is_a_seed(url, expected_addresses):
    assert [(seed["host"], seed["port"]) for seed in parse_redis_url(url).seeds] == expected_addresses


def test_sentinels_and_data_nodes_have_separate_credentials():
    url = parse_redis_url("redis+sentinel://ann:p%2Fw@a/my%20cache/3?sentinel_password=s%26t")
    assert url.service_name == "my cache"
    assert url.node_options == {"username": "ann", "password": "p/w", "db": 3}
    assert url.seeds == [{"host": "a", "port": 26379, "username": None, "password": "s&t"}]
    assert "p/w" not in repr(url)


@pytest.mark.parametrize(
    "url",
    [
        "secret:6379",
        "http://secret",
        "redis://:123/secret@a",
        "redis://:123#secret@a",
        "redis://a:secret",
        "redis://secret,,b",
        "redis+sentinel://secret",
        "redis+sentinel://a/main/secret",
    ],
)
def test_a_malformed_url_is_rejected_without_being_quoted(url):
    with pytest.raises(SetupError, match="--redis-url") as error:
        parse_redis_url(url)
    assert "secret" not in str(error.value)
