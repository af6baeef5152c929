"""Static int8 quantization of linear layers: activation ranges, scales and weights."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack

import torch

ActivationRange = tuple[float, float]  # always includes zero
ActivationRanges = Mapping[torch.nn.Linear, ActivationRange]

_WEIGHT_LEVELS = 64  # with more, sums of products overflow on x86 processors that lack VNNI


@torch.no_grad()
def measure_activation_ranges(
    model: torch.nn.Module, samples: Iterable[Mapping[str, object]]
) -> dict[torch.nn.Linear, ActivationRange]:
    """Each sample is the keyword arguments of one forward pass."""
    ranges = {layer: (0.0, 0.0) for layer in model.modules() if isinstance(layer, torch.nn.Linear)}

    def update_range(layer: torch.nn.Linear, inputs: tuple[torch.Tensor]) -> None:
        low, high = inputs[0].aminmax()
        ranges[layer] = min(ranges[layer][0], low.item()), max(ranges[layer][1], high.item())

    with ExitStack() as hooks:
        for layer in ranges:
            hooks.enter_context(layer.register_forward_pre_hook(update_range))
        for sample in samples:
            model(**sample)
    return ranges


def compute_activation_scale(activation_range: ActivationRange) -> tuple[float, int]:
    """Returns the scale and zero point that map `activation_range` to uint8."""
    low, high = activation_range
    scale = max(high - low, 1e-6) / 255
    return scale, round(-low / scale)


def quantize_weights(layer: torch.nn.Linear) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the transposed int8 weights, and one scale per output column."""
    return quantize_columns(layer.weight.T)


def quantize_columns(matrix: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    weight = matrix.detach().cpu()
    scales = weight.abs().amax(0).clamp(min=1e-8) / _WEIGHT_LEVELS
    return (weight / scales).round().to(torch.int8), scales
