"""The tagger: stacked BiLSTMs with a label for each character, and a pooled label for the whole text."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from model_export.incidents.config import TaggerConfig
from model_export.incidents.reader.examples import COLUMN_GROUPS, SCOPE_COLUMNS
from model_export.networks.recurrent import BidirectionalRnn
from streamer.tasks.incidents.reading.roles import ReportKind


class TaggerLogits(NamedTuple):
    characters: Tensor  # offset, row, target column
    kinds: Tensor
    events: Tensor


class TaggerNetwork(nn.Module):
    """`embedding` maps a batch of inputs to vectors of `config.input_width`."""

    def __init__(self, embedding: nn.Module, config: TaggerConfig, event_count: int) -> None:
        super().__init__()
        width = 2 * config.hidden_width
        self.embedding = embedding
        self.layers = nn.ModuleList(
            BidirectionalRnn(nn.LSTM, width if index else config.input_width, config.hidden_width)
            for index in range(config.layer_count)
        )
        self.character_output = nn.Linear(width, SCOPE_COLUMNS.stop)
        self.pooled_features = nn.Linear(width, width)
        # A drill can be announced anywhere, so each character's scope also depends on the pooled vector.
        self.scope_output = nn.Linear(width, 2, bias=False)
        self.kind_output = nn.Linear(width, len(ReportKind))
        self.event_output = nn.Linear(width, event_count)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, inputs: Tensor, lengths: Tensor) -> TaggerLogits:
        """`inputs` is indexed by offset, then row."""
        states = self.embedding(inputs)
        for index, layer in enumerate(self.layers):
            outputs = layer(self.dropout(states), lengths)
            states = states + outputs if index else outputs
        states = self.dropout(states)
        is_character = torch.arange(len(states), device=states.device)[:, None] < lengths
        pooled = (self.pooled_features(states).relu() * is_character[..., None]).amax(0)
        scope_logits = nn.functional.pad(self.scope_output(pooled), (SCOPE_COLUMNS.start, 0))
        return TaggerLogits(
            self.character_output(states) + scope_logits, self.kind_output(pooled), self.event_output(pooled)
        )

    @torch.no_grad()
    def scale_logits(self, factor: float) -> None:
        for layer in (self.character_output, self.scope_output, self.kind_output):
            for parameter in layer.parameters():
                parameter.mul_(factor)


class PretrainedEmbedding(nn.Module):
    """A projection of BERT's vectors plus an offset, so that unseen characters keep a meaning."""

    vectors: Tensor

    def __init__(self, vectors: Tensor, width: int) -> None:
        super().__init__()
        self.register_buffer("vectors", vectors)
        self.projection = nn.Linear(vectors.shape[1], width, bias=False)
        self.offsets = nn.Parameter(torch.zeros(len(vectors), width))

    def forward(self, ids: Tensor) -> Tensor:
        return self.projection(self.vectors[ids]) + nn.functional.embedding(ids, self.offsets)

    @torch.no_grad()
    def fit_table(self, table: Tensor) -> None:
        """The inverse of `convert_to_table`."""
        self.projection.weight.copy_(torch.linalg.lstsq(self.vectors, table).solution.T)
        self.offsets.copy_(table - self.projection(self.vectors))

    def convert_to_table(self) -> nn.Embedding:
        return nn.Embedding.from_pretrained(
            (self.projection(self.vectors) + self.offsets).detach(), freeze=False
        )


def normalize_logits(logits: Tensor) -> Tensor:
    """Returns log probabilities within each group of columns."""
    return torch.cat([logits[..., columns].float().log_softmax(-1) for columns in COLUMN_GROUPS], -1)
