"""A small task whose behaviour a test controls through keywords in the text."""

import os
from dataclasses import replace
from operator import attrgetter
from types import MappingProxyType, SimpleNamespace

import pytest

from streamer.errors import InvalidInputError
from streamer.inference.predictors import Predictor
from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.protocol import TaskResult
from streamer.tasks.registry import TASKS
from streamer.tasks.spec import TaskRequest


class WordTask:
    """Its model upper-cases each word. Keywords: a grade, worse, uncertain, reject, poison, oversized."""

    resource_hashes = MappingProxyType({"rules": "rules-1"})

    def __init__(self, name="incidents", model_version="words-1"):
        self.spec = replace(TASKS[name], schema="words.v1", warm_up_request=TaskRequest("warm-up"))
        self.model_version = model_version
        self.predicted_batches = []
        self.before_predict = lambda model_inputs: None
        self.predictor = Predictor(
            name="words",
            version=model_version,
            prediction_type=str,
            get_inputs=attrgetter("words"),
            predict=self.predict,
        )
        self.predictors = [self.predictor]

    def preprocess_request(self, request):
        if "reject" in request.text:
            raise InvalidInputError("unsupported_text", "the task rejects this text")
        return SimpleNamespace(words=request.text.split(), day=request.issued_on or request.received_on)

    def predict(self, model_inputs):
        self.before_predict(model_inputs)
        self.predicted_batches.append(list(model_inputs))
        for word in model_inputs:
            if word.startswith("poison"):
                raise ValueError(f"cannot read {word}")
        return [word.upper() for word in model_inputs]

    def postprocess_predictions(self, prepared, predictions):
        words = list(predictions[self.predictor])
        grade = next((word for word in prepared.words if word in ("major", "general_a")), "none")
        fields = {"words": words, "grade": grade, "day": prepared.day}
        if "WORSE" in words:
            fields["max_grade"] = "especially_major"
        if "OVERSIZED" in words:
            fields["padding"] = os.urandom(20_000).hex()
        reasons = (
            [ReviewReason(ReviewCode.LOW_CONFIDENCE, "the text has the keyword")]
            if "UNCERTAIN" in words
            else []
        )
        return TaskResult(fields, reasons, 0.5)


@pytest.fixture
def create_word_task():
    """The class, so that a test can create several."""
    return WordTask
