"""Distils a trained generator into a narrow one."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn
from tqdm import tqdm

from model_export.literature.dataset import SummaryExample
from model_export.literature.network import SummaryGenerator
from model_export.networks.student import compute_state_loss, create_student_bart
from model_export.training.batching import create_step_batches, pad_to_tensor
from model_export.training.loop import LearningRateSchedule, create_autocast, fit_model
from model_export.training.student_config import StudentConfig
from streamer.inference.batching import batch_by_padded_tokens
from streamer.tasks.literature.vocabulary import BEGIN, PAD, STOP

_LABELLING_BATCH_TOKENS = {"cuda": 120_000, "cpu": 4096}
_MAX_SUMMARY_TOKENS = 32
_HARD_LABEL_SHARE = 0.4
_STATE_LOSS_WEIGHT = 2.0


def distil_generator(
    teacher: SummaryGenerator,
    examples: Sequence[SummaryExample],
    unlabelled_sources: Sequence[list[int]],
    config: StudentConfig,
    checkpoint: Path,
) -> SummaryGenerator:
    """The student learns the teacher's summaries, its token probabilities and its encoder states."""
    device = teacher.bart.device
    rows = [(each.ids, each.target) for each in examples] + _label_sources(teacher, unlabelled_sources)
    batches = create_step_batches([len(source) for source, _ in rows], config.batch_size, config.steps)
    torch.manual_seed(0)
    student = SummaryGenerator(create_student_bart(teacher.bart.model.encoder, config))
    student.bart.get_buffer("final_logits_bias").copy_(teacher.bart.get_buffer("final_logits_bias"))
    projection = nn.Linear(config.width, teacher.bart.lm_head.in_features)
    trained = nn.ModuleList([student, projection]).to(device)

    def compute_loss(step: int) -> torch.Tensor:
        sources, targets = zip(*(rows[row] for row in batches[step]), strict=True)
        source, target = pad_to_tensor(sources, device), pad_to_tensor(targets, device, 1)
        with torch.no_grad():
            teacher_states = teacher.encode_source(source)
            expected = teacher(source, target[:, :-1], teacher_states)
        states = student.encode_source(source)
        log_probabilities = (student(source, target[:, :-1], states) + 1e-9).log()
        hard_losses = -log_probabilities.gather(2, target[:, 1:, None])[..., 0]
        losses = torch.lerp(-(expected * log_probabilities).sum(2), hard_losses, _HARD_LABEL_SHARE)
        is_token = target[:, 1:] != PAD
        state_loss = compute_state_loss(projection(states), teacher_states, source != PAD)
        return (losses * is_token).sum() / is_token.sum() + _STATE_LOSS_WEIGHT * state_loss

    optimizer = torch.optim.AdamW(trained.parameters(), config.rate, (0.9, 0.98), fused=True)
    fit_model(trained, [optimizer], compute_loss, LearningRateSchedule(config.steps, 0.06, 0.6), checkpoint)
    return student


@torch.no_grad()
def _label_sources(
    teacher: SummaryGenerator, sources: Sequence[list[int]]
) -> list[tuple[list[int], list[int]]]:
    """Returns each source with the teacher's summary, unless that is empty or unfinished."""
    device, rows = teacher.bart.device, []
    batches = batch_by_padded_tokens(list(map(len, sources)), _LABELLING_BATCH_TOKENS[device.type])
    for batch in tqdm(list(batches), "labelling", mininterval=2):
        source = pad_to_tensor([sources[row] for row in batch], device)
        with create_autocast(device):
            summaries = teacher.generate_greedy(source, teacher.encode_source(source), _MAX_SUMMARY_TOKENS)
        rows += [
            (sources[row], [BEGIN, *summary, STOP])
            for row, summary in zip(batch, summaries, strict=True)
            if 0 < len(summary) < _MAX_SUMMARY_TOKENS
        ]
    return rows
