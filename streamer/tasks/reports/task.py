"""The `reports` task: extracts the key sentences and the entities of an investigation report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from statistics import fmean
from typing import Any, NamedTuple, cast

from streamer.config.groups import TaskSettings
from streamer.errors import InvalidInputError
from streamer.inference.model_directory import ModelDirectory
from streamer.inference.predictors import Predictions, Predictor, UnitFloat
from streamer.inference.sessions import open_session
from streamer.schema.review_reasons import describe_low_confidence
from streamer.tasks.protocol import TaskResult, validate_text
from streamer.tasks.reports.document import ReportDocument, split_document
from streamer.tasks.reports.graph import SELECTOR_FILE, build_graph, remove_edges
from streamer.tasks.reports.schema import QuotedSpan, ReportFields, Sections, Sentence
from streamer.tasks.reports.sections import SECTION_NAMES, TOLL, SectionAssignment, assign_sections
from streamer.tasks.reports.selection import select_sentences
from streamer.tasks.reports.spec import SPEC
from streamer.tasks.reports.tagger import EntityTagger, FloatArray
from streamer.tasks.spec import TaskRequest
from streamer.text.language import check_language

MAX_CHARACTERS = 250_000
MAX_SENTENCES = 25_000  # each takes a vector of 4 KB
_CLOSING_PUNCTUATION = tuple("。！？!?.．；;：:，,、”’\"'）)」』")


class SelectorOutput(NamedTuple):
    scores: list[UnitFloat]  # one for each sentence
    mentions: list[tuple[int, int, str]]  # each entity's start, end and type
    sections: list[list[UnitFloat]]  # for each sentence and label; empty if the model predicts no sections


@dataclass(frozen=True, slots=True)
class PreparedReport:
    model_inputs: list[str]  # the full text, because every score depends on all of it
    document: ReportDocument

    def quote_span(self, start: int, end: int) -> QuotedSpan:
        start, end = self.document.get_original_span(start, end)
        return {"start": start, "end": end, "text": self.model_inputs[0][start:end]}

    def quote_sentence(self, index: int, score: float) -> Sentence:
        return {**self.quote_span(*self.document.sentences[index]), "score": score}


class ReportTask:
    spec = SPEC

    def __init__(self, directory: ModelDirectory, settings: TaskSettings) -> None:
        self.model_version = directory.version
        self.resource_hashes: Mapping[str, str] = {}
        self.summary_characters: int = directory.config["summary_characters"]
        self._review_threshold: float = directory.config["review_below"]
        self._section_threshold: float = directory.config.get("sections_review_below", 0.0)
        self.summarizes_by_section: bool = directory.config.get("summary_by_section", False)
        self._uses_entity_graph: bool = directory.config.get("entity_graph", True)
        self.tagger = EntityTagger(directory.path, directory.config, settings.get_device_config())
        self._selector = open_session(directory.path / SELECTOR_FILE, settings.get_device_config())
        self.predictor = Predictor[PreparedReport, SelectorOutput](
            name="selector",
            version=directory.version,
            prediction_type=SelectorOutput,
            get_inputs=attrgetter("model_inputs"),
            predict=self.predict,
        )
        self.predictors = [self.predictor]

    def preprocess_request(self, request: TaskRequest) -> PreparedReport:
        validate_text(request.text, "report", MAX_CHARACTERS, "Send its appendices separately")
        document = split_document(request.text)
        if len(document.sentences) > MAX_SENTENCES:
            raise InvalidInputError(
                "text_too_long", f"a report may have {MAX_SENTENCES:,} sentences; send its tables separately"
            )
        return PreparedReport([request.text], document)

    def predict(self, model_inputs: Sequence[str]) -> list[SelectorOutput]:
        outputs = []
        for document in map(split_document, model_inputs):
            tagged = self.tagger.tag(document)
            graph = build_graph(document, tagged)
            scores, *sections = self._selector.run(
                None, graph if self._uses_entity_graph else remove_edges(graph)
            )
            section_rows = _round_probabilities(*sections) if sections else []
            outputs.append(SelectorOutput(_round_probabilities(scores), list(tagged.mentions), section_rows))
        return outputs

    def postprocess_predictions(
        self, prepared: PreparedReport, predictions: Predictions
    ) -> TaskResult[ReportFields]:
        ((scores, mentions, section_rows),) = predictions[self.predictor]
        assignment = assign_sections(section_rows) if section_rows else None
        investigation = assignment if assignment and assignment.is_investigation() else None
        key_sentences = (
            investigation.list_key_sentences() if investigation and self.summarizes_by_section else []
        )
        selected = select_sentences(
            prepared.document.get_sentence_texts(), scores, self.summary_characters, key_sentences
        )
        sentences = [prepared.quote_sentence(index, scores[index]) for index in selected]
        if investigation and key_sentences:
            confidence, threshold = investigation.confidence, self._section_threshold
        else:
            confidence = round(fmean([sentence["score"] for sentence in sentences] or [0.0]), 4)
            threshold = self._review_threshold
        review_reasons = check_language(*prepared.model_inputs)
        if confidence < threshold or not sentences:
            review_reasons.append(describe_low_confidence(confidence, threshold))
        if investigation:
            review_reasons += investigation.check_completeness()
        fields: ReportFields = {
            "summary": join_sentences([sentence["text"] for sentence in sentences]),
            "sentences": sentences,
            "entities": [
                {**prepared.quote_span(start, end), "type": entity_type}
                for start, end, entity_type in mentions
            ],
        }
        if assignment:
            fields["sections"], fields["toll"] = _quote_sections(prepared, assignment)
        return TaskResult(fields, review_reasons, confidence)


def _quote_sections(
    prepared: PreparedReport, assignment: SectionAssignment
) -> tuple[Sections, Sentence | None]:
    """Returns the sections and the toll."""
    sections = {
        name: [prepared.quote_sentence(*each) for each in assignment.probabilities[name].items()]
        for name in SECTION_NAMES
    }
    index = assignment.find_key_sentence(TOLL)
    toll = None if index is None else prepared.quote_sentence(index, assignment.probabilities[TOLL][index])
    return cast("Sections", sections), toll


def _round_probabilities(probabilities: FloatArray) -> list[Any]:
    return probabilities.astype(float).round(4).tolist()


def join_sentences(sentences: Sequence[str]) -> str:
    """Removes line wraps, and ends a sentence that has no closing punctuation with a line break."""
    lines = ("".join(sentence.splitlines()) for sentence in sentences)
    return "".join(line if line.endswith(_CLOSING_PUNCTUATION) else f"{line}\n" for line in lines).rstrip(
        "\n"
    )
