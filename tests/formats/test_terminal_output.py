from types import SimpleNamespace

import orjson
import pytest

from streamer.operations.message_display import format_json_line, format_message
from streamer.pipeline.topics import Topics

TOPICS = Topics()


def render_value(value, topic="rail.incidents.raw", key=None):
    """Returns the output of `tail`, without and with --json."""
    properties = {
        "value": value,
        "topic": topic,
        "key": key,
        "partition": 0,
        "offset": 0,
        "timestamp": (1, 0),
    }
    message = SimpleNamespace(**{name: lambda each=each: each for name, each in properties.items()})
    return format_message(message, TOPICS, {}).plain, format_json_line(message, TOPICS, {}).decode()


@pytest.mark.parametrize("control", "\x7f\x80\x85\x9b\x9f\u061c\u200e\u200f\u2028\u202a\u202e\u2066\u2069")
def test_bidi_and_c1_controls_are_escaped(control):
    record = {
        "schema": "command.v1",
        "id": control,
        "text": f"\\{control}30人",
        "actions": [{"kind": control, "timetable": [{control: control}]}],
    }
    plain, json_line = render_value(orjson.dumps(record), key=control.encode())
    assert control not in plain + json_line
    assert f"\\u{ord(control):04x}30人" in plain
    assert orjson.loads(json_line) == record


def test_an_incident_change_is_shown_with_both_grades_and_the_toll():
    change = {"schema": "incident-change.v1", "change": "escalated", "previous_grade": "general_a"}
    value = orjson.dumps(change | {"grade": "major", "toll": {"deaths": 10}})
    assert render_value(value, TOPICS.changes)[0].splitlines()[1:] == [
        "  change: escalated",
        "  previous_grade: general_a",
        "  grade: major",
        "  toll: deaths=10",
    ]


def test_a_framed_envelope_is_shown_as_its_payload():
    payload = {"事故概况": "脱轨"}
    plain, json_line = render_value(b"\0\0\0\0\1" + orjson.dumps({"schema": {}, "payload": payload}))
    assert ("text: 脱轨" in plain, orjson.loads(json_line)) == (True, payload)
    assert "cause: unsupported_format" in render_value(b"\0\0\0\0\1\x02a")[0]


@pytest.mark.parametrize("depth", [250, 251, 253, 254, 255, 1023, 1024, 100_000])
def test_a_deep_value_is_shown_with_the_cause(depth):
    plain, json_line = render_value(f'{{"review": {"[" * depth}{"]" * depth}}}'.encode(), "rail.review")
    assert (
        ("cause: too_deep" in plain) == (orjson.loads(json_line).get("cause") == "too_deep") == (depth > 250)
    )


def test_a_record_is_shown_with_the_columns_of_its_task():
    facts = [{"name": "train", "value": "freight"}, {"name": "deaths", "value": 3}]
    record = {"schema": "incident.v1", "status": "ok", "grade": "major", "item": None}
    plain, _ = render_value(orjson.dumps({**record, "facts": facts, "basis": {"rule": None}}), "rail.review")
    assert plain.splitlines()[1:] == ["  facts: train=freight deaths=3", "  grade: major", "  status: ok"]
    reduced, _ = render_value(orjson.dumps(record), "rail.review")
    assert reduced.splitlines()[1:] == ["  grade: major", "  status: ok"]
