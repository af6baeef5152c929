from contextlib import closing
from dataclasses import replace

import pytest

from streamer.pipeline.messages import InputMessage
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.settings import PipelineSettings
from tests.word_task import WordTask


class TwoPredictorTask(WordTask):
    """Also reverses each text's first word. The predictors share a type, so only the key separates them."""

    def __init__(self, reversal_version="words-1"):
        super().__init__()
        self.reversed_batches = []
        self.reversal_predictor = replace(
            self.predictor,
            name="reversal",
            version=reversal_version,
            get_inputs=lambda prepared: prepared.words[:1],
            predict=self.reverse_words,
        )
        self.predictors.append(self.reversal_predictor)

    def reverse_words(self, words):
        self.reversed_batches.append(list(words))
        return [word[::-1] for word in words]

    def postprocess_predictions(self, prepared, predictions):
        result = super().postprocess_predictions(prepared, predictions)
        (result.fields["reversed"],) = predictions[self.reversal_predictor]
        return result


def process_texts(pipeline, *texts):
    results = pipeline.process([InputMessage(text.encode(), {"line": 1}) for text in texts])
    return [(result.record["words"], result.record["reversed"]) for result in results]


def test_each_predictor_is_batched_and_cached_separately():
    pipeline = Pipeline(task := TwoPredictorTask(), PipelineSettings())
    assert process_texts(pipeline, "ab cd", "ef", "ab") == [
        (["AB", "CD"], "ba"),
        (["EF"], "fe"),
        (["AB"], "ba"),
    ]
    assert process_texts(pipeline, "cd ab", "ef gh") == [(["CD", "AB"], "dc"), (["EF", "GH"], "fe")]
    assert task.predicted_batches == [["ab", "cd", "ef"], ["gh"]]
    assert task.reversed_batches == [["ab", "ef"], ["cd"]]


@pytest.mark.parametrize(("version", "expected_batches"), [("words-1", []), ("reversal-2", [["ab"]])])
def test_a_new_version_invalidates_only_that_predictor_in_redis(redis_server, version, expected_batches):
    settings = PipelineSettings(redis_url=redis_server.url, redis_timeout_ms=5000)
    for task in (TwoPredictorTask(), TwoPredictorTask(version)):
        with closing(Pipeline(task, settings)) as pipeline:
            assert process_texts(pipeline, "ab cd") == [(["AB", "CD"], "ba")]
    assert (task.predicted_batches, task.reversed_batches) == ([], expected_batches)
