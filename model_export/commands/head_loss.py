"""The loss that trains the one-pass head together with the student."""

import torch
from torch.nn import functional

from model_export.commands.batching import TrainingBatch
from model_export.commands.head import OnePassParser
from streamer.tasks.commands.preprocessing.vocabulary import PAD
from streamer.tasks.commands.slots import AGREEMENT_COLUMN, CHANNEL_COUNT

HEAD_WEIGHT = 0.5
_MAX_LOGIT = 40.0  # its exponential, summed over a source, stays within float32


def compute_joint_loss(parser: OnePassParser, batch: TrainingBatch) -> torch.Tensor:
    """The decoder's cross-entropy, plus the head's binary cross-entropy.

    The head's agreement logit is distilled from the decoder's probability for the whole target.
    """
    decoder_logits, head_logits = parser(**batch.inputs)
    sequence_losses = (
        functional.cross_entropy(
            decoder_logits.flatten(0, 1).float(), batch.target.flatten(), ignore_index=PAD, reduction="none"
        )
        .view_as(batch.target)
        .sum(1)
    )
    logits, is_decision = pool_pointer_logits(head_logits.float(), batch.source)
    labels = batch.head_labels.float()
    labels[:, 0, AGREEMENT_COLUMN] *= (-sequence_losses.detach()).exp()
    head_losses = functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
    return sequence_losses.sum() + HEAD_WEIGHT * (head_losses * is_decision).sum()


def pool_pointer_logits(logits: torch.Tensor, source: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Sums the odds of each symbol's occurrences at its first one, because a label names no occurrence.

    Returns the pooled `logits`, and a mask of the columns that hold a decision.
    """
    length = source.shape[1]
    marker_count = logits.shape[-1] - CHANNEL_COUNT * length
    markers, pointers = logits[..., :marker_count], logits[..., marker_count:].unflatten(-1, (-1, length))
    first_positions = (source[:, :, None] == source[:, None, :]).to(torch.uint8).argmax(-1)
    # The clamp passes gradients through, so that a logit outside it can still be corrected.
    odds = (pointers + (pointers.clamp(-_MAX_LOGIT, _MAX_LOGIT) - pointers).detach()).exp()
    summed = torch.zeros_like(odds).scatter_add(-1, first_positions[:, None, None].expand_as(odds), odds)
    is_first = (first_positions == torch.arange(length, device=source.device)) & (source != PAD)
    return (
        torch.cat([markers, (summed + 1e-30).log().flatten(2)], -1),
        functional.pad(is_first.repeat(1, CHANNEL_COUNT), (marker_count, 0), value=True)[:, None],
    )
