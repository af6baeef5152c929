import orjson
import pytest

from streamer.errors import InvalidInputError
from streamer.pipeline.decoder import decode_value

META = {"serial": 10**30}
PAYLOAD = '{"事故编号": "A", "text": "脱轨", "meta": {"serial": %d}}' % META["serial"]  # noqa: UP031
ENVELOPE = f'{{"schema": {{"type": "struct"}}, "payload": {PAYLOAD}}}'
STRING_ENVELOPE = orjson.dumps({"schema": None, "payload": PAYLOAD}).decode()
ENCODINGS = ["utf-8", "gb18030", "utf-16", "utf-16-le", "utf-16-be"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("content", [PAYLOAD, ENVELOPE, STRING_ENVELOPE], ids=["bare", "object", "string"])
def test_frames_and_envelopes_are_removed(content, encoding):
    frames = [b"\0" + schema_id.to_bytes(size) for size in (4, 8) for schema_id in (1, ord("{"), 100_001)]
    framed = [frame + content.encode(each) for frame in frames for each in ("utf-8", encoding)]
    for value in [content.encode(encoding), *framed]:
        fields = decode_value(value, encoding, "incidents")
        assert (fields["id"], fields["text"]) == ("A", "脱轨")
        assert orjson.dumps(fields["meta"]) == b'{"serial":%d}' % META["serial"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    "payload", [b"\x0c" + "脱轨".encode(), b"\0\n\x06" + "脱轨".encode()], ids=["avro", "protobuf"]
)
def test_a_binary_payload_is_named(payload, encoding):
    with pytest.raises(InvalidInputError, match=r"unsupported_format: .*Avro and Protobuf"):
        decode_value(b"\0\0\0\0\x07" + payload, encoding, "commands")


def test_utf16_text_that_starts_with_a_zero_byte_is_no_frame():
    assert decode_value("G1{}次停运".encode("utf-16-be"), "utf-16-be", "commands") == {"text": "G1{}次停运"}
    with pytest.raises(InvalidInputError, match="not_utf8"):
        decode_value(PAYLOAD.encode("utf-16-be"), "utf-8", "commands")


@pytest.mark.parametrize(
    ("value", "cause"),
    [(b'\0\0\0\0\x07{"text": "x', "broken_json"), (b'{"schema": null, "payload": null}', "not_an_object")],
)
def test_an_invalid_payload_has_a_specific_cause(value, cause):
    with pytest.raises(InvalidInputError, match=cause):
        decode_value(value, "utf-8", "commands")
