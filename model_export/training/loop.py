"""The training loop: learning-rate schedule, mixed precision, progress bar and resumption."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from tqdm import tqdm

from model_export.training.checkpoints import load_checkpoint, save_checkpoint

CHECKPOINT_SECONDS = 120


@dataclass(frozen=True)
class LearningRateSchedule:
    steps: int
    warmup_share: float = 0.03
    decay_share: float = 0.5  # the learning rate decays linearly to zero over this final share of steps
    # With a time limit, the schedule advances by the steps or by the time, whichever is further.
    max_seconds: float = math.inf

    def compute_factor(self, step: float) -> float:
        warmup = (step + 1) / max(1.0, self.warmup_share * self.steps)
        decay = (self.steps - step) / max(1.0, self.decay_share * self.steps)
        return min(1.0, warmup, decay)


def get_training_device() -> torch.device:
    # cuDNN's attention builds a plan for each input shape, and batches rarely repeat a shape.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def create_autocast(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    native = (
        torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    )
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def fit_model(
    model: torch.nn.Module,
    optimizers: Sequence[torch.optim.Optimizer],
    compute_loss: Callable[[int], torch.Tensor],
    schedule: LearningRateSchedule,
    checkpoint: Path,
    seed: int = 0,
) -> None:
    """Trains in place, resuming from `checkpoint` if it exists; a finished run is only loaded.

    `compute_loss(step)` must choose its batch from the step alone, so that a resumed run repeats nothing.
    """
    peak_rates = [group["lr"] for optimizer in optimizers for group in optimizer.param_groups]
    device = next(model.parameters()).device
    first_step = load_checkpoint(checkpoint, model, optimizers)
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]
    started_at = saved_at = time.monotonic()
    mean_loss = None
    steps = range(first_step, schedule.steps)
    progress = tqdm(steps, checkpoint.stem, total=schedule.steps, initial=first_step, mininterval=2)
    model.train()
    for step in progress:
        torch.manual_seed(seed * 1_000_003 + step)
        time_share = (time.monotonic() - started_at) / schedule.max_seconds
        position = min(max(step, time_share * schedule.steps), schedule.steps - 1)
        is_last_step = position == schedule.steps - 1
        for group, peak in zip(groups, peak_rates, strict=True):
            group["lr"] = peak * schedule.compute_factor(position)
        with create_autocast(device):
            loss = compute_loss(step)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.step()
        model.zero_grad()
        mean_loss = loss.item() if mean_loss is None else 0.98 * mean_loss + 0.02 * loss.item()
        progress.set_postfix(loss=f"{mean_loss:.4f}", refresh=False)
        if is_last_step or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            save_checkpoint(checkpoint, model, optimizers, schedule.steps if is_last_step else step + 1)
            saved_at = time.monotonic()
        if is_last_step:
            break
    model.eval()
