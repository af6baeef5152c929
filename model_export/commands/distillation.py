"""The DistilBART loss: each student layer is supervised by the teacher layer that it was copied from."""

from dataclasses import dataclass

import torch
from torch.nn import functional
from transformers import BartForConditionalGeneration

from model_export.commands.batching import TrainingBatch
from model_export.commands.network import LayerMapping
from model_export.commands.optimization import compute_output_loss
from streamer.tasks.commands.preprocessing.vocabulary import PAD

DISTILLATION_WEIGHT, HIDDEN_WEIGHT, OUTPUT_WEIGHT = 0.2, 3.0, 0.2
TEMPERATURE = 2.0


@dataclass(frozen=True)
class DistillationLoss:
    teacher: BartForConditionalGeneration
    layers: LayerMapping | None  # None if the widths differ; the student then learns from outputs alone

    def __call__(self, student: BartForConditionalGeneration, batch: TrainingBatch) -> torch.Tensor:
        inputs = {**batch.inputs, "use_cache": False, "output_hidden_states": self.layers is not None}
        with torch.no_grad():
            teacher_output = self.teacher(**inputs)
        student_output = student(**inputs)
        # Padding is masked and not indexed away, because indexing would make a GPU synchronize.
        in_source, in_target = batch.source != PAD, batch.target != PAD
        student_log_probabilities, teacher_log_probabilities = (
            functional.log_softmax(side.logits.float() / TEMPERATURE, -1)
            for side in (student_output, teacher_output)
        )
        # The paper prints this term with its sign reversed.
        divergence = functional.kl_div(
            student_log_probabilities, teacher_log_probabilities, reduction="none", log_target=True
        )
        loss = DISTILLATION_WEIGHT * TEMPERATURE**2 * (divergence.sum(-1) * in_target).sum()
        loss += OUTPUT_WEIGHT * compute_output_loss(student_output.logits, batch)
        if self.layers is None:
            return loss
        hidden = _compute_hidden_loss(
            student_output.decoder_hidden_states,
            teacher_output.decoder_hidden_states,
            self.layers.decoder,
            in_target,
        )
        if len(self.layers.encoder) < len(self.teacher.model.encoder.layers):
            hidden += _compute_hidden_loss(
                student_output.encoder_hidden_states,
                teacher_output.encoder_hidden_states,
                self.layers.encoder,
                in_source,
            )
        return loss + HIDDEN_WEIGHT * hidden * in_target.sum()


def _compute_hidden_loss(
    student_output: tuple[torch.Tensor, ...],
    teacher_output: tuple[torch.Tensor, ...],
    layers: list[int],
    is_token: torch.Tensor,
) -> torch.Tensor:
    """Mean squared error, summed over layers. The first hidden state is the embedding, not a layer's."""
    pairs = (
        (student_output[1 + student_layer], teacher_output[1 + teacher_layer])
        for student_layer, teacher_layer in enumerate(layers)
    )
    errors = torch.stack([(a.float() - b.float()).square().mean(-1) for a, b in pairs])
    return (errors * is_token).sum() / is_token.sum()
