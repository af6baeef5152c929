"""The observer: a language model that scores how fluent the generator's summaries are."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import nn
from torch.nn.functional import cross_entropy
from transformers import AutoModelForCausalLM

from model_export.networks.bart_weights import load_tokenizer
from model_export.training.batching import create_shuffled_batches, pad_to_tensor
from model_export.training.loop import LearningRateSchedule, create_autocast, fit_model, get_training_device
from streamer.errors import SetupError
from streamer.text.normalization import normalize_characters

_WIDTH = 256
_WINDOW = 46  # characters a training row
_SCALE_ROWS = 512


class FluencyObserver:
    """Weights a summary's loss by the sigmoid of its scaled perplexity, so disfluent ones weigh more.

    Perplexities are in the hundreds, where the sigmoid saturates. So the log perplexity is used,
    standardized against that of the reference summaries.
    """

    def __init__(
        self, model: nn.Module, encode: Callable[[str], list[int]], references: Sequence[str]
    ) -> None:
        self._model, self._encode = model.eval(), encode
        sample = references[:_SCALE_ROWS]
        reference_scores = torch.cat(
            [self.compute_log_perplexities(sample[index : index + 32]) for index in range(0, len(sample), 32)]
        )
        self._mean, self._standard_deviation = (
            reference_scores.mean(),
            reference_scores.std(correction=0).clamp(min=0.1),
        )

    @torch.no_grad()
    def compute_log_perplexities(self, texts: Sequence[str]) -> torch.Tensor:
        return _compute_mean_losses(self._model, list(map(self._encode, texts)))

    def compute_weights(self, summaries: Sequence[str]) -> torch.Tensor:
        """The sigmoid is doubled, so that a summary as fluent as the mean reference has weight 1."""
        return (
            2 * ((self.compute_log_perplexities(summaries) - self._mean) / self._standard_deviation).sigmoid()
        )


def load_observer(name: str, references: Sequence[str]) -> FluencyObserver:
    try:
        model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, use_safetensors=True)
    except (OSError, ValueError) as error:
        raise SetupError(f"The observer {name} is not a causal language model: {error}") from error
    if model.config.model_type == "bert" and not model.config.is_decoder:
        raise SetupError(f"The observer {name} is a masked language model. Name a causal one, such as a GPT.")
    tokenizer = load_tokenizer(name)
    special_ids = (tokenizer.cls_token_id, tokenizer.bos_token_id, tokenizer.eos_token_id, 0)
    boundary_id = next(each for each in special_ids if each is not None)

    def encode(text: str) -> list[int]:
        return [boundary_id, *(tokenizer.encode(text, add_special_tokens=False) or [boundary_id])]

    return FluencyObserver(nn.Module.to(model, get_training_device()), encode, references)


def train_observer(texts: Sequence[str], references: Sequence[str], checkpoint: Path) -> FluencyObserver:
    """Trains a character LSTM. The references that set the scale are held out, to keep it unbiased."""
    held_out_count = min(_SCALE_ROWS, -(-len(references) // 5))
    ids = {each: index for index, each in enumerate(sorted(set(normalize_characters("".join(texts)))), 3)}

    def encode(text: str) -> list[int]:
        return [1, *(ids.get(character, 2) for character in normalize_characters(text)), 1]

    windows = [text[index : index + _WINDOW] for text in texts for index in range(0, len(text), _WINDOW)]
    rows = list(map(encode, [*windows, *list(references[held_out_count:]) * 3]))
    batches = create_shuffled_batches(list(map(len, rows)), 32, epochs=1)
    torch.manual_seed(0)
    model = _CharacterModel(len(ids) + 3).to(get_training_device())
    optimizer = torch.optim.AdamW(model.parameters(), lr=4e-3, fused=True)

    def compute_loss(step: int) -> torch.Tensor:
        return _compute_mean_losses(model, [rows[row] for row in batches[step]]).mean()

    fit_model(model, [optimizer], compute_loss, LearningRateSchedule(len(batches)), checkpoint)
    return FluencyObserver(model, encode, references[:held_out_count])


class _CharacterModel(nn.Module):
    def __init__(self, characters: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(characters, _WIDTH)
        self.lstm = nn.LSTM(_WIDTH, _WIDTH, batch_first=True)
        self.output = nn.Linear(_WIDTH, characters)

    def forward(self, ids: torch.Tensor) -> tuple[torch.Tensor]:
        return (self.output(self.lstm(self.embedding(ids))[0]),)


def _compute_mean_losses(model: nn.Module, rows: Sequence[Sequence[int]]) -> torch.Tensor:
    """Each row's mean loss on its next token. Padding comes last, so a causal model needs no mask."""
    device = next(model.parameters()).device
    ids = pad_to_tensor(rows, device, step=8)
    with create_autocast(device):
        logits = model(ids[:, :-1])[0]
    losses = cross_entropy(logits.flatten(0, 1).float(), ids[:, 1:].flatten(), reduction="none")
    counts = torch.tensor([len(row) - 1 for row in rows], device=device)
    is_token = torch.arange(ids.shape[1] - 1, device=device) < counts[:, None]
    return (losses.view_as(is_token) * is_token).sum(1) / counts
