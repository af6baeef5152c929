"""Distils a trained tagger into a narrow one."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from model_export.networks.student import compute_state_loss, create_student_bart
from model_export.networks.tagger import TaggerNetwork
from model_export.training.batching import create_step_batches, pad_to_tensor
from model_export.training.loop import LearningRateSchedule, fit_model, get_training_device
from model_export.training.student_config import StudentConfig
from streamer.tasks.reports.tagger import PAD, STOP

_GRU_WIDTH = 64
_NEIGHBOR_COUNT = 12
_MAX_REPLACED_SHARE = 0.2
_SECTION_LOSS_WEIGHT = 5.0


def distil_tagger(
    teacher: TaggerNetwork, rows: Sequence[list[int]], config: StudentConfig, checkpoint: Path
) -> TaggerNetwork:
    """The student learns the teacher's encoder states, tag scores and section scores on the token `rows`."""
    device = get_training_device()
    batches = create_step_batches(list(map(len, rows)), config.batch_size, config.steps)
    torch.manual_seed(0)
    encoder = create_student_bart(teacher.encoder, config).model.encoder
    student = TaggerNetwork(encoder, teacher.characters, teacher.types, _GRU_WIDTH)
    student.crf.load_state_dict(teacher.crf.state_dict())
    teacher_width = teacher.encoder.config.d_model
    projection = nn.Linear(config.width, teacher_width)
    trained = nn.ModuleList([student, projection]).to(device)
    embeddings = normalize(teacher.encoder.embed_tokens.weight.detach()[STOP + 1 :])
    neighbors = (embeddings @ embeddings.T).topk(_NEIGHBOR_COUNT).indices + STOP + 1

    def replace_characters(ids: torch.Tensor) -> torch.Tensor:
        """Similar characters expose the student to wording that the corpus lacks."""
        ranks = torch.randint_like(ids, _NEIGHBOR_COUNT)
        shares = torch.rand(len(ids), 1, device=device).square() * _MAX_REPLACED_SHARE
        is_replaced = (torch.rand(ids.shape, device=device) < shares) & (ids > STOP)
        return torch.where(is_replaced, neighbors[(ids - STOP - 1).clamp(min=0), ranks], ids)

    def compute_loss(step: int) -> torch.Tensor:
        ids = replace_characters(pad_to_tensor([rows[row] for row in batches[step]], device))
        with torch.no_grad():
            teacher_states, teacher_scores = teacher(ids)
            teacher_sections = teacher.sections(teacher_states).float().sigmoid()
        states, scores = student(ids)
        tag_losses = -(teacher_scores.softmax(2) * scores.log_softmax(2)).sum(2)
        section_losses = binary_cross_entropy_with_logits(
            student.sections(states).float(), teacher_sections, reduction="none"
        ).mean(2)
        mask = ids != PAD
        return ((tag_losses + _SECTION_LOSS_WEIGHT * section_losses) * mask).sum() / mask.sum() + 2 * (
            compute_state_loss(
                projection(states[..., : config.width]), teacher_states[..., :teacher_width], mask
            )
        )

    optimizer = torch.optim.AdamW(trained.parameters(), config.rate, (0.9, 0.98), fused=True)
    fit_model(trained, [optimizer], compute_loss, LearningRateSchedule(config.steps, 0.06, 0.6), checkpoint)
    return student
