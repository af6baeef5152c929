import json
from datetime import date

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.errors import InvalidInputError
from streamer.pipeline.decoder import decode_value, read_request
from streamer.pipeline.issued_at import get_timestamp_day
from streamer.schema.limits import MAX_MESSAGE_BYTES, MAX_TEXT_CHARACTERS
from streamer.text.date_formats import parse_issued_at


def decode_request(value):
    return read_request(
        decode_value(value if isinstance(value, bytes) else value.encode(), "utf-8", "commands"), None
    )


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("G1次停运", "G1次停运"),
        ('{"text": "G1次停运", "other": 1, "id": null, "issued_at": null}', "G1次停运"),
        ('\ufeff \n{"text": "G1次停运"}', "G1次停运"),
        ("[甲站-乙站]工程车57001", "[甲站-乙站]工程车57001"),
        ('"天窗"取消', '"天窗"取消'),
        (json.dumps("G1次停运"), "G1次停运"),
        (json.dumps(json.dumps({"text": "G1次停运"})), "G1次停运"),
    ],
)
def test_text_is_found(value, text):
    assert decode_request(value).text == text


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ('{"text": "secret', "broken_json"),
        ('{"text": "secret"} trailing', "broken_json"),
        ('{"text": "secret \\ud800"}', "broken_json"),
        ('[{"text": "secret"}]', "not_an_object"),
        ("停运 secret".encode("gbk"), "not_utf8"),
        ("secret".encode("utf-16-le"), "not_utf8"),
        ("", "missing_text"),
        ('{"text": " \\u3000"}', "missing_text"),
        ('{"text": ["secret"]}', "missing_text"),
        ('{"text": "secret", "id": true}', "bad_id"),
        ('{"text": "secret", "id": 123456789012345678901234567890}', "bad_id"),
        pytest.param('{"text": "x", "meta": ' + "[" * 300 + "]" * 300 + "}", "too_deep", id="deep"),
        pytest.param('{"a": ' * 100_000, "broken_json", id="unclosed"),
        pytest.param("x" * (MAX_TEXT_CHARACTERS + 1), "text_too_long", id="long"),
        pytest.param("x" * (MAX_MESSAGE_BYTES + 1), "message_too_large", id="large"),
    ],
)
def test_an_input_error_names_the_cause_and_quotes_nothing(value, cause):
    with pytest.raises(InvalidInputError) as error:
        decode_request(value)
    assert error.value.cause == cause
    assert "secret" not in str(error.value)


def test_the_longest_text_fits_even_when_escaped():
    assert len(decode_request(json.dumps({"text": "停" * MAX_TEXT_CHARACTERS})).text) == MAX_TEXT_CHARACTERS


JSON_VALUES = st.recursive(
    st.booleans()
    | st.integers(-(10**30), 10**30)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@settings(derandomize=True)
@given(JSON_VALUES)
def test_meta_passes_through_unchanged(meta):
    fields = decode_value(json.dumps({"text": "x", "meta": meta}).encode(), "utf-8", "commands")
    assert json.loads(orjson.dumps(fields["meta"])) == meta


@settings(derandomize=True, max_examples=300)
@given(
    st.binary() | st.text('{}[]":,\\ text1') | st.fixed_dictionaries({"text": JSON_VALUES}).map(json.dumps)
)
def test_any_value_is_a_text_or_an_input_error(value):
    try:
        assert decode_request(value).text.strip()
    except InvalidInputError as error:
        assert error.cause in {"not_utf8", "broken_json", "not_an_object", "missing_text"}


@pytest.mark.parametrize(
    ("value", "day"),
    [
        ("2026-03-05", 5),
        ("2026-03-05 23:30", 5),
        ("2026-03-05T15:59:59Z", 5),
        ("2026-03-05T16:00:00Z", 6),
        ("2026-03-05T00:30:00+09:00", 4),
    ],
)
def test_issued_at_is_a_day_in_china(value, day):
    assert parse_issued_at(value) == date(2026, 3, day)


@pytest.mark.parametrize("value", ["2026-02-30", "", 17727, "0001-01-01T00:00:00Z", "9999-12-31"])
def test_an_unusable_issued_at_is_rejected(value):
    with pytest.raises(InvalidInputError, match="bad_issued_at"):
        parse_issued_at(value)


def test_only_a_timestamp_in_milliseconds_gives_a_day():
    assert get_timestamp_day(1772726400000) == date(2026, 3, 6)
    assert get_timestamp_day(1772726399999) == date(2026, 3, 5)
    assert {get_timestamp_day(value) for value in (None, -1, 1772726400, 1772726400000000)} == {None}
