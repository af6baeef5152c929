import shutil
import socket
from importlib.metadata import distributions

import onnxruntime
import pytest

from streamer.inference.model_directory import STARTER_MODELS
from streamer.inference.sessions import CPU
from streamer.operations.doctor.cache import check_redis
from streamer.operations.doctor.kafka import check_kafka
from streamer.operations.doctor.models import WHEELS, check_wheels
from streamer.operations.redaction import redact_secrets
from streamer.pipeline.settings import Settings


def parse_report(result):
    rows = (line.split(maxsplit=2) for line in result.stdout.splitlines())
    return {subject: (level, text) for level, subject, text in rows}


@pytest.fixture
def check_topics(kafka):
    def check(**overrides):
        settings = Settings(
            brokers=kafka.address,
            topic_prefix=kafka.prefix,
            tasks="commands",
            topic_partitions=1,
            **overrides,
        )
        return [(level, text) for level, subject, text in check_kafka(settings, 30) if subject == "topics"]

    return check


def test_a_healthy_installation_passes_and_is_not_modified(kafka, invoke_subcommand, redis_server):
    arguments = ["--tasks", "incidents", "--device", "cpu", "--timeout-s", 30]
    result = invoke_subcommand("doctor", *arguments, RAILSTREAM_REDIS_URL=redis_server.url)
    levels = {subject: level for subject, (level, _) in parse_report(result).items()}
    expected_levels = dict.fromkeys(["runtime", "device", "incidents", "brokers", "delivery", "redis"], "ok")
    assert (result.exit_code, levels) == (0, {**expected_levels, "topics": "warn"})
    assert not any(name.startswith(kafka.prefix) for name in kafka.admin.list_topics(timeout=30).topics)
    assert all(redis_server.client.ttl(key) > 0 for key in redis_server.client.scan_iter())


def test_every_fault_is_reported_with_its_fix_and_no_secret(invoke_subcommand, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CPU])
    shutil.copytree(STARTER_MODELS / "incidents", tmp_path / "incidents")
    (tmp_path / "incidents" / "model.onnx").write_bytes(b"cut")
    (config := tmp_path / "kafka.properties").write_text(
        "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username=u\nsasl.password=hunter2\n"
    )
    with socket.create_server(
        ("127.0.0.1", 0)
    ) as unresponsive_server:  # accepts connections and never responds
        address = f"127.0.0.1:{unresponsive_server.getsockname()[1]}"
        result = invoke_subcommand(
            *("doctor", "--tasks", "incidents", "--device", "cuda", "--models", tmp_path),
            *("--brokers", address, "--kafka-config", config, "--timeout-s", 0.3),
            RAILSTREAM_REDIS_URL=f"redis://:hunter2@{address}",
        )
    failures = {subject: text for subject, (level, text) in parse_report(result).items() if level == "FAIL"}
    fixes = {
        "device": "--device cpu",
        "incidents": "export it",
        "brokers": "--brokers",
        "redis": "Start Redis",
    }
    assert (result.exit_code, failures.keys()) == (1, fixes.keys())
    assert all(fix in failures[subject] for subject, fix in fixes.items()), failures
    assert "hunter2" not in result.output + "".join(capfd.readouterr())


def test_a_secret_that_a_library_quotes_is_masked(tmp_path):
    (config := tmp_path / "kafka.properties").write_text("producer/sasl.password=p(w\nsasl.username=ann\n")
    assert redact_secrets('ann gave "p(w".', Settings(kafka_config=config)) == 'ann gave "***".'


def test_missing_topics_and_lossy_dead_letter_configs_are_reported(kafka, check_topics):
    for name in ("commands.raw", "commands.parsed", "dead-letter"):
        kafka.create_topic(name)
    ((level, text),) = check_topics(create_topics=False)
    assert level == "FAIL" and text.startswith(f"Missing: {kafka.get_topic_name('review')}.")
    kafka.create_topic("review")
    assert check_topics() == [("ok", "all 4 are there")]

    config = {"retention.ms": "1000", "cleanup.policy": "compact", "max.message.bytes": "1000"}
    kafka.create_topic("lossy", config=config)
    results = check_topics(topics=f"rail.dead-letter={kafka.get_topic_name('lossy')}")
    assert [(level, text.split("Set ")[1].split("=")[0]) for level, text in results] == [
        ("FAIL", "retention.ms"),
        ("FAIL", "cleanup.policy"),
        ("warn", "max.message.bytes"),
    ]


def test_each_redis_error_has_a_specific_fix(redis_server):
    def check_credentials(credentials):
        url = redis_server.url.replace("//", f"//{credentials}@")
        ((level, _, text),) = check_redis(Settings(redis_url=url), 30)
        assert "hunter" not in text
        return f"{level} {text}"

    admin = redis_server.client
    admin.execute_command("ACL", "SETUSER", "reader", "on", ">hunter2", "~*", "+@connection", "+@read")
    admin.config_set("requirepass", "hunter2")
    assert check_credentials(":hunter2").startswith("ok")
    assert "Correct the user and password" in check_credentials(":hunter3")
    assert "Allow this user" in check_credentials("reader:hunter2")
    assert "percent-encoded" in check_credentials(":hunter/2")
    admin.config_set("maxmemory", 1)
    assert "maxmemory-policy" in check_credentials(":hunter2")


@pytest.mark.parametrize(
    ("installed", "level", "expected_text"),
    [
        ([], "FAIL", "pip install"),
        (WHEELS[1:], "ok", "onnxruntime-gpu 1.0"),
        (WHEELS, "FAIL", "pip uninstall"),
    ],
)
def test_exactly_one_onnxruntime_wheel(tmp_path, monkeypatch, installed, level, expected_text):
    for name in installed:
        (directory := tmp_path / f"{name.replace('-', '_')}-1.0.dist-info").mkdir()
        (directory / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    monkeypatch.setattr(
        "streamer.operations.doctor.models.distributions",
        lambda name: distributions(name=name, path=[str(tmp_path)]),
    )
    result = check_wheels()
    assert result.level == level and expected_text in result.text
