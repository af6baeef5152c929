import pytest

from streamer.errors import SetupError
from streamer.kafka.clients import build_client, create_consumer, read_properties
from streamer.pipeline.settings import Settings


def test_properties_are_shared_unless_they_name_a_client(tmp_path):
    path = tmp_path / "kafka.properties"
    path.write_text("# note\n\nproducer/client.id=out\nclient.id = all\nsasl.password=a=b/#c\r\n")
    assert read_properties(path, "producer") == {"client.id": "out", "sasl.password": "a=b/#c"}
    assert read_properties(path, "consumer") == {"client.id": "all", "sasl.password": "a=b/#c"}


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("sasl.password secret", "line 1"),
        ("sasl.password: secret==", "line 1"),
        ("sasl.pasword=secret", "sasl.pasword"),
        ("enable.auto.offset.store=true", "railstream manages"),
        ("group.id=mine", "railstream manages"),
        ("check.crcs=false", "railstream manages"),
        ("security.protocol=SASL_PLAINTEXT", "has no Kerberos"),
    ],
)
def test_an_invalid_or_unsafe_property_is_rejected_without_its_value(tmp_path, line, expected_message):
    (path := tmp_path / "kafka.properties").write_text(line)
    with pytest.raises(SetupError, match=expected_message) as error:
        create_consumer(Settings(kafka_config=path), "group")
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    "lines",
    [["metadata.broker.list"], ["bootstrap.servers", "metadata.broker.list"], ["admin/metadata.broker.list"]],
)
def test_the_brokers_flag_overrides_the_file_under_either_name(tmp_path, lines):
    (path := tmp_path / "kafka.properties").write_text("\n".join(f"{name}=file:9092" for name in lines))
    for flag, expected in (("flag:9092", "flag:9092"), (None, "file:9092")):
        config = build_client(dict, "admin", Settings(brokers=flag, kafka_config=path), {})
        assert (config["bootstrap.servers"], config.get("metadata.broker.list")) == (expected, None)
