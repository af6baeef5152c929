"""Trains the hazard classifier: teacher, student, export and calibration."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

import torch

from model_export.evaluation.classification import score_predictions
from model_export.evaluation.runner import create_task
from model_export.export.publisher import publish_model
from model_export.hazards.calibration import UNCALIBRATED, calibrate_thresholds
from model_export.hazards.config import TrainingConfig
from model_export.hazards.dataset import collect_routes
from model_export.hazards.distillation import (
    assign_pseudo_labels,
    label_with_teacher,
    sample_student_examples,
)
from model_export.hazards.evaluation import NOVEL, list_expected_labels
from model_export.hazards.export import export_student, render_library
from model_export.hazards.network import StudentClassifier, TeacherClassifier
from model_export.hazards.optimization import TrainingExample, fit_classifier, predict_logits
from model_export.training.checkpoints import build_checkpoint_path, create_run_directory
from model_export.training.loop import get_training_device
from streamer.tasks.hazards.labels import LabelledFinding
from streamer.tasks.hazards.passages import pack_passages, split_sentences
from streamer.tasks.hazards.problem_library import FILE_NAME
from streamer.tasks.hazards.task import HazardTask

ENCODER_LEARNING_RATE = 6e-5
LAYER_DECAY = 0.9  # of the learning rate per layer, from the top down, when every layer is trained


@dataclass(frozen=True)
class TrainingResult:
    teacher: TeacherClassifier
    pseudo_label_count: int  # the unlabelled texts of which the student learned at least one passage


def train_model(
    rows: Sequence[LabelledFinding],
    training_config: TrainingConfig,
    output_directory: Path,
    work_directory: Path,
    unlabelled_texts: Sequence[str] = (),
) -> TrainingResult:
    """Publishes the model to `output_directory`. A rerun resumes from checkpoints in `work_directory`."""
    routes = collect_routes(rows)
    render_library(routes, output_directory)  # fails on an invalid library before training starts
    labels = sorted(routes)
    label_indices = {label: index for index, label in enumerate([*labels, None])}
    examples = [
        (passage, label_indices[row.label])
        for row in rows
        if row.split == "train"
        for passage in _split_passages(row.text)
    ]
    work_directory = create_run_directory(
        work_directory,
        examples,
        training_config.encoder,
        training_config.epochs,
        training_config.all_layers,
        training_config.teacher_rows,
        training_config.teacher_batch_rows,
    )
    teacher, soft_examples = _train_and_apply_teacher(
        examples, len(label_indices), training_config, work_directory
    )

    # A copy of a labelled text is excluded, so that no held-out text reaches the student.
    labelled_passages = {passage for row in rows for passage in _split_passages(row.text)}
    passages_by_text = list(map(_split_passages, unlabelled_texts))
    passages = sorted(set().union(*passages_by_text) - labelled_passages)
    pseudo_examples = assign_pseudo_labels(
        teacher,
        passages,
        training_config.pseudo_threshold,
        build_checkpoint_path(work_directory, "pseudo-labels", passages),
    )
    pseudo_passages = dict(pseudo_examples)
    texts = [*(text for text, _ in examples), *pseudo_passages]
    student = _train_student(teacher, texts, soft_examples + pseudo_examples, training_config, work_directory)

    staging_directory = work_directory / "model"
    staging_directory.mkdir(exist_ok=True)
    files = export_student(student.cpu(), texts, staging_directory)
    (staging_directory / FILE_NAME).write_text(render_library(routes, output_directory), encoding="utf-8")
    dev_rows = [row for row in rows if row.split == "dev"]
    passage_counts = {"passages": len(examples), "pseudo_labelled_passages": len(pseudo_examples)}
    publish_model(
        "hazards",
        staging_directory,
        output_directory,
        files=files,
        config={"labels": labels, **UNCALIBRATED},
        calibrate=lambda model: calibrate_thresholds(create_task(HazardTask, model), dev_rows),
        metadata={"training": asdict(training_config) | passage_counts},
    )
    return TrainingResult(
        teacher, sum(not pseudo_passages.keys().isdisjoint(each) for each in passages_by_text)
    )


def _split_passages(text: str) -> list[str]:
    return pack_passages(split_sentences(text))


def _train_and_apply_teacher(
    examples: list[tuple[str, int]], class_count: int, training_config: TrainingConfig, work_directory: Path
) -> tuple[TeacherClassifier, list[TrainingExample]]:
    """Returns the teacher, and the student's targets for `examples` and for variants of them."""
    teacher_indices = set(
        Random(0).sample(range(len(examples)), min(len(examples), training_config.teacher_rows))
    )
    texts = [examples[index][0] for index in sorted(teacher_indices)]
    labels = [examples[index][1] for index in sorted(teacher_indices)]

    torch.manual_seed(0)
    teacher = TeacherClassifier(training_config.encoder, class_count).to(get_training_device())
    train_teacher(teacher, texts, labels, training_config, work_directory)

    soft_examples = label_with_teacher(teacher, texts, labels, work_directory / "soft-labels.pt")
    one_hot_targets = torch.eye(class_count).unbind()
    return teacher, soft_examples + [
        (text, one_hot_targets[label])
        for index, (text, label) in enumerate(examples)
        if index not in teacher_indices
    ]


def _train_student(
    teacher: TeacherClassifier,
    texts: list[str],
    soft_examples: list[TrainingExample],
    training_config: TrainingConfig,
    work_directory: Path,
) -> StudentClassifier:
    torch.manual_seed(0)
    student = StudentClassifier(teacher, texts).to(get_training_device())
    count, batch_rows = (
        max(training_config.student_rows, len(soft_examples)),
        training_config.student_batch_rows,
    )
    groups = [{"params": list(student.parameters()), "lr": 2e-3, "weight_decay": 0.05}]
    checkpoint = build_checkpoint_path(work_directory, "student", texts, count, batch_rows)
    fit_classifier(student, groups, sample_student_examples(soft_examples, count), 1, checkpoint, batch_rows)
    return student


def evaluate_teacher(
    teacher: TeacherClassifier, labels: list[str], rows: Sequence[LabelledFinding]
) -> dict[str, float]:
    """Scores the rows as `evaluate_findings` does, so that the teacher and the student can be compared."""
    passages = [_split_passages(row.text) for row in rows]
    probabilities = predict_logits(teacher, list(chain.from_iterable(passages))).softmax(1)
    predicted = [
        [*labels, NOVEL][int(row_probabilities.mean(0).argmax())]
        for row_probabilities in probabilities.split(list(map(len, passages)))
    ]
    scores = score_predictions(list_expected_labels(rows, labels), predicted)
    return {"teacher_accuracy": scores.accuracy, "teacher_macro_f1": scores.macro_f1}


def train_teacher(
    teacher: TeacherClassifier,
    texts: list[str],
    labels: list[int],
    training_config: TrainingConfig,
    work_directory: Path,
) -> None:
    """The last epoch oversamples rare classes, after the encoder has been tuned on the frequent ones."""

    def fit_stage(soft_examples: list[TrainingExample], epoch_count: int, name: str) -> None:
        groups = _create_parameter_groups(teacher, training_config.all_layers)
        fit_classifier(
            teacher,
            groups,
            soft_examples,
            epoch_count,
            work_directory / name,
            training_config.teacher_batch_rows,
        )

    one_hot_targets = torch.eye(teacher.output.out_features).unbind()
    soft_examples = [(text, one_hot_targets[label]) for text, label in zip(texts, labels, strict=True)]
    sizes = Counter(labels)
    fit_stage(soft_examples, training_config.get_teacher_epochs(len(texts)) - 1, "teacher.pt")
    fit_stage(
        Random(0).choices(soft_examples, [sizes[label] ** -0.6 for label in labels], k=len(soft_examples)),
        1,
        "rebalanced.pt",
    )


def _create_parameter_groups(teacher: TeacherClassifier, all_layers: bool) -> list[dict[str, Any]]:
    """Also freezes the encoder's parameters that are in no group."""
    layers = list(teacher.encoder.encoder.layer)
    # Freezing the embeddings and the lowest third of the layers saves a third of the time.
    tuned = [teacher.encoder.embeddings, *layers] if all_layers else layers[len(layers) // 3 :]
    decay = LAYER_DECAY if all_layers else 1
    teacher.encoder.requires_grad_(False)
    return [
        {"params": [*teacher.lstm.parameters(), *teacher.output.parameters()], "lr": 1e-3},
        *(
            {
                "params": list(module.requires_grad_(True).parameters()),
                "lr": ENCODER_LEARNING_RATE * decay**depth,
            }
            for depth, module in enumerate(reversed(tuned))
        ),
    ]
