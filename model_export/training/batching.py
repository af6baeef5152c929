"""Batches rows of similar length, to minimize padding."""

from collections.abc import Sequence
from random import Random

import torch

from streamer.inference.batching import pad_sequences

_WIDTH_STEP = 16  # CPU kernels are compiled per shape, so the number of distinct shapes is limited


def create_shuffled_batches(lengths: Sequence[int], batch_size: int, epochs: int) -> list[list[int]]:
    """Returns the row indices for each step."""
    steps = []
    for random in map(Random, range(epochs)):
        order = sorted(range(len(lengths)), key=lambda row: lengths[row] * random.uniform(0.9, 1.1))
        batches = [order[start : start + batch_size] for start in range(0, len(order), batch_size)]
        random.shuffle(batches)
        steps += batches
    return steps


def create_step_batches(lengths: Sequence[int], batch_size: int, step_count: int) -> list[list[int]]:
    """Returns `step_count` batches, from as many epochs as that takes."""
    steps_per_epoch = -(-len(lengths) // batch_size)
    return create_shuffled_batches(lengths, batch_size, -(-step_count // steps_per_epoch))[:step_count]


def pad_to_tensor(
    rows: Sequence[Sequence[int]], device: torch.device, step: int = _WIDTH_STEP
) -> torch.Tensor:
    """Pads `rows` with zeros to a multiple of `step`."""
    ids = torch.from_numpy(pad_sequences(rows, 0))
    return torch.nn.functional.pad(ids, (0, -ids.shape[1] % step)).to(device)
