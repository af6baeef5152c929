from datetime import date

import orjson
import pytest

from streamer.errors import Fault
from streamer.inference.predictors import predict_batch
from streamer.pipeline.messages import InputMessage
from streamer.pipeline.processor import MAX_CONSECUTIVE_FAILURES, Pipeline
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.registry import TASKS, load_task


@pytest.fixture
def task(create_word_task):
    return create_word_task()


@pytest.fixture
def process_values(task):
    pipeline = Pipeline(task, PipelineSettings())

    def run(*values):
        values = [orjson.dumps(value) if isinstance(value, dict) else value.encode() for value in values]
        messages = [InputMessage(value, {"line": line}) for line, value in enumerate(values)]
        return [result.record for result in pipeline.process(messages)]

    return run


def test_each_message_gets_its_predictions_from_one_model_call(process_values, task):
    records = process_values("a b", "{broken", {"id": 0, "text": "reject"}, "b c a")
    assert [record.get("words") for record in records] == [["A", "B"], None, None, ["B", "C", "A"]]
    assert [record.get("cause") for record in records] == [None, "broken_json", "unsupported_text", None]
    assert [record["id"] for record in records] == ["0", "1", 0, "3"]
    assert task.predicted_batches == [["a", "b", "c"]]


def test_a_cached_prediction_still_gets_the_new_date(process_values, task):
    days = [process_values({"text": "a", "issued_at": f"2026-03-0{day}"})[0]["day"] for day in (1, 2)]
    assert days == [date(2026, 3, 1), date(2026, 3, 2)]
    assert task.predicted_batches == [["a"]]


def test_a_poison_message_alone_is_rejected_and_never_quoted(process_values, caplog):
    records = process_values("a", {"id": "p", "text": "poison-secret"}, "b")
    assert [record["status"] for record in records] == ["ok", "error", "ok"]
    assert (records[1]["id"], records[1]["cause"]) == ("p", "processing_failed")
    assert "ValueError" in records[1]["detail"]
    assert "secret" not in records[1]["detail"] + caplog.text


def test_a_transient_failure_rejects_no_message(process_values, task):
    failures = [MemoryError()]

    def fail_once(_):
        if failures:
            raise failures.pop()

    task.before_predict = fail_once
    assert process_values("a")[0]["words"] == ["A"]


def test_a_failing_model_is_a_fault_even_with_cache_hits(process_values, task):
    process_values("a")
    task.before_predict = lambda _: 1 / 0
    with pytest.raises(Fault, match="known-good text"):
        process_values("a", "b")


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("Failed to allocate memory for a buffer")])
def test_out_of_memory_is_a_fault_unless_the_message_is_huge(process_values, task, error):
    def fail_except_on_warm_up(words):
        if words != ["warm-up"]:
            raise error

    task.before_predict = fail_except_on_warm_up
    assert process_values("x" * 100_000)[0]["cause"] == "processing_failed"
    with pytest.raises(Fault, match="out of memory"):
        process_values("a")


def test_consecutive_distinct_failures_are_a_fault_though_the_self_test_passes(process_values):
    for index in range(MAX_CONSECUTIVE_FAILURES - 1):
        assert process_values(f"poison{index}")[0]["status"] == "error"
    with pytest.raises(Fault, match="in a row"):
        process_values("poison")


def test_repeated_or_scattered_poison_is_no_fault(process_values):
    scattered = [text for index in range(50) for text in (f"poison{index}", "fine")]
    records = process_values(*scattered, *["poison"] * 50)
    assert [record["status"] for record in records] == ["error", "ok"] * 50 + ["error"] * 50


@pytest.mark.parametrize("name", TASKS)
def test_the_warm_up_request_reaches_every_predictor(name, summarisers):
    task = load_task(name, PipelineSettings(models=summarisers))
    prepared = task.preprocess_request(task.spec.warm_up_request)
    assert task.predictors
    (predictions,) = predict_batch(task.predictors, [prepared])
    assert all(predictions[predictor] for predictor in task.predictors)
