"""Trains the parser: teacher, student, export and calibration."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from random import Random

import torch
from safetensors.torch import load_file
from transformers import BartForConditionalGeneration

from model_export.commands import calibration
from model_export.commands.batching import BatchSampler, RelabelFunction, TrainingBatch
from model_export.commands.config import TrainingConfig
from model_export.commands.corpus.generator import TEMPLATES
from model_export.commands.distillation import DistillationLoss
from model_export.commands.evaluation import EvaluatedCommand, evaluate_commands
from model_export.commands.export import export_parser, write_parser_files
from model_export.commands.head import OnePassParser, SlotHead
from model_export.commands.head_loss import compute_joint_loss
from model_export.commands.network import (
    HEAD_WIDTH,
    LayerMapping,
    create_bart,
    create_student,
    load_pretrained_teacher,
    map_layers,
)
from model_export.commands.optimization import compute_supervised_loss, train_bart
from model_export.commands.pseudo_labels import PseudoLabeller
from model_export.commands.vocabulary import select_vocabulary
from model_export.commands.weights import HEAD_FILE, save_weights
from model_export.commands.wording import MAX_SAMPLE_COUNT, collect_wording
from model_export.datasets.labelled_rows import read_labelled_rows
from model_export.evaluation.runner import create_task
from model_export.export.publisher import publish_model
from model_export.networks.bart_weights import tune_for_cpu
from model_export.training.checkpoints import build_checkpoint_path
from model_export.training.loop import LearningRateSchedule, get_training_device
from streamer.errors import SetupError
from streamer.inference.model_directory import ModelDirectory, open_model
from streamer.tasks.commands.alignment import align_command
from streamer.tasks.commands.examples import ParserExample
from streamer.tasks.commands.labels import LabelledCommand, extend_vocabulary, parse_labelled_command
from streamer.tasks.commands.preprocessing.vocabulary import Vocabulary
from streamer.tasks.commands.task import CommandTask

HOLD_OUT_ONE_IN = 10


@dataclass(frozen=True)
class TrainingRun:
    training_config: TrainingConfig
    vocabulary: Vocabulary
    user_examples: Sequence[ParserExample]
    work_directory: Path

    def get_checkpoint_path(self, stage: str, *settings: object) -> Path:
        """The path hashes all inputs of `stage`, so a changed run never resumes from an old checkpoint."""
        training_config = self.training_config
        teacher = (
            training_config.teacher,
            training_config.new_teacher,
            training_config.teacher_steps,
            training_config.batch_size,
            training_config.learning_rate,
        )
        templates = [file.read_bytes() for file in sorted(TEMPLATES.glob("*.txt"))]
        return build_checkpoint_path(
            self.work_directory,
            stage,
            teacher,
            training_config.seed,
            self.vocabulary,
            self.user_examples,
            templates,
            settings,
        )

    def train_stage[ModelT: (BartForConditionalGeneration, OnePassParser)](
        self,
        stage: str,
        model: ModelT,
        loss: Callable[[ModelT, TrainingBatch], torch.Tensor],
        steps: int,
        *settings: object,
        relabel: RelabelFunction | None = None,
    ) -> None:
        """`settings` are those that identify the stage's checkpoint, apart from the teacher's."""
        config = self.training_config
        batches = BatchSampler(
            self.vocabulary,
            self.user_examples,
            size=config.batch_size,
            seed=f"{stage} {config.seed}",
            device=next(model.parameters()).device,
            relabel=relabel,
            worker_count=config.data_workers,
        )
        max_seconds = config.max_seconds * steps / config.total_steps if config.max_seconds else math.inf
        train_bart(
            model,
            batches,
            loss,
            schedule=LearningRateSchedule(steps, max_seconds=max_seconds),
            learning_rate=config.learning_rate,
            checkpoint=self.get_checkpoint_path(stage, config.max_seconds, *settings),
            seed=config.seed,
        )


def train_parser(
    training_config: TrainingConfig, file: Path | None, output_directory: Path, work_directory: Path
) -> list[EvaluatedCommand]:
    """Writes the model to `output_directory`, and returns its results on the held-out rows."""
    vocabulary = select_vocabulary(training_config.teacher)
    held_out = read_labelled_rows(calibration.CALIBRATION_FILE, parse_labelled_command)
    user_examples: list[ParserExample] = []
    if file is not None:
        vocabulary = extend_vocabulary(vocabulary, read_labelled_rows(file, parse_labelled_command))
        rows = read_labelled_rows(
            file, lambda row: _pair_with_example(parse_labelled_command(row), vocabulary)
        )
        Random(training_config.seed).shuffle(rows)
        held_out_count = len(rows) // HOLD_OUT_ONE_IN
        held_out += [command for command, _ in rows[:held_out_count]]
        user_examples = [example for _, example in rows[held_out_count:]]
    run = TrainingRun(training_config, vocabulary, user_examples, work_directory)
    return publish_parser(run, *train_networks(run), held_out, output_directory)


def train_networks(run: TrainingRun) -> tuple[BartForConditionalGeneration, SlotHead | None]:
    """Saves the teacher and the student in the work directory. A later run can pass either as --teacher."""
    training_config = run.training_config
    teacher = _initialize_teacher(run)
    layers = None
    if training_config.student_width in (None, teacher.config.d_model):
        layers = LayerMapping(
            map_layers(len(teacher.model.encoder.layers), training_config.student_encoder_layers),
            map_layers(len(teacher.model.decoder.layers), training_config.student_decoder_layers),
        )
    elif training_config.student_width and training_config.student_width % HEAD_WIDTH:
        raise SetupError(
            f"The student's width, {training_config.student_width}, is not a multiple of {HEAD_WIDTH}."
        )
    run.train_stage("teacher", teacher, compute_supervised_loss, training_config.teacher_steps)
    save_weights(teacher, None, run.vocabulary, run.work_directory / "teacher")
    student = distil_student(run, teacher, layers)
    head = _train_head(run, student) if training_config.head_steps else None
    save_weights(student, head, run.vocabulary, run.work_directory / "student")
    return student, head


def publish_parser(
    run: TrainingRun,
    student: BartForConditionalGeneration,
    head: SlotHead | None,
    held_out: Sequence[LabelledCommand],
    output_directory: Path,
) -> list[EvaluatedCommand]:
    """Exports and calibrates `student`, and returns its results on `held_out`."""
    training_config, vocabulary = run.training_config, run.vocabulary
    example_count = training_config.total_steps * training_config.batch_size
    wording = collect_wording(vocabulary, run.user_examples, min(example_count, MAX_SAMPLE_COUNT))
    # The manifest must not contain a local path.
    manifest_config = replace(
        training_config, teacher=training_config.teacher and Path(training_config.teacher).name
    )
    staging_directory = run.work_directory / "uncalibrated"
    publish_model(
        "commands",
        staging_directory,
        output_directory,
        files=write_parser_files(student, head, vocabulary, wording, staging_directory),
        config=calibration.UNCALIBRATED | (calibration.NO_EXIT if head else {}),
        calibrate=lambda model: calibration.calibrate_thresholds(
            lambda config: evaluate_commands(_load_parser(replace(model, config=config)), held_out),
            model.config,
        ),
        metadata={"recipe": asdict(manifest_config)},
    )
    return evaluate_commands(create_task(CommandTask, open_model("commands", output_directory)), held_out)


def distil_student(
    run: TrainingRun, teacher: BartForConditionalGeneration, layers: LayerMapping | None
) -> BartForConditionalGeneration:
    """`layers` is None for a student of another width, which starts from random weights."""
    training_config = run.training_config
    labeller = None
    if training_config.pseudo_label_threshold is not None:
        labeller = PseudoLabeller(
            export_as_task(teacher, run.vocabulary, run.work_directory / "labeller"),
            training_config.pseudo_label_threshold,
        )
    tune_for_cpu(teacher)
    if layers:
        student = create_student(teacher, layers, training_config.student_activation)
    else:
        student = create_bart(
            run.vocabulary,
            training_config.student_width or teacher.lm_head.in_features,
            training_config.student_encoder_layers,
            training_config.student_decoder_layers,
        )
    student.to(teacher.device)
    run.train_stage(
        "student",
        student,
        DistillationLoss(teacher, layers),
        training_config.student_steps,
        layers or student.config.to_diff_dict(),
        training_config.student_steps,
        training_config.pseudo_label_threshold,
        training_config.student_activation,
        relabel=labeller,
    )
    return student


def export_as_task(
    model: BartForConditionalGeneration, vocabulary: Vocabulary, output_directory: Path
) -> CommandTask:
    """Exports `model` and loads it as a task, with a review threshold of 0."""
    return _load_parser(export_parser(model, vocabulary, output_directory, calibration.UNCALIBRATED))


def _load_parser(model_directory: ModelDirectory) -> CommandTask:
    return create_task(CommandTask, model_directory, threads=torch.get_num_threads())


def _pair_with_example(
    command: LabelledCommand, vocabulary: Vocabulary
) -> tuple[LabelledCommand, ParserExample]:
    return command, align_command(command, vocabulary.lexer)


def _initialize_teacher(run: TrainingRun) -> BartForConditionalGeneration:
    torch.manual_seed(run.training_config.seed)
    if run.training_config.teacher is None:
        return create_bart(run.vocabulary, *run.training_config.new_teacher).to(get_training_device())
    return load_pretrained_teacher(run.training_config.teacher, run.vocabulary).to(get_training_device())


def _train_head(run: TrainingRun, student: BartForConditionalGeneration) -> SlotHead:
    """Also trains `student`, whose encoder must learn to group the values by action."""
    config = run.training_config
    torch.manual_seed(config.seed)
    parser = OnePassParser(student, SlotHead(student.config, run.vocabulary.marker_count))
    if config.teacher and config.student_width is None and (Path(config.teacher) / HEAD_FILE).exists():
        parser.head.load_state_dict(load_file(Path(config.teacher) / HEAD_FILE))
    run.train_stage("head", parser.to(student.device), compute_joint_loss, config.head_steps, config)
    return parser.head
