"""Reads labelled reports, and converts them into class-balanced training examples."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from random import Random

from model_export.datasets.labelled_rows import DEFAULT_FILE_OPTIONS, RowFilter, read_labelled_rows
from model_export.incidents.corpus.generator import EventExample
from streamer.formats.readers.reading import FileOptions
from streamer.tasks.incidents.events import NOT_REAL, ROUTINE, UNSPECIFIED
from streamer.tasks.incidents.labels import LabelledReport, parse_report
from streamer.tasks.incidents.rule_table import RuleTable
from streamer.tasks.incidents.spec import SPEC

# 事故类别 is a label only here. In a ledger that is graded, it says what happened.
_COLUMN_NAMES = {**SPEC.input.label_names, "item": (*SPEC.input.label_names["item"], "事故类别")}
RARE_CLASS_ROWS = 50  # the paper's figure


def read_reports(
    path: Path,
    table: RuleTable,
    events: list[str],
    file_options: FileOptions = DEFAULT_FILE_OPTIONS,
    divert_row: RowFilter | None = None,
) -> list[LabelledReport]:
    return read_labelled_rows(
        path,
        lambda row: parse_report(row, table, events),
        _COLUMN_NAMES,
        file_options,
        task="incidents",
        divert_row=divert_row,
    )


def convert_to_example(report: LabelledReport, table: RuleTable, events: list[str]) -> EventExample:
    """C3 means a fire, A4.1 any collision, fire or derailment, and B1 only that the accident was real."""
    if report.event:
        return EventExample(report.text, (report.event,))
    if report.grade == "none":
        # Allows non-accidents, and events that are accidents only above a threshold.
        unconditional_events = {event for rule in table.rules if not any(rule.when) for event in rule.events}
        return EventExample(
            report.text, tuple(event for event in events if event not in {*unconditional_events, UNSPECIFIED})
        )
    rules = [rule for rule in table.rules if rule.grade == report.grade and report.item in (None, rule.item)]
    if rules and all(rule.events for rule in rules):
        return EventExample(report.text, tuple(sorted({event for rule in rules for event in rule.events})))
    return EventExample(report.text, tuple(event for event in events if event not in (ROUTINE, NOT_REAL)))


def oversample_rare_classes(
    examples: Sequence[EventExample], random: Random, min_rows: int = RARE_CLASS_ROWS
) -> list[EventExample]:
    """Samples with replacement until each class has at least `min_rows` examples."""
    by_class = defaultdict(list)
    for example in examples:
        by_class[example.events].append(example)
    extra = [random.choices(group, k=max(0, min_rows - len(group))) for group in by_class.values()]
    return [*examples, *(example for group in extra for example in group)]
