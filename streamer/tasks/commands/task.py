"""The `commands` task: parses a command's text into actions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache, partial
from operator import attrgetter
from typing import NamedTuple

from streamer.config.groups import TaskSettings
from streamer.errors import InvalidInputError
from streamer.inference.model_directory import ModelDirectory
from streamer.inference.predictors import Predictions, Predictor, UnitFloat
from streamer.inference.seq2seq import Seq2SeqModel
from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.commands.preprocessing.delexicalization import DelexicalizedInput
from streamer.tasks.commands.preprocessing.document import CommandDocument, DocumentItem, parse_document
from streamer.tasks.commands.preprocessing.vocabulary import BEGIN, STOP, Vocabulary
from streamer.tasks.commands.records import checks, keyword_checks
from streamer.tasks.commands.records.actions import ActionBuilder
from streamer.tasks.commands.records.details import add_justifications, add_lines, add_listings
from streamer.tasks.commands.records.format_1 import check_format_1_coverage
from streamer.tasks.commands.records.grammar import MAX_OUTPUT_TOKENS
from streamer.tasks.commands.records.heading_checks import build_heading_requirements, check_heading
from streamer.tasks.commands.records.issue_time import format_issued_at
from streamer.tasks.commands.records.notices import is_notice
from streamer.tasks.commands.records.plan import build_plan
from streamer.tasks.commands.records.plausibility.reporting import report_conflicts, report_implausible_item
from streamer.tasks.commands.records.remarks import find_remarks
from streamer.tasks.commands.records.review_log import ReviewLog
from streamer.tasks.commands.records.wording import KnownWording
from streamer.tasks.commands.schema import RUNNING_KINDS, Action, CommandFields, Remark
from streamer.tasks.commands.slots import SlotReader
from streamer.tasks.commands.spec import SPEC
from streamer.tasks.protocol import TaskResult
from streamer.tasks.spec import TaskRequest

MAX_RECORD_DATES = 200_000  # ranges are expanded, so a short text can produce a very large record
MAX_MEMOIZED_ENTRIES = 1024  # for each of plans, dates and stock


class ParserOutput(NamedTuple):
    symbols: str  # joined by spaces
    probability: UnitFloat


@dataclass(slots=True)
class PreparedCommand:
    text: str
    document: CommandDocument
    issued_on: date | None
    model_inputs: list[str]  # one for each part of each item
    other_days: tuple[date, ...] = ()  # alternative candidates for `issued_on`
    issued_at: str | None = None


class CommandTask:
    spec = SPEC

    def __init__(self, directory: ModelDirectory, settings: TaskSettings) -> None:
        self.model_version = directory.version
        self.resource_hashes: Mapping[str, str] = {}
        self._review_threshold: float = directory.config["review_below"]
        self._vocabulary = Vocabulary.load(directory.path)
        self._wording = wording = None if self._vocabulary.is_format_1 else KnownWording.load(directory.path)
        memoized_entries = min(settings.cache_entries, MAX_MEMOIZED_ENTRIES)
        self._build_plan = lru_cache(memoized_entries)(partial(build_plan, self._vocabulary.ids, wording))
        self._build_heading_requirements = lru_cache(memoized_entries)(
            partial(build_heading_requirements, lexer=self._vocabulary.lexer, wording=wording)
        )
        self._action_builder = ActionBuilder(memoized_entries)
        exit_threshold = directory.config.get("exit_above")  # only a model with a one-pass head has it
        self.model = Seq2SeqModel(
            directory.path,
            settings.get_device_config(),
            begin_id=BEGIN,
            stop_id=STOP,
            max_tokens=MAX_OUTPUT_TOKENS,
            head=None if exit_threshold is None else SlotReader(self._vocabulary),
            exit_threshold=exit_threshold or 0.0,
        )
        self.predictor = Predictor[PreparedCommand, ParserOutput](
            name="parser",
            version=directory.version,
            prediction_type=ParserOutput,
            get_inputs=attrgetter("model_inputs"),
            predict=self.predict,
        )
        self.predictors = [self.predictor]

    def preprocess_request(self, request: TaskRequest) -> PreparedCommand:
        document = parse_document(
            request.text, self._vocabulary.lexer, request.issued_on or request.received_on
        )
        model_inputs = [part.model_input for item in document.items for part in item.parts]
        issued_on = request.issued_on or document.date or request.received_on
        is_dated_by_header = request.issued_on is None and document.date is not None
        return PreparedCommand(
            request.text,
            document,
            issued_on,
            model_inputs,
            () if is_dated_by_header else request.other_days,
            format_issued_at(request, document),
        )

    def predict(self, model_inputs: Sequence[str]) -> list[ParserOutput]:
        sources = [self._vocabulary.encode(model_input.split(" ")) for model_input in model_inputs]
        entries = self._vocabulary.entries
        return [
            ParserOutput(" ".join(entries[token] for token in tokens), round(probability, 4))
            for tokens, probability in self.model.decode(sources)
        ]

    def postprocess_predictions(
        self, prepared: PreparedCommand, predictions: Predictions
    ) -> TaskResult[CommandFields]:
        outputs = predictions[self.predictor]
        remaining_outputs, date_count, review_log = iter(outputs), 0, ReviewLog()
        actions: list[Action] = []
        remarks: dict[int, Remark] = {}  # by offset, because a heading is read with each of its items
        notices: list[DocumentItem] = []
        for item in prepared.document.items:
            item_actions: list[Action] = []
            for part in item.parts:
                output = next(remaining_outputs)
                part_actions, part_remarks = self._read_part(prepared, item, part, output, review_log)
                for remark in part_remarks:
                    remarks.setdefault(
                        remark["span"][0], remark if item.number is None else {**remark, "item": item.number}
                    )
                item_actions += part_actions
                date_count += sum(len(action.get("dates", ())) for action in part_actions)
                if date_count > MAX_RECORD_DATES:
                    raise InvalidInputError(
                        "too_many_dates", f"a record may hold {MAX_RECORD_DATES:,} dates; send it in pieces"
                    )
            item_reasons = [
                *item.review_reasons,
                *keyword_checks.check_unsupported_wording(item.passage.text),
                *keyword_checks.check_keywords(item.passage.text, item_actions),
            ]
            if not item_actions and len(item.parts) == 1 and self._is_notice(item, output):
                notices.append(item)
            else:
                item_reasons += self._check_item(item, item_actions)
            review_log.add_reasons(item_reasons, item_actions, item.number)
            if item.number is not None:
                for action in item_actions:
                    action["item"] = item.number
            report_implausible_item(item, item_actions, review_log)
            actions += item_actions
        for item in () if actions else notices:
            review_log.add_reasons(self._check_item(item, []), [], item.number)
        report_conflicts(actions, review_log)
        review_log.add_reasons(prepared.document.review_reasons, actions)
        fields: CommandFields = {
            "header": prepared.document.header,
            "issued_at": prepared.issued_at,
            "actions": actions,
            "remarks": list(remarks.values()),
        }
        confidence = min((output.probability for output in outputs), default=0.0)
        return TaskResult(fields, review_log.list_reasons(), confidence)

    def _is_notice(self, item: DocumentItem, output: ParserOutput) -> bool:
        if self._wording is None:
            return False
        plan = self._build_plan(item.parts[0].model_input, output.symbols)
        return not plan.actions and is_notice(item, plan, self._wording)

    def _check_item(self, item: DocumentItem, actions: list[Action]) -> list[ReviewReason]:
        """An item must have an action, and its actions must account for its heading."""
        reasons: list[ReviewReason] = []
        if item.heading:
            heading = self._build_heading_requirements(item.heading)
            reasons += check_heading(heading, item.passage.text[len(item.heading) :], actions)
        return reasons if actions else [*reasons, ReviewReason(ReviewCode.NO_ACTION)]

    def _read_part(
        self,
        prepared: PreparedCommand,
        item: DocumentItem,
        part: DelexicalizedInput,
        output: ParserOutput,
        review_log: ReviewLog,
    ) -> tuple[list[Action], Iterable[Remark]]:
        """Returns the actions and remarks of one `part` of `item`, and adds their reasons to `review_log`."""
        plan, passage = self._build_plan(part.model_input, output.symbols), item.passage
        is_confident = output.probability >= self._review_threshold
        actions = []
        for planned in plan.actions:
            reasons: list[ReviewReason] = []
            action = self._action_builder.build_action(
                planned, passage, part.tokens, prepared.issued_on, reasons
            )
            if not action["spans"] and keyword_checks.is_hallucinated(
                planned.kind, part, is_confident=is_confident
            ):
                continue
            for day in prepared.other_days:
                if self._action_builder.build_action(planned, passage, part.tokens, day, []) != action:
                    reasons.append(ReviewReason(ReviewCode.AMBIGUOUS_ISSUE_DATE))
            review_log.add_reasons([*reasons, *checks.check_action(action)], [action], item.number)
            actions.append(action)
        part_reasons = []
        if not is_confident or len(actions) < len(plan.actions):
            part_reasons.append(ReviewReason(ReviewCode.LOW_CONFIDENCE))
        part_reasons += plan.review_reasons
        if actions:
            add_justifications(actions, passage, part)
        if plan.has_listings:
            add_listings(actions, passage, part)
        if running := [action for action in actions if action.get("of", action["kind"]) in RUNNING_KINDS]:
            add_lines(running, passage, part)
        if plan.suspect_indices or plan.unfamiliar_ranges:
            part_reasons += checks.check_coverage(passage, part, plan)
        if self._vocabulary.is_format_1 and actions:
            part_reasons += check_format_1_coverage(passage.text, part, actions)
        if len(actions) > 1:
            part_reasons += checks.check_conflicts(actions)
        review_log.add_reasons(part_reasons, actions, item.number)
        if not plan.remark_ranges:
            return actions, ()
        return actions, find_remarks(prepared.text, passage, part.tokens, plan.remark_ranges, actions)
