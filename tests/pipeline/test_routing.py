import orjson
import pytest

from streamer.errors import SetupError
from streamer.pipeline.messages import InputMessage
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.router import OutputRouter
from streamer.pipeline.settings import PipelineSettings
from streamer.pipeline.topics import Topics
from streamer.tasks.registry import TASKS


def route_value(task, value, headers=(), key=b"k"):
    message = InputMessage(value.encode(), {"topic": "in", "partition": 0, "offset": 7}, key, headers)
    (result,) = Pipeline(task, PipelineSettings()).process([message])
    return OutputRouter(task.spec.name, Topics()).route(result)


@pytest.mark.parametrize(
    ("task", "text", "topics"),
    [
        ("incidents", "calm", ["incidents.graded"]),
        ("incidents", "general_a", ["alerts.general-a", "incidents.graded"]),
        ("incidents", "major uncertain", ["alerts.major", "incidents.graded", "review"]),
        ("incidents", "uncertain", ["incidents.graded", "review", "alerts.ungraded"]),
        (
            "incidents",
            "major worse uncertain",
            ["alerts.major", "alerts.possible", "incidents.graded", "review"],
        ),
        (
            "incidents",
            "worse uncertain",
            ["alerts.possible", "incidents.graded", "review", "alerts.ungraded"],
        ),
        ("incidents", "{", ["dead-letter", "alerts.ungraded"]),
        ("commands", "major uncertain", ["commands.parsed", "review"]),
        ("commands", "{", ["dead-letter"]),
        ("hazards", "calm", ["hazards.classified"]),
    ],
)
def test_a_result_is_routed_by_task_grade_and_status(create_word_task, task, text, topics):
    assert [output.topic for output in route_value(create_word_task(task), text)] == [
        f"rail.{name}" for name in topics
    ]


def test_the_notice_of_a_rejected_incident_identifies_it(create_word_task):
    _, notice = route_value(create_word_task(), '{"id": "i-1", "text": "reject", "meta": [1]}')
    assert orjson.loads(notice.value) == {
        "id": "i-1",
        "schema": "ungraded.v1",
        "status": "review",
        "cause": "unsupported_text",
        "review": ["unsupported_text: the task rejects this text"],
        "confidence": 0.0,
        "model": None,
        "reported_at": None,
        "source": {"topic": "in", "partition": 0, "offset": 7},
        "meta": [1],
    }


@pytest.mark.parametrize(
    ("fields", "kafka_key", "expected_key"),
    [
        ({"id": "A-1"}, b"k", b"k"),
        ({"id": "A-1"}, None, b"A-1"),
        ({"id": "A-1"}, b"", b"A-1"),
        ({"id": 0}, None, b"0"),
        ({"编号": "3", "事故编号": "A-1"}, None, b"A-1"),
        ({"编号": "3", "事故编号": ""}, None, None),
        ({"序号": 3}, None, None),
        ({"row_number": 3}, None, None),
        ({"命令号": "501"}, None, None),
        ({"id": "待定"}, None, None),
        ({"id": "—"}, None, None),
        ({"id": [1]}, None, None),
        ({}, None, None),
    ],
)
def test_an_output_without_a_key_takes_only_the_senders_id(create_word_task, fields, kafka_key, expected_key):
    outputs = route_value(
        create_word_task(), orjson.dumps({"text": "major uncertain", **fields}).decode(), key=kafka_key
    )
    assert [output.key for output in outputs] == [expected_key] * 3
    dead_letter, notice = route_value(
        create_word_task(), orjson.dumps({"text": "reject", **fields}).decode(), key=kafka_key
    )
    assert (dead_letter.key, notice.key) == (kafka_key, expected_key)


def test_a_resubmitted_dead_letter_has_one_explanation(create_word_task):
    (first,) = route_value(create_word_task("commands"), "{", [("origin", b"desk")])
    (second,) = route_value(create_word_task("commands"), "{", first.headers)
    assert second.headers == first.headers


def test_topics_can_be_renamed():
    topics = Topics("test", "rail.review=desk, rail.alerts.general-d = minor")
    assert (topics.review, topics.alerts["general_d"]) == ("desk", "minor")
    assert topics.inputs["commands"] == "test.commands.raw"


def test_every_registered_task_has_topics():
    assert TASKS.keys() <= Topics().inputs.keys()


@pytest.mark.parametrize(
    ("renames", "expected_message"),
    [
        ("rail.reveiw=desk", "rail.reveiw"),
        ("rail.review=^rail.*", "Kafka allows"),
        ("rail.review", "Kafka allows"),
        ("rail.dead-letter=rail.commands.raw", "second use"),
    ],
)
def test_an_invalid_rename_is_rejected(renames, expected_message):
    with pytest.raises(SetupError, match=expected_message):
        Topics(renames=renames)
