"""The Muon optimizer, with the matrices of one shape orthogonalized in one batch.

`torch.optim.Muon` handles one matrix at a time, always in bfloat16. On a GPU its kernel launches take as
long as a small model's backward pass, and so does emulated bfloat16 on a CPU.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch

_MOMENTUM = 0.95
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_STEPS = 5
_ADAMW_UPDATE_RMS = 0.2  # updates are scaled to this, so that one learning rate suits both optimizers


class BatchedMuon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[torch.nn.Parameter], *, lr: float, weight_decay: float) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        groups = [{"params": group} for group in by_shape.values()]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            matrices = group["params"]
            gradients = torch.stack([matrix.grad for matrix in matrices])
            momentum = self.state[matrices[0]].setdefault("momentum", torch.zeros_like(gradients))
            momentum.lerp_(gradients, 1 - _MOMENTUM)
            updates = _orthogonalize_matrices(gradients.lerp_(momentum, _MOMENTUM))
            scale = _ADAMW_UPDATE_RMS * max(matrices[0].shape) ** 0.5
            torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(matrices, updates.unbind(), alpha=-group["lr"] * scale)


def _orthogonalize_matrices(matrices: torch.Tensor) -> torch.Tensor:
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    is_tall = matrices.shape[1] > matrices.shape[2]
    result = matrices.mT if is_tall else matrices
    result = result / result.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    result = result.bfloat16() if result.is_cuda else result
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = result @ result.mT
        result = torch.baddbmm(result, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), result, beta=a)
    return (result.mT if is_tall else result).to(matrices.dtype).contiguous()
