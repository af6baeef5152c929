"""Every secret here starts with SECRET_PREFIX, and the log level is debug."""

import logging
from contextlib import closing

import pytest
import redis

from streamer.cache.prediction_cache import PredictionCache
from streamer.pipeline.settings import PipelineSettings

SECRET_PREFIX = "secret-"


def build_sasl_properties(mechanism, password="secret-kafka"):
    return {"sasl.mechanism": mechanism, "sasl.username": "rail", "sasl.password": password}


def build_redis_url(server, authority, password="secret-redis", host="127.0.0.1"):
    return f"rediss://:{password}@{host}:{server.tls_port}/0?ssl_ca_certs={authority.cert}"


@pytest.fixture
def spawn_secure_worker(kafka_server, spawn_worker, certificates, tmp_path):
    def spawn(protocol, properties, **settings):
        shared_properties = {
            "security.protocol": protocol,
            "ssl.ca.location": certificates.trusted.cert,
            "debug": "all",
        }
        config = tmp_path / "kafka.properties"
        config.write_text(
            "".join(f"{name}={value}\n" for name, value in (shared_properties | properties).items())
        )
        brokers = kafka_server.secure_addresses[protocol]
        return spawn_worker(
            tasks="commands", brokers=brokers, kafka_config=config, log_level="debug", **settings
        )

    return spawn


@pytest.mark.parametrize("login", ["PLAIN", "SCRAM-SHA-512", "certificate"])
def test_a_message_is_processed_and_no_secret_or_text_is_shown(
    kafka, spawn_secure_worker, secure_redis, certificates, login
):
    trusted = certificates.trusted
    mutual_tls = {
        "ssl.certificate.location": trusted.cert,
        "ssl.key.location": trusted.key,
        "ssl.key.password": "secret-key",
    }
    protocol, properties = (
        ("SSL", mutual_tls) if login == "certificate" else ("SASL_SSL", build_sasl_properties(login))
    )
    kafka.create_topic("commands.raw")
    kafka.send_messages("commands.raw", "{洛阳", "2026年3月5日洛阳龙门开G31次停运。")
    cache = {"redis_url": build_redis_url(secure_redis, trusted), "redis_timeout_ms": 5000}
    worker = spawn_secure_worker(protocol, properties, exactly_once=login == "SCRAM-SHA-512", **cache)
    assert kafka.read_records("commands.parsed", 1)[0]["actions"][0]["trains"] == ["G31"]
    output = worker.request_endpoint("/metrics")[1]
    worker.stop()

    assert redis.Redis("127.0.0.1", secure_redis.port, password="secret-redis").dbsize() == 1
    assert worker.find_log_lines("security.protocol")  # librdkafka has logged its whole configuration
    output += worker.log_path.read_text()
    assert SECRET_PREFIX not in output and "洛阳" not in output


@pytest.mark.parametrize("invalid_part", ["password", "authority"])
def test_a_wrong_password_or_an_untrusted_broker_stops_the_worker_with_advice(
    spawn_secure_worker, certificates, invalid_part
):
    properties, expected_properties = {
        "password": (build_sasl_properties("SCRAM-SHA-512", "secret-wrong"), "sasl.*"),
        "authority": (
            build_sasl_properties("PLAIN") | {"ssl.ca.location": certificates.untrusted.cert},
            "ssl.*",
        ),
    }[invalid_part]
    worker = spawn_secure_worker("SASL_SSL", properties)
    assert worker.process.wait(90) == 2
    assert worker.find_log_lines(f"Check the {expected_properties} lines")
    assert SECRET_PREFIX not in worker.log_path.read_text()


@pytest.mark.parametrize("invalid_part", ["password", "authority", "name"])
def test_an_unverified_redis_receives_no_prediction(
    secure_redis, certificates, create_word_task, caplog, invalid_part
):
    caplog.set_level(logging.DEBUG)
    url = {
        "password": build_redis_url(secure_redis, certificates.trusted, password="secret-wrong"),
        "authority": build_redis_url(secure_redis, certificates.untrusted),
        "name": build_redis_url(secure_redis, certificates.trusted, host="localhost"),
    }[invalid_part]
    with closing(PredictionCache(PipelineSettings(redis_url=url, redis_timeout_ms=5000))) as cache:
        assert cache.get_predictions(create_word_task().predictor, ["a"]) == ["A"]
    assert redis.Redis("127.0.0.1", secure_redis.port, password="secret-redis").dbsize() == 0
    assert "going on without it" in caplog.text
    assert SECRET_PREFIX not in caplog.text
