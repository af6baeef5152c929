"""Creates a narrow BART that learns from a BERT-sized teacher."""

from typing import Any

import torch
from torch import nn
from transformers import BartConfig, BartForConditionalGeneration

from model_export.training.student_config import StudentConfig

_HEAD_WIDTH = 32
_POSITION_WEIGHT = 3  # in the PCA, where the far more numerous token embeddings would otherwise dominate


@torch.no_grad()
def create_student_bart(teacher_encoder: Any, config: StudentConfig) -> BartForConditionalGeneration:
    """The embeddings are the principal components of the teacher's. The layers are random."""
    sizes = {"attention_heads": config.width // _HEAD_WIDTH, "ffn_dim": 3 * config.width}
    overrides = {
        "vocab_size": teacher_encoder.embed_tokens.num_embeddings,
        "d_model": config.width,
        "encoder_layers": config.encoder_layers,
        "decoder_layers": config.decoder_layers,
        "dropout": 0.05,
        "init_std": 0.04,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
    }
    student = BartForConditionalGeneration(BartConfig.from_dict(teacher_encoder.config.to_dict() | overrides))
    tables = (teacher_encoder.embed_tokens.weight.cpu(), teacher_encoder.embed_positions.weight.cpu())
    tokens, positions = (table - table.mean(0) for table in tables)
    samples = torch.cat([tokens, _POSITION_WEIGHT * positions])
    basis = torch.linalg.eigh(samples.T @ samples).eigenvectors[:, -config.width :]
    # A rotation spreads the variance over all dimensions, which int8 quantization needs.
    basis = basis @ nn.init.orthogonal_(torch.empty(config.width, config.width))
    student.model.shared.weight.copy_(tokens @ basis)
    for stack in (student.model.encoder, student.model.decoder):
        stack.embed_positions.weight.copy_(positions @ basis)
    return student


def compute_state_loss(projected: torch.Tensor, expected: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """The mean squared error between the student's `projected` states and the teacher's, within `mask`."""
    return ((projected.float() - expected.float()).square().mean(2) * mask).sum() / mask.sum()
