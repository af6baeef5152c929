"""Trains a tagger on batches, and labels batches with it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from model_export.incidents.reader.batches import BatchBuilder, ReaderBatch
from model_export.incidents.reader.examples import (
    COLUMN_GROUPS,
    COUNT_COLUMNS,
    RELATION_COLUMNS,
    ROLE_COLUMNS,
    ReaderExample,
)
from model_export.incidents.reader.network import TaggerNetwork, normalize_logits
from model_export.training.loop import LearningRateSchedule, create_autocast, fit_model, get_training_device
from streamer.tasks.incidents.reading.roles import MEASURE_ROLES, Role
from streamer.tasks.incidents.reading.tagger import PADDING_ID

_MEASURE_COLUMNS = slice(MEASURE_ROLES[0], MEASURE_ROLES[-1] + 1)
# For the role, relation, count and scope. Only a few characters of a text have a relation and a count.
_GROUP_WEIGHTS = (1.0, 2.0, 1.0, 0.7)
_DECISIVE_WEIGHT = 2.0  # added for the characters of a measure or of an end time, which decide the grade
_END_TIME_COLUMNS = slice(Role.STARTED, Role.REPAIRED + 1)
_KIND_WEIGHT, _EVENT_WEIGHT = 6.0, 5.0  # in characters
_LABEL_WEIGHT = 0.75  # against a teacher's prediction, so that the label stays the most probable

BatchSource = Callable[[int], ReaderBatch]  # takes the step


def fit_tagger(
    network: TaggerNetwork,
    optimizer: torch.optim.Optimizer,
    get_batch: BatchSource,
    steps: int,
    checkpoint: Path,
    seed: int,
) -> None:
    device = get_training_device()
    column_weights = torch.cat(
        [
            torch.full((group.stop - group.start,), weight)
            for group, weight in zip(COLUMN_GROUPS, _GROUP_WEIGHTS, strict=True)
        ]
    ).to(device)

    def compute_loss(step: int) -> Tensor:
        batch = get_batch(step).move_to(device)
        logits, targets = network(batch.characters, batch.lengths), batch.targets.float()
        losses = targets * normalize_logits(logits.characters)
        decisive_shares = targets[..., _MEASURE_COLUMNS].sum(-1) + targets[..., _END_TIME_COLUMNS].sum(-1)
        total = (
            (losses * column_weights).sum()
            + _DECISIVE_WEIGHT * (decisive_shares * losses[..., ROLE_COLUMNS].sum(-1)).sum()
            + _KIND_WEIGHT * (batch.kinds * logits.kinds.float().log_softmax(-1)).sum()
            + _EVENT_WEIGHT * (batch.events * logits.events.float().log_softmax(-1)).sum()
        )
        return -total / batch.characters.numel()

    fit_model(
        network, [optimizer], compute_loss, LearningRateSchedule(steps, decay_share=0.7), checkpoint, seed
    )


@torch.no_grad()
def label_batch(network: TaggerNetwork, batch: ReaderBatch) -> ReaderBatch:
    """Returns `batch`, on the training device, with the network's probabilities as its targets."""
    device = get_training_device()
    batch = batch.move_to(device)
    with create_autocast(device):
        logits = network.eval()(batch.characters, batch.lengths)
    targets = normalize_logits(logits.characters).exp() * (batch.characters != PADDING_ID)[..., None]
    # Only a measure has a relation and a count.
    targets[..., RELATION_COLUMNS.start : COUNT_COLUMNS.stop] *= targets[..., _MEASURE_COLUMNS].sum(
        -1, keepdim=True
    )
    kinds, events = (each.float().softmax(-1).half() for each in (logits.kinds, logits.events))
    return batch._replace(targets=targets.half(), kinds=kinds, events=events)


def average_labels(network: TaggerNetwork, batch: ReaderBatch) -> ReaderBatch:
    """Averages the labels of `batch` with the network's. Where it has none, the network's are the target."""

    def average(labels: Tensor, predictions: Tensor) -> Tensor:
        return _LABEL_WEIGHT * labels + predictions * (1 - _LABEL_WEIGHT * labels.sum(-1, keepdim=True))

    batch, predicted = batch.move_to(get_training_device()), label_batch(network, batch)
    targets = torch.cat(
        [average(batch.targets[..., each], predicted.targets[..., each]) for each in COLUMN_GROUPS], -1
    )
    return batch._replace(
        targets=targets,
        kinds=average(batch.kinds, predicted.kinds),
        events=average(batch.events, predicted.events),
    )


def label_examples(
    network: TaggerNetwork,
    builder: BatchBuilder,
    examples: Sequence[ReaderExample],
    label: Callable[[TaggerNetwork, ReaderBatch], ReaderBatch] = label_batch,
) -> list[ReaderExample]:
    labelled = {}
    for indices in builder.group_indices(examples):
        batch = label(network, builder.build_batch([examples[index] for index in indices]))
        targets, kinds = batch.targets.cpu().numpy(), batch.kinds.cpu().numpy()
        for row, index in enumerate(indices):
            length = len(examples[index].text)
            labelled[index] = replace(examples[index], targets=targets[:length, row].copy(), kinds=kinds[row])
    return [labelled[index] for index in range(len(examples))]
