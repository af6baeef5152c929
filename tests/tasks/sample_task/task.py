from streamer.inference.predictors import Predictor
from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.protocol import TaskResult
from tests.tasks.sample_task.spec import SPEC


class SignalTask:
    """One predictor reads each word, and the other reads the whole text."""

    spec = SPEC

    def __init__(self, directory, settings):
        self.model_version, self.resource_hashes = directory.version, {}
        self._separator = settings.word_separator
        self._words = Predictor(
            name="words",
            version=directory.version,
            prediction_type=str,
            get_inputs=lambda words: words,
            predict=lambda inputs: list(map(str.upper, inputs)),
        )
        self._length = Predictor(
            name="length",
            version=directory.version,
            prediction_type=int,
            get_inputs=lambda words: ["".join(words)],
            predict=lambda inputs: list(map(len, inputs)),
        )
        self.predictors = [self._words, self._length]

    def preprocess_request(self, request):
        return request.text.split(self._separator)

    def postprocess_predictions(self, prepared, predictions):
        (length,) = predictions[self._length]
        reasons = [ReviewReason(ReviewCode.TOO_SHORT)] if length < 3 else []
        return TaskResult({"words": list(predictions[self._words]), "length": length}, reasons, 1.0)
