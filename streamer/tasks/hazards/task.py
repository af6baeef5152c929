"""The `hazards` task: predicts an inspection finding's label, and routes it to a department."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from operator import attrgetter
from typing import Annotated

from msgspec import Meta

from streamer.errors import SetupError
from streamer.inference.model_directory import ModelDirectory
from streamer.inference.predictors import Predictions, Predictor, UnitFloat
from streamer.schema.review_reasons import ReviewCode, ReviewReason, describe_low_confidence
from streamer.tasks.hazards.classifier import PassageClassifier
from streamer.tasks.hazards.passages import pack_passages, split_clauses, split_sentences
from streamer.tasks.hazards.problem_library import FILE_NAME, NO_ROUTE, DepartmentRoute, read_library
from streamer.tasks.hazards.schema import HazardFields, RoutedLabel
from streamer.tasks.hazards.spec import SPEC, HazardSettings
from streamer.tasks.protocol import TaskResult, validate_text
from streamer.tasks.spec import TaskRequest

MAX_CHARACTERS = 20_000  # the size of a full report; a typical finding has one or two sentences
MAX_ALTERNATIVES = 3
MIN_ALTERNATIVE_PROBABILITY = 0.01
OTHER_DEPARTMENT_THRESHOLD = 0.2  # two problems in one sentence split the probability, often unevenly


@dataclass(frozen=True, slots=True)
class PreparedFinding:
    model_inputs: list[str]  # the passages; each sentence, if there are several; then the clauses
    passage_count: int
    clause_start: int  # the index of the first clause in `model_inputs`


class HazardTask:
    spec = SPEC

    def __init__(self, directory: ModelDirectory, settings: HazardSettings) -> None:
        self.model_version = directory.version
        self.labels: list[str] = directory.config["labels"]
        self._novelty_threshold: float = directory.config["novel_below"]
        self._review_threshold: float = directory.config["review_below"]
        library_path = settings.problem_library or directory.path / FILE_NAME
        self._library = read_library(library_path)
        self.resource_hashes: Mapping[str, str] = {"problem_library": self._library.version}
        if not self._library.routes.keys() & self.labels:
            raise SetupError(
                f"The problem library {library_path} has none of the model's labels, "
                f"such as {self.labels[0]}. Use the library that belongs to this model."
            )
        # A library without any department is used for labels only.
        self._has_departments = any(route.department for route in self._library.routes.values())
        self._classifier = PassageClassifier(directory, settings.get_device_config())
        self.predictor = Predictor[PreparedFinding, list[float]](
            name="classifier",
            version=directory.version,
            prediction_type=Annotated[
                list[UnitFloat], Meta(min_length=len(self.labels) + 1, max_length=len(self.labels) + 1)
            ],
            get_inputs=attrgetter("model_inputs"),
            predict=self.predict,
        )
        self.predictors = [self.predictor]

    def preprocess_request(self, request: TaskRequest) -> PreparedFinding:
        validate_text(request.text, "finding", MAX_CHARACTERS, "Send each finding as its own message")
        sentence_texts = split_sentences(request.text)
        passage_texts = pack_passages(sentence_texts)
        texts = passage_texts + sentence_texts if len(sentence_texts) > 1 else passage_texts
        clauses = [
            clause for each in sentence_texts if self._has_departments for clause in split_clauses(each)
        ]
        return PreparedFinding(texts + clauses, len(passage_texts), len(texts))

    def predict(self, model_inputs: Sequence[str]) -> list[list[float]]:
        return self._classifier.predict_probabilities(model_inputs)

    def postprocess_predictions(
        self, prepared: PreparedFinding, predictions: Predictions
    ) -> TaskResult[HazardFields]:
        distributions = predictions[self.predictor]
        *probabilities, no_label_probability = _pool_passages(distributions[: prepared.passage_count])
        ranked_indices = nlargest(
            MAX_ALTERNATIVES + 1, range(len(probabilities)), key=probabilities.__getitem__
        )
        max_probability = probabilities[ranked_indices[0]]
        novel = max_probability <= no_label_probability or max_probability < self._novelty_threshold
        label_index = None if novel else ranked_indices.pop(0)
        confidence = round(1 - max_probability, 4) if novel else max_probability
        fields: HazardFields = {
            **self._build_routed_label(label_index),
            "alternatives": [
                {**self._build_routed_label(index), "probability": probabilities[index]}
                for index in ranked_indices[:MAX_ALTERNATIVES]
                if probabilities[index] >= MIN_ALTERNATIVE_PROBABILITY
            ],
            "novel": novel,
            "library": self._library.version,
            "library_hash": self.resource_hashes["problem_library"],
        }
        if label_index is None:
            return TaskResult(fields, [ReviewReason(ReviewCode.NOVEL)], confidence)
        review_reasons = self._find_review_reasons(
            label_index, confidence, distributions[prepared.passage_count : prepared.clause_start]
        )
        other_labels = [
            *(
                each["label"]
                for each in fields["alternatives"]
                if each["probability"] >= OTHER_DEPARTMENT_THRESHOLD
            ),
            *self._list_confident_labels(distributions[prepared.clause_start :]),
        ]
        for label in other_labels:
            if not review_reasons and self.get_route(label).department not in (None, fields["department"]):
                review_reasons.append(
                    ReviewReason(ReviewCode.SEVERAL_PROBLEMS, f"parts of the finding may belong to {label}")
                )
        return TaskResult(fields, review_reasons, confidence)

    def get_route(self, label: str | None) -> DepartmentRoute:
        return self._library.routes.get(label or "", NO_ROUTE)

    def _build_routed_label(self, index: int | None) -> RoutedLabel:
        label = None if index is None else self.labels[index]
        department, role = self.get_route(label)
        return {"label": label, "department": department, "role": role}

    def _list_confident_labels(self, distributions: Sequence[list[float]]) -> list[str]:
        """Returns the labels that reach the review threshold in any of `distributions`."""
        maxima = map(max, zip(*distributions, strict=True))
        return [
            label
            for label, maximum in zip(self.labels, maxima, strict=False)
            if maximum >= self._review_threshold
        ]

    def _find_review_reasons(
        self, label_index: int, confidence: float, sentence_distributions: Sequence[list[float]]
    ) -> list[ReviewReason]:
        review_reasons = []
        if confidence < self._review_threshold:
            review_reasons.append(describe_low_confidence(confidence, self._review_threshold))
        other_labels = [
            label
            for label in self._list_confident_labels(sentence_distributions)
            if label != self.labels[label_index]
        ]
        if other_labels:
            review_reasons.append(
                ReviewReason(
                    ReviewCode.SEVERAL_PROBLEMS, f"parts of the finding belong to {', '.join(other_labels)}"
                )
            )
        if self._has_departments and not self.get_route(self.labels[label_index]).department:
            review_reasons.append(
                ReviewReason(
                    ReviewCode.NO_DEPARTMENT, f"the problem library gives none for {self.labels[label_index]}"
                )
            )
        return review_reasons


def _pool_passages(distributions: Sequence[list[float]]) -> list[float]:
    """Returns the mean of `distributions`, each weighted by the probability that it has a label."""
    if len(distributions) == 1:
        return distributions[0]
    weights = [1.001 - distribution[-1] for distribution in distributions]
    total_weight = sum(weights)
    return [
        round(
            sum(weight * probability for weight, probability in zip(weights, column, strict=True))
            / total_weight,
            4,
        )
        for column in zip(*distributions, strict=True)
    ]
