"""The tagger's training examples: a masked text with a row of target probabilities for each character."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from model_export.incidents.corpus.written_reports import WrittenReport
from streamer.tasks.incidents.fact_labels import LabelledMention
from streamer.tasks.incidents.reading.report import NormalizedReport
from streamer.tasks.incidents.reading.roles import (
    COUNT_CLASSES,
    MEASURE_ROLES,
    UNSTATED_COUNT,
    Relation,
    ReportKind,
    Role,
)
from streamer.tasks.incidents.reading.tagger import WINDOW_LENGTH, WindowTags, decode_outputs, mask_digits

# The columns of a target row. A group that sums to zero has no target, and adds no loss.
ROLE_COLUMNS = slice(0, len(Role))
RELATION_COLUMNS = slice(ROLE_COLUMNS.stop, ROLE_COLUMNS.stop + len(Relation))
COUNT_COLUMNS = slice(RELATION_COLUMNS.stop, RELATION_COLUMNS.stop + COUNT_CLASSES)
SCOPE_COLUMNS = slice(COUNT_COLUMNS.stop, COUNT_COLUMNS.stop + 2)
IN_SCOPE_COLUMN, EXCLUDED_COLUMN = SCOPE_COLUMNS.start, SCOPE_COLUMNS.start + 1
COLUMN_GROUPS = (ROLE_COLUMNS, RELATION_COLUMNS, COUNT_COLUMNS, SCOPE_COLUMNS)

Targets = NDArray[np.float16]


@dataclass(frozen=True, slots=True)
class ReaderExample:
    text: str
    targets: Targets
    kinds: Targets  # a probability for each ReportKind
    event: str | None  # an auxiliary target

    @property
    def is_report(self) -> bool:
        return bool(self.kinds.argmax() <= ReportKind.FOLLOW_UP)

    def slice_characters(self, start: int, end: int) -> ReaderExample:
        return replace(self, text=self.text[start:end], targets=self.targets[start:end])


def join_examples(template: ReaderExample, parts: Sequence[ReaderExample]) -> ReaderExample:
    """Returns the concatenation of `parts`, with the kind and event of `template`."""
    targets = np.concatenate([part.targets for part in parts])
    return replace(template, text="".join(part.text for part in parts), targets=targets)


def encode_kind(kind: ReportKind) -> Targets:
    return np.eye(len(ReportKind), dtype=np.float16)[kind]


def build_targets(report: NormalizedReport, mentions: Sequence[LabelledMention]) -> Targets:
    """Every character is in scope, and harmless unless one of `mentions` covers it."""
    targets = np.zeros((len(report.original), SCOPE_COLUMNS.stop), dtype=np.float16)
    targets[:, [Role.HARMLESS, IN_SCOPE_COLUMN]] = 1
    for mention in mentions:
        rows = targets[slice(*mention.span)]
        rows[:, : SCOPE_COLUMNS.start] = 0
        rows[:, mention.role] = 1
        if mention.role in MEASURE_ROLES:
            count = UNSTATED_COUNT if mention.count is None else min(mention.count, UNSTATED_COUNT)
            rows[:, [RELATION_COLUMNS.start + mention.relation, COUNT_COLUMNS.start + count]] = 1
    targets = targets[report.offsets]
    is_inserted_separator = np.diff(report.offsets, prepend=-1) == 0
    targets[is_inserted_separator, : SCOPE_COLUMNS.start] = 0
    targets[is_inserted_separator, Role.HARMLESS] = 1
    return targets


def convert_written_report(written: WrittenReport) -> ReaderExample:
    """An excluded character has no target role, so the tagger gives it the role it would have in scope."""
    report = NormalizedReport(written.text)
    targets, offsets = build_targets(report, written.mentions), np.array(report.offsets)
    for start, end in written.excluded_spans:
        is_excluded = (start <= offsets) & (offsets < end)
        targets[is_excluded] = 0
        targets[is_excluded, EXCLUDED_COLUMN] = 1
    return ReaderExample(mask_digits(report.text), targets, encode_kind(written.kind), written.event)


def create_unlabelled_example(text: str, event: str | None) -> ReaderExample:
    """Its targets are zero, until a tagger labels it."""
    masked_text = mask_digits(NormalizedReport(text).text)[:WINDOW_LENGTH]
    targets = np.zeros((len(masked_text), SCOPE_COLUMNS.stop), dtype=np.float16)
    return ReaderExample(masked_text, targets, np.zeros(len(ReportKind), dtype=np.float16), event)


def convert_to_tags(example: ReaderExample) -> WindowTags:
    """Returns the prediction of a tagger whose probabilities are the targets of `example`."""
    targets = example.targets.astype(np.float32)[:, None]
    targets[..., Role.HARMLESS] += ~targets[..., ROLE_COLUMNS].any(-1)
    roles, relations, counts, scopes = (targets[..., columns] for columns in COLUMN_GROUPS)
    lengths, kinds = np.array([len(example.text)], np.int32), example.kinds.astype(np.float32)[None]
    return decode_outputs(lengths, roles, relations, counts, scopes[..., 1], kinds)[0]
