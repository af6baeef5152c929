"""The `literature` task: generates a one-line summary of a technical abstract."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from streamer.config.groups import TaskSettings
from streamer.inference.model_directory import ModelDirectory
from streamer.inference.predictors import Predictions, Predictor, UnitFloat
from streamer.inference.seq2seq import Seq2SeqModel
from streamer.schema.review_reasons import ReviewCode, ReviewReason, describe_low_confidence
from streamer.tasks.literature.drafting import draft_from_source
from streamer.tasks.literature.schema import LiteratureFields
from streamer.tasks.literature.spec import SPEC
from streamer.tasks.literature.vocabulary import (
    BEGIN,
    STOP,
    SYMBOLS,
    UNKNOWN,
    SummaryVocabulary,
    TokenizedSource,
    detokenize_entries,
)
from streamer.tasks.protocol import TaskResult, validate_text
from streamer.tasks.spec import TaskRequest
from streamer.text.language import check_language

MAX_CHARACTERS = 20_000  # a typical abstract has a few hundred
MIN_CHARACTERS = 30
_REPEATED_PHRASE = re.compile(r"([\u4e00-\u9fff]{4}).*\1")
_PAIRED_MARKS = ("（）", "“”", "《》", "[]", '""')


class GeneratorOutput(NamedTuple):
    entries: str  # joined by spaces
    confidence: UnitFloat  # their geometric mean probability


@dataclass(frozen=True, slots=True)
class PreparedAbstract:
    model_inputs: list[str]
    source: TokenizedSource
    review_reasons: list[ReviewReason]


def remove_unpaired_marks(summary: str) -> str:
    """The model may copy one bracket of a pair."""
    for opening, closing in map(tuple, _PAIRED_MARKS):
        opening_count, closing_count = summary.count(opening), summary.count(closing)
        if opening_count != closing_count or (opening == closing and opening_count % 2):
            summary = summary.replace(opening, "").replace(closing, "")
    return summary


class LiteratureTask:
    spec = SPEC

    def __init__(self, directory: ModelDirectory, settings: TaskSettings) -> None:
        self.model_version = directory.version
        self.resource_hashes: Mapping[str, str] = {}
        self._review_threshold: float = directory.config["review_below"]
        self._max_source_tokens: int = directory.config["longest_source"]
        self._vocabulary = SummaryVocabulary.load(directory.path)
        self._model = Seq2SeqModel(
            directory.path,
            settings.get_device_config(),
            begin_id=BEGIN,
            stop_id=STOP,
            max_tokens=directory.config["longest_summary"],
            drafter=draft_from_source,
        )
        self.predictor = Predictor[PreparedAbstract, GeneratorOutput](
            name="generator",
            version=directory.version,
            prediction_type=GeneratorOutput,
            get_inputs=attrgetter("model_inputs"),
            predict=self.predict,
        )
        self.predictors = [self.predictor]

    def preprocess_request(self, request: TaskRequest) -> PreparedAbstract:
        validate_text(request.text, "abstract", MAX_CHARACTERS, "Send a whole paper to `reports`")
        source, review_reasons = self._vocabulary.tokenize_source(request.text), check_language(request.text)
        if len(source.entries) > self._max_source_tokens:
            fraction = self._max_source_tokens / len(source.entries)
            review_reasons.append(
                ReviewReason(
                    ReviewCode.PARTLY_READ, f"the model holds only the first {fraction:.0%} of this text"
                )
            )
        if len(request.text.strip()) < MIN_CHARACTERS:
            review_reasons.append(ReviewReason(ReviewCode.TOO_SHORT))
        return PreparedAbstract([" ".join(source.entries[: self._max_source_tokens])], source, review_reasons)

    def predict(self, model_inputs: Sequence[str]) -> list[GeneratorOutput]:
        entries = self._vocabulary.entries
        decoded = self._model.decode(
            [self._vocabulary.encode(model_input.split(" ")) for model_input in model_inputs]
        )
        return [
            GeneratorOutput(
                " ".join(entries[token] for token in tokens), round(probability ** (1 / (len(tokens) + 1)), 4)
            )
            for tokens, probability in decoded
        ]

    def postprocess_predictions(
        self, prepared: PreparedAbstract, predictions: Predictions
    ) -> TaskResult[LiteratureFields]:
        (output,) = predictions[self.predictor]
        entries, review_reasons = output.entries.split(), list(prepared.review_reasons)
        confidence = output.confidence
        summary = remove_unpaired_marks(detokenize_entries(entries, prepared.source))
        if not summary or not confidence or SYMBOLS[UNKNOWN] in entries:
            review_reasons.append(ReviewReason(ReviewCode.INCOMPLETE_SUMMARY))
        elif confidence < self._review_threshold:
            review_reasons.append(describe_low_confidence(confidence, self._review_threshold))
        if _REPEATED_PHRASE.search(summary):
            review_reasons.append(ReviewReason(ReviewCode.REPEATS_ITSELF))
        return TaskResult(LiteratureFields(summary=summary), review_reasons, confidence)
