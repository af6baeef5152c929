"""A loaded task: it preprocesses a request, has its predictors run, and postprocesses their predictions.

The cache surrounds the predictors. Dates, rule tables and anything else that can change without a new model
version belong in preprocessing or postprocessing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from streamer.errors import InvalidInputError
from streamer.inference.predictors import Predictions, Predictor
from streamer.schema.envelope import TaskFields
from streamer.schema.review_reasons import ReviewReason
from streamer.tasks.spec import TaskRequest, TaskSpec


@dataclass(frozen=True, slots=True)
class TaskResult[FieldsT: TaskFields]:
    fields: FieldsT  # what the task adds to the record
    review_reasons: list[ReviewReason]  # empty means the status "ok"
    confidence: float


class Task[PreparedT, FieldsT: TaskFields](Protocol):
    """Its constructor takes a ModelDirectory and an instance of `spec.settings_class`."""

    @property
    def spec(self) -> TaskSpec: ...

    @property
    def model_version(self) -> str: ...

    @property
    def predictors(self) -> Sequence[Predictor[PreparedT, Any]]: ...

    @property
    def resource_hashes(self) -> Mapping[str, str]:
        """For each of the task's own options, the content hash of the file that it loaded; "" if none."""

    def preprocess_request(self, request: TaskRequest) -> PreparedT:
        """Raises InvalidInputError for a text that the task cannot take."""

    def postprocess_predictions(self, prepared: PreparedT, predictions: Predictions) -> TaskResult[FieldsT]:
        """May raise InvalidInputError."""


type AnyTask = Task[Any, Any]


def validate_text(text: str, noun: str, max_characters: int, advice: str) -> None:
    if len(text) > max_characters:
        raise InvalidInputError(
            "text_too_long",
            f"the {noun} has {len(text):,} characters; the limit is {max_characters:,}. {advice}",
        )
    if not any(map(str.isalnum, text)):
        raise InvalidInputError("missing_text", f"the {noun} has no words")
