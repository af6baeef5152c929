import orjson
import pytest

from streamer.pipeline.messages import InputMessage
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.router import OutputRouter
from streamer.pipeline.settings import PipelineSettings
from streamer.pipeline.topics import Topics

DEPTHS = (251, 253, 254, 255, 256, 1022, 1023, 1024, 1025, 100_000)
NESTED = {
    f"{name}-{depth}": opening * depth + '"secret]"' + closing * depth
    for depth in DEPTHS
    for name, opening, closing in (("array", "[", "]"), ("object", '{"a":', "}"))
}
UNREADABLE = {"nan": "NaN", "overflow": "1e999", "surrogate": '"secret\\ud800"', "digits": "9" * 5000}
UNUSABLE = NESTED | UNREADABLE


def process_value(task, value):
    (result,) = Pipeline(task, PipelineSettings()).process([InputMessage(value.encode(), {"offset": 7})])
    return OutputRouter(task.spec.name, Topics()).route(result), orjson.loads(result.serialized)


@pytest.mark.parametrize("field", ["id", "issued_at", "meta"])
@pytest.mark.parametrize("value", UNUSABLE.values(), ids=UNUSABLE)
def test_an_unusable_optional_field_does_not_suppress_an_alert(create_word_task, field, value):
    outputs, record = process_value(create_word_task(), f'{{"{field}": {value}, "text": "major"}}')
    assert [output.topic for output in outputs] == ["rail.alerts.major", "rail.incidents.graded"]
    assert (record["id"], record["status"], "meta" in record) == ("7", "ok", False)
    (warning,) = record["warnings"]
    assert f"`{field}`" in warning
    assert "secret" not in warning


@pytest.mark.parametrize("value", NESTED.values(), ids=NESTED)
def test_other_tasks_reject_deep_meta(create_word_task, value):
    (dead_letter,), record = process_value(create_word_task("commands"), f'{{"meta": {value}, "text": "x"}}')
    assert (dead_letter.topic, record["cause"]) == ("rail.dead-letter", "too_deep")


@pytest.mark.parametrize("value", NESTED.values(), ids=NESTED)
def test_a_deep_value_is_never_read_as_text(create_word_task, value):
    for content in (value, f'{{"text": {value}}}'):
        outputs, record = process_value(create_word_task(), content)
        assert record["cause"] in ("too_deep", "not_an_object", "missing_text")
        assert [output.topic for output in outputs] == ["rail.dead-letter", "rail.alerts.ungraded"]


def test_meta_at_the_depth_limit_passes(create_word_task):
    meta = "[" * 250 + "]" * 250
    _, record = process_value(create_word_task("commands"), f'{{"meta": {meta}, "text": "x"}}')
    assert orjson.dumps(record["meta"]).decode() == meta


def test_a_task_that_uses_no_date_only_warns_of_an_unusable_one(create_word_task):
    _, record = process_value(create_word_task("hazards"), '{"issued_at": "soon", "text": "x"}')
    assert (record["status"], record["warnings"][0].partition(":")[0]) == ("ok", "bad_issued_at")
