"""Trains the literature summariser: vocabulary, observer, generator, export and calibration."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from model_export.evaluation.runner import create_task
from model_export.evaluation.summary_calibration import calibrate_review_threshold
from model_export.export.publisher import publish_model
from model_export.literature.augmentation import generate_excerpts, generate_variants
from model_export.literature.config import TrainingConfig
from model_export.literature.dataset import SummaryExample, build_vocabulary, encode_pair, truncate_sources
from model_export.literature.distillation import distil_generator
from model_export.literature.export import export_generator
from model_export.literature.network import SummaryGenerator, create_generator, suppress_rare_entries
from model_export.literature.observer import FluencyObserver, load_observer, train_observer
from model_export.networks.bart_weights import tune_for_cpu
from model_export.training.batching import create_shuffled_batches, pad_to_tensor
from model_export.training.checkpoints import create_run_directory
from model_export.training.loop import LearningRateSchedule, fit_model, get_training_device
from streamer.tasks.literature.task import LiteratureTask
from streamer.tasks.literature.vocabulary import PAD, SummaryVocabulary, detokenize_entries
from streamer.tasks.summary_labels import SummaryPair

_POINTER_RATE = 5e-4


def train_model(
    pairs: Sequence[SummaryPair],
    training_config: TrainingConfig,
    output_directory: Path,
    work_directory: Path,
    unlabelled_texts: Sequence[str] = (),
) -> SummaryGenerator:
    """Publishes the model to `output_directory`. A rerun resumes from checkpoints in `work_directory`.

    Only a student learns from `unlabelled_texts`.
    """
    train_pairs = [pair for pair in pairs if pair.split == "train"]
    run_directory = create_run_directory(work_directory, train_pairs, training_config)
    vocabulary = build_vocabulary(
        [f"{pair.text}\n{pair.summary}" for pair in train_pairs], training_config.words
    )
    examples = [encode_pair(pair, vocabulary) for pair in train_pairs]
    torch.manual_seed(0)
    generator = create_generator(training_config, vocabulary, (each.target[1:] for each in examples))
    generator.to(get_training_device())
    positions = generator.bart.config.max_position_embeddings
    examples = truncate_sources(examples, positions)
    max_length = min(positions, 2 * max(len(each.target) for each in examples))
    _fit_generator(
        generator,
        _create_observer(training_config, train_pairs, work_directory),
        vocabulary,
        examples,
        training_config,
        run_directory / "generator.pt",
    )

    suppress_rare_entries(generator.cpu(), (each.target for each in examples))
    if student := training_config.student:
        texts = [*generate_variants(train_pairs, student.variant_count), *generate_excerpts(unlabelled_texts)]
        sources = [
            vocabulary.encode(vocabulary.tokenize_source(text).entries[: positions - 2]) for text in texts
        ]
        run_directory = create_run_directory(run_directory, student, list(unlabelled_texts))
        teacher = generator.to(get_training_device())
        generator = distil_generator(teacher, examples, sources, student, run_directory / "student.pt").cpu()

    staging_directory = run_directory / "model"
    publish_model(
        "literature",
        staging_directory,
        output_directory,
        files=export_generator(generator, vocabulary, examples, staging_directory, compact=bool(student)),
        config={"longest_source": positions - 2, "longest_summary": max_length, "review_below": 0.0},
        calibrate=lambda model: {
            "review_below": calibrate_review_threshold(create_task(LiteratureTask, model), pairs)
        },
        metadata={
            "training": {**asdict(training_config), "pairs": len(examples), "words": len(vocabulary.words)}
        },
    )
    return generator


def _create_observer(
    training_config: TrainingConfig, pairs: Sequence[SummaryPair], work_directory: Path
) -> FluencyObserver | None:
    summaries = [pair.summary for pair in pairs]
    if training_config.observer == "none":
        return None
    if training_config.observer != "trained":
        return load_observer(training_config.observer, summaries)
    return train_observer(
        [pair.text for pair in pairs], summaries, create_run_directory(work_directory, pairs) / "observer.pt"
    )


def _fit_generator(
    generator: SummaryGenerator,
    observer: FluencyObserver | None,
    vocabulary: SummaryVocabulary,
    examples: list[SummaryExample],
    training_config: TrainingConfig,
    checkpoint: Path,
) -> None:
    tune_for_cpu(generator.bart)
    device = generator.bart.device
    batches = create_shuffled_batches(
        [len(each.ids) for each in examples], training_config.rows_a_step, training_config.epochs
    )
    max_draft_length = int(np.percentile([len(each.target) for each in examples], 95))
    step_size = math.gcd(16, generator.bart.config.max_position_embeddings)

    def compute_loss(step: int) -> torch.Tensor:
        rows = [examples[row] for row in batches[step]]
        source = pad_to_tensor([row.ids for row in rows], device, step_size)
        target = pad_to_tensor([row.target for row in rows], device, 1)
        encoded = generator.encode_source(source)
        probabilities = generator(source, target[:, :-1], encoded).gather(2, target[:, 1:, None])[..., 0]
        is_token = target[:, 1:] != PAD
        losses = (-(probabilities + 1e-9).log() * is_token).sum(1)
        if observer:
            generator.eval()
            drafts = generator.generate_greedy(source, encoded.detach(), max_draft_length)
            generator.train()
            entries = ([vocabulary.entries[token] for token in draft] for draft in drafts)
            losses = losses * observer.compute_weights(
                list(map(detokenize_entries, entries, (row.source for row in rows), strict=False))
            )
        return losses.sum() / is_token.sum()

    groups: list[dict[str, Any]] = [
        {"params": generator.bart.parameters(), "lr": training_config.rate},
        {"params": generator.pointer.parameters(), "lr": _POINTER_RATE},
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=0.0, fused=True)
    fit_model(generator, [optimizer], compute_loss, LearningRateSchedule(len(batches), 0.05, 0.8), checkpoint)
