"""Teaches the starter's reader a bureau's corrected facts, without the teacher or BERT."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import torch

from model_export.incidents.reader.augmentation import ExampleAugmenter
from model_export.incidents.reader.batches import BatchBuilder
from model_export.incidents.reader.examples import (
    ROLE_COLUMNS,
    SCOPE_COLUMNS,
    ReaderExample,
    build_targets,
    encode_kind,
)
from model_export.incidents.reader.network import TaggerNetwork
from model_export.incidents.reader.optimization import fit_tagger, label_examples
from model_export.incidents.reader.student import Student
from model_export.training.checkpoints import build_checkpoint_path
from model_export.training.loop import get_training_device
from streamer.tasks.incidents.labels import LabelledReport
from streamer.tasks.incidents.reading.report import NormalizedReport
from streamer.tasks.incidents.reading.roles import MEASURE_ROLES, ReportKind, Role
from streamer.tasks.incidents.reading.tagger import mask_digits, split_windows

_BATCH_TOKENS, _ROWS_PER_STEP = 2048, 30
_USER_SHARE = 0.25
_LEARNING_RATE = 1.5e-3


def fine_tune_reader(
    student: Student,
    reports: Sequence[LabelledReport],
    corpus: Sequence[ReaderExample],
    steps: int,
    seed: int,
    work_directory: Path,
) -> None:
    """Trains `student` in place. `corpus` is replayed with its predictions, so that nothing else changes."""
    network = student.network.to(get_training_device())
    builder = BatchBuilder(student.characters, student.events, _BATCH_TOKENS)
    user_examples = [example for report in reports for example in _convert_report(report, network, builder)]
    replayed = label_examples(network, builder, corpus)
    augmenter = ExampleAugmenter(replayed, {})

    def sample_examples(row_count: int, random: Random) -> list[ReaderExample]:
        user_row_count = int(_USER_SHARE * row_count)
        rows = random.choices(user_examples, k=user_row_count) + random.choices(
            replayed, k=row_count - user_row_count
        )
        return [augmenter.augment_example(example, random) for example in rows]

    checkpoint = build_checkpoint_path(
        work_directory, "reader", list(reports), steps, seed, network.kind_output.bias.tolist()
    )
    batches = builder.sample_batches(sample_examples, steps * _ROWS_PER_STEP, seed)
    optimizer = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, fused=True)
    fit_tagger(network, optimizer, lambda step: batches[step % len(batches)], steps, checkpoint, seed)


def _convert_report(
    report: LabelledReport, network: TaggerNetwork, builder: BatchBuilder
) -> list[ReaderExample]:
    """The facts give the measures. The starter's predictions fill in the other roles, and the scope."""
    normalized = NormalizedReport(report.text)
    labels, examples = build_targets(normalized, report.mentions or ()), []
    for window in split_windows(mask_digits(normalized.text)):
        window_labels, labels = labels[: len(window)], labels[len(window) :]
        unlabelled = ReaderExample(window, window_labels, encode_kind(ReportKind.REPORT), report.event)
        (predicted,) = label_examples(network, builder, [unlabelled])
        targets = predicted.targets.copy()
        targets[:, Role.HARMLESS] += targets[:, list(MEASURE_ROLES)].sum(1)
        targets[:, list(MEASURE_ROLES)] = 0
        targets[:, ROLE_COLUMNS.stop : SCOPE_COLUMNS.start] = 0
        is_labelled = window_labels[:, Role.HARMLESS] == 0
        targets[is_labelled] = window_labels[is_labelled]
        example = replace(predicted, targets=targets)
        if is_labelled.any() and not predicted.is_report:  # the starter took a real report for something else
            targets[~is_labelled, SCOPE_COLUMNS] = 0
            example = replace(example, kinds=unlabelled.kinds)
        examples.append(example)
    return examples
