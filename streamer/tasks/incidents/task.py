"""The `incidents` task: returns a report's grade, the extracted facts and the deciding rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Literal

from msgspec import Meta

from streamer.errors import SetupError
from streamer.inference.model_directory import STARTER_MODELS, ModelDirectory, open_model
from streamer.inference.predictors import Predictions, Predictor, UnitFloat
from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.content_hash import hash_content
from streamer.tasks.incidents.authenticity import check_report_kind, find_stated_grade
from streamer.tasks.incidents.event_model import EventModel, split_windows
from streamer.tasks.incidents.event_probabilities import EventProbabilities, average_events
from streamer.tasks.incidents.events import NOT_REAL, ROUTINE
from streamer.tasks.incidents.fact_records import build_fact_record
from streamer.tasks.incidents.facts.circumstances import read_occurrence_time, read_stretches
from streamer.tasks.incidents.facts.involved_trains import InvolvedTrains
from streamer.tasks.incidents.facts.reader import read_facts
from streamer.tasks.incidents.facts.setting import SettingReader
from streamer.tasks.incidents.grading import GradingResult, ReportGrader
from streamer.tasks.incidents.lexicon import read_lexicon
from streamer.tasks.incidents.reading import tagger
from streamer.tasks.incidents.reading.mentions import Certainty, ReportScope, TaggedReport, is_dismissed
from streamer.tasks.incidents.reading.report import NormalizedReport
from streamer.tasks.incidents.reading.roles import ReportKind, Role
from streamer.tasks.incidents.reading.tagger import MentionTagger, WindowTags
from streamer.tasks.incidents.reading.timeline import build_timeline
from streamer.tasks.incidents.rule_table import DEFAULT_RULES, RuleTable
from streamer.tasks.incidents.schema import GRADES, Basis, IncidentFields
from streamer.tasks.incidents.segmenter import compute_vocabulary_coverage
from streamer.tasks.incidents.spec import SPEC, IncidentSettings
from streamer.tasks.protocol import TaskResult
from streamer.tasks.spec import TaskRequest
from streamer.text.language import check_language

# The fraction of characters in known words. `none` raises no alert, so its minimum is higher.
_MIN_COVERAGE, _MIN_COVERAGE_FOR_NONE = 0.3, 0.45
_MIN_DOUBT_PROBABILITY, _MIN_AGREEMENT_PROBABILITY = 0.02, 0.5
_MIN_WORD_COUNT = 4  # fewer words in scope are what is left of an excluded text
# The two models make different errors, so their disagreement is a doubt. The event model has the majority.
_TAGGER_EVENT_WEIGHT = 0.45


@dataclass(slots=True)
class PreparedReport:
    report: NormalizedReport
    issued_on: date | None
    # Set once the tagger has run.
    scope: ReportScope | None = None  # with nothing dismissed
    vocabulary_coverage: float = 1.0
    event_window_count: int = 0  # any further windows include the text whose scope is in doubt


class IncidentTask:
    spec = SPEC

    def __init__(self, directory: ModelDirectory, settings: IncidentSettings) -> None:
        self.model_version = directory.version
        self.rule_table = RuleTable(settings.rules or DEFAULT_RULES)
        self._setting_reader = SettingReader(self.rule_table.busy_trunks, self.rule_table.passenger_dedicated)
        lexicon = read_lexicon(settings.lexicon) if settings.lexicon else {}
        self.resource_hashes: Mapping[str, str] = {
            "rules": self.rule_table.content_hash,
            "lexicon": hash_content(lexicon) if settings.lexicon else "",
        }
        self._model = EventModel(directory, settings.get_device_config(), lexicon)
        has_reader = directory.config.get("reader", False)
        self._local_terms = [term for term, synonym in lexicon.items() if term != synonym]
        self._has_reader_events = "reader_events" in directory.config
        reader_directory = directory if has_reader else open_model("incidents", STARTER_MODELS / "incidents")
        # A model from before an event was added to the starter files that event under an older one.
        known_events = {*self._model.events, *reader_directory.config["events"]}
        if unknown_events := sorted(self.rule_table.events - known_events):
            raise SetupError(
                f"The rule table {self.rule_table.path} names the event `{unknown_events[0]}`, "
                "which the model does not know. Correct the name, or train a model with it. "
                f"The events are {', '.join(self._model.events)}."
            )
        self._tagger = MentionTagger(reader_directory, settings.get_device_config())
        self.tag_predictor = Predictor[PreparedReport, WindowTags](
            name="mentions",
            version=reader_directory.version,
            prediction_type=WindowTags,
            get_inputs=_list_tagger_inputs,
            predict=self._tagger.predict,
        )
        event_name: Any = Literal[tuple(self._model.events)]
        self.event_predictor = Predictor[PreparedReport, EventProbabilities](
            name="events",
            version=directory.version,
            prediction_type=Annotated[dict[event_name, UnitFloat], Meta(min_length=1)],
            get_inputs=self._list_event_inputs,
            predict=self._model.predict,
            dependencies=[self.tag_predictor],
        )
        self.predictors: list[Predictor[PreparedReport, Any]] = [self.tag_predictor, self.event_predictor]

    def preprocess_request(self, request: TaskRequest) -> PreparedReport:
        return PreparedReport(NormalizedReport(request.text), request.issued_on or request.received_on)

    def postprocess_predictions(
        self, prepared: PreparedReport, predictions: Predictions
    ) -> TaskResult[IncidentFields]:
        windows, window_count = predictions[self.tag_predictor], prepared.event_window_count
        events = predictions[self.event_predictor]
        likely_events, possible_events = events[:window_count], events[window_count:]
        if len(windows) == window_count == 1 and self._can_use_tagger_events(prepared.report.text):
            likely_events = [average_events(events[0], windows[0].events, _TAGGER_EVENT_WEIGHT)]
        scope = prepared.scope
        assert scope is not None
        if any(map(is_dismissed, windows)) and _can_dismiss(windows, possible_events):
            scope = ReportScope(prepared.report.text, windows, can_dismiss=True)
            if all(map(is_dismissed, windows)):
                possible_events = []
        report = TaggedReport(prepared.report, windows, scope)
        timeline, trains = build_timeline(report, prepared.issued_on), InvolvedTrains(report)
        findings = read_facts(report, timeline, trains, self._setting_reader)
        grading = ReportGrader(self.rule_table, findings).assign_grade(
            likely_events or [{NOT_REAL: 1.0}],
            possible_events,
            is_report=report.kind is ReportKind.REPORT,
        )
        rule = grading.rules[0][0] if grading.rules else None
        grade, stated_grade = rule.grade if rule else "none", find_stated_grade(report)
        review_reasons = [*grading.review_reasons, *check_report_kind(report, grading)]
        if GRADES.index(stated_grade) > GRADES.index(grade):
            detail = f"the report itself calls the accident {stated_grade}"
            review_reasons.append(ReviewReason(ReviewCode.GRADE_DISPUTED, detail))
        if prepared.vocabulary_coverage < (_MIN_COVERAGE if rule else _MIN_COVERAGE_FOR_NONE) or (
            not rule and check_language(report.text)
        ):
            review_reasons.append(ReviewReason(ReviewCode.UNFAMILIAR_WORDING))
        facts = sorted(findings.facts, key=lambda fact: fact.start)
        fields: IncidentFields = {
            "grade": grade,
            "item": rule.item if rule else None,
            "max_grade": max(grading.max_grade, stated_grade, key=GRADES.index),
            "occurred_at": read_occurrence_time(report, timeline, prepared.issued_on),
            "location": " ".join(read_stretches(report, Role.LOCATION)) or None,
            "trains": trains.numbers,
            "dangerous_goods": read_stretches(report, Role.DANGEROUS_GOODS),
            "follow_up": report.kind is ReportKind.FOLLOW_UP,
            "retraction": report.kind is ReportKind.RETRACTION and not rule,
            "facts": [build_fact_record(fact, prepared.report) for fact in facts],
            "basis": self._build_basis(grading),
        }
        confidence = grading.confidence if window_count else round(max(0, 1 - report.report_probability), 3)
        return TaskResult(fields, review_reasons, confidence)

    def _can_use_tagger_events(self, text: str) -> bool:
        """The tagger must not dilute what only the event model knows: a bureau's labels or its lexicon."""
        return self._has_reader_events and not any(term in text for term in self._local_terms)

    def _list_event_inputs(self, prepared: PreparedReport, windows: Sequence[WindowTags]) -> list[str]:
        """Segmented here, so that a changed lexicon changes the cache key."""
        prepared.scope = scope = ReportScope(prepared.report.text, windows)
        text, possible_text = scope.likely_text, scope.get_text(Certainty.POSSIBLE)
        words = self._model.segmenter.segment_text(text)
        if text == prepared.report.text or len(words) >= _MIN_WORD_COUNT:
            prepared.vocabulary_coverage = compute_vocabulary_coverage(words)
        word_windows = list(split_windows(words))
        prepared.event_window_count = len(word_windows)
        if possible_text != text:
            word_windows += split_windows(self._model.segmenter.segment_text(possible_text))
        return list(map(" ".join, word_windows))

    def _build_basis(self, grading: GradingResult) -> Basis:
        rule, condition = grading.rules[0] if grading.rules else (None, {})
        return {
            "event": grading.event,
            "rule": rule.text if rule else None,
            "when": dict(condition),
            "item_confirmed": rule.confirmed if rule and rule.item else None,
            "also": list(
                dict.fromkeys(
                    other.item
                    for other, _ in grading.rules[1:]
                    if other.item and rule and other.item != rule.item
                )
            ),
            "table": self.rule_table.version,
            "table_hash": self.resource_hashes["rules"],
            "lexicon_hash": self.resource_hashes["lexicon"],
            "reader": self.tag_predictor.version,
        }


def _can_dismiss(windows: Sequence[WindowTags], window_events: Sequence[EventProbabilities]) -> bool:
    """Dismissing a text silences it, so the event model must agree unless the tagger has no doubt."""
    return all(window.report_probability < _MIN_DOUBT_PROBABILITY for window in windows) or all(
        events.get(NOT_REAL, 0) + events.get(ROUTINE, 0) >= _MIN_AGREEMENT_PROBABILITY
        for events in window_events
    )


def _list_tagger_inputs(prepared: PreparedReport) -> list[str]:
    return list(tagger.split_windows(tagger.mask_digits(prepared.report.text)))
