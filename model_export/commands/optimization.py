"""Trains a BART on batches of delexicalized inputs, with a given loss function."""

from collections.abc import Callable
from pathlib import Path

import torch
from transformers import BartForConditionalGeneration

from model_export.commands.batching import BatchSampler, TrainingBatch
from model_export.commands.head import OnePassParser
from model_export.commands.muon import BatchedMuon
from model_export.networks.bart_weights import tune_for_cpu
from model_export.training.loop import LearningRateSchedule, fit_model
from streamer.tasks.commands.preprocessing.vocabulary import PAD


def compute_output_loss(logits: torch.Tensor, batch: TrainingBatch) -> torch.Tensor:
    return torch.nn.functional.cross_entropy(
        logits.flatten(0, 1).float(), batch.target.flatten(), ignore_index=PAD, reduction="sum"
    )


def compute_supervised_loss(model: BartForConditionalGeneration, batch: TrainingBatch) -> torch.Tensor:
    return compute_output_loss(model(**batch.inputs, use_cache=False).logits, batch)


def train_bart[ModelT: (BartForConditionalGeneration, OnePassParser)](
    model: ModelT,
    batches: BatchSampler,
    loss: Callable[[ModelT, TrainingBatch], torch.Tensor],
    *,
    schedule: LearningRateSchedule,
    learning_rate: float,
    checkpoint: Path,
    seed: int,
) -> None:
    """`loss` is summed over the batch, and is divided here by the number of target tokens."""
    tune_for_cpu(model.bart if isinstance(model, OnePassParser) else model)
    matrices: list[torch.nn.Parameter] = []
    others: list[torch.nn.Parameter] = []
    for name, parameter in model.named_parameters():
        (matrices if parameter.ndim == 2 and ".layers." in name else others).append(parameter)
    optimizers = [
        BatchedMuon(matrices, lr=learning_rate, weight_decay=0.02),
        torch.optim.AdamW(others, lr=learning_rate, betas=(0.9, 0.98), weight_decay=0.0, fused=True),
    ]

    def compute_loss(step: int) -> torch.Tensor:
        micro_batches = batches.get_batches(step)
        tokens = sum((micro_batch.target != PAD).sum() for micro_batch in micro_batches)
        return torch.stack([loss(model, micro_batch) for micro_batch in micro_batches]).sum() / tokens

    fit_model(model, optimizers, compute_loss, schedule, checkpoint, seed)
