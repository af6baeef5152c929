"""Fits and runs any network that turns a list of texts into class logits."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import cross_entropy

from model_export.training.batching import create_shuffled_batches
from model_export.training.loop import LearningRateSchedule, create_autocast, fit_model
from streamer.inference.batching import batch_by_padded_tokens

TrainingExample = tuple[str, torch.Tensor]  # a text and its probability for each class
PREDICTION_TOKENS = {"cpu": 2048, "cuda": 32_768}


def fit_classifier(
    network: torch.nn.Module,
    parameter_groups: list[dict[str, Any]],
    examples: Sequence[TrainingExample],
    epochs: int,
    checkpoint: Path,
    batch_rows: int = 32,
) -> None:
    texts, targets = zip(*examples, strict=True)
    batches = create_shuffled_batches(list(map(len, texts)), batch_rows, epochs)

    def compute_loss(step: int) -> torch.Tensor:
        logits = network([texts[row] for row in batches[step]]).float()
        return cross_entropy(logits, torch.stack([targets[row] for row in batches[step]]).to(logits.device))

    optimizer = torch.optim.AdamW(parameter_groups, fused=True)
    fit_model(
        network,
        [optimizer],
        compute_loss,
        LearningRateSchedule(len(batches), warmup_share=0.08, decay_share=0.9),
        checkpoint,
    )


@torch.no_grad()
def predict_logits(network: torch.nn.Module, texts: Sequence[str]) -> torch.Tensor:
    device = next(network.parameters()).device
    batches = list(batch_by_padded_tokens([len(text) for text in texts], PREDICTION_TOKENS[device.type]))
    with create_autocast(device):
        logits = torch.cat([network([texts[row] for row in batch]).float().cpu() for batch in batches])
    return logits[torch.tensor([row for batch in batches for row in batch]).argsort()]
