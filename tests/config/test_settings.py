import traceback

import pytest

from streamer.errors import SetupError
from streamer.pipeline.settings import PipelineSettings, Settings

SECRET = "secret-value"
REDIS_URL = f"redis://:{SECRET}@127.0.0.1/0"


def assert_rejected_without_secret(settings_class, name, values):
    with pytest.raises(SetupError, match=f"`{name}` is invalid") as error:
        settings_class(**values)
    assert SECRET not in "".join(traceback.format_exception(error.value))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("threads", -1),
        ("threads", 0),
        ("threads", "2"),
        ("threads", True),
        ("device", "tpu"),
        ("models", 7),
        ("cache_entries", -1),
        ("cache_ttl_s", 0),
        ("redis_timeout_ms", 0.5),
        ("log_level", "verbose"),
        ("redis_url", REDIS_URL.encode()),
        ("redis_url", [REDIS_URL]),
    ],
)
def test_an_invalid_pipeline_setting_is_named_and_no_secret_is_quoted(name, value):
    assert_rejected_without_secret(PipelineSettings, name, {"redis_url": REDIS_URL, name: value})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("batch_size", 0),
        ("batch_wait_ms", 10_001),
        ("http_port", 65_536),
        ("topic_partitions", 0),
        ("exactly_once", "yes"),
        ("console_token", SECRET.encode()),
    ],
)
def test_an_invalid_worker_setting_is_named_and_no_secret_is_quoted(name, value):
    values = {"redis_url": REDIS_URL, "console_token": SECRET, name: value}
    assert_rejected_without_secret(Settings, name, values)


def test_boundary_values_are_accepted_and_the_repr_omits_secrets():
    settings = Settings(threads=1, cache_entries=0, http_port=0, redis_url=REDIS_URL, console_token=SECRET)
    assert (settings.threads, settings.cache_entries, settings.http_port) == (1, 0, 0)
    assert SECRET not in repr(settings)
