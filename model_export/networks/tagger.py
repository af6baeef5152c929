"""The BERT-BiGRU-CRF sequence tagger."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from model_export.export.bart_graphs import add_encoder as add_encoder
from model_export.export.graph_builder import GraphBuilder
from model_export.networks.bart_weights import (
    load_bart,
    load_tokenizer,
    replace_embeddings,
    tokenize_known_pieces,
    tune_for_cpu,
)
from model_export.networks.crf import ConditionalRandomField
from model_export.networks.recurrent import BidirectionalRnn
from model_export.training.loop import get_training_device
from streamer.errors import SetupError
from streamer.tasks.reports.document import PASSAGE_CHARACTERS
from streamer.tasks.reports.sections import LABELS
from streamer.tasks.reports.tagger import PAD
from streamer.text.normalization import normalize_characters

GRU_WIDTH = 128


class TaggerNetwork(nn.Module):
    def __init__(self, encoder: Any, characters: str, types: Sequence[str], gru_width: int) -> None:
        super().__init__()
        self.encoder, self.characters, self.types = encoder, characters, list(types)
        self.gru = BidirectionalRnn(nn.GRU, encoder.config.d_model, gru_width, batch_first=True)
        self.scores = nn.Linear(2 * gru_width, 1 + 2 * len(types))
        self.crf = ConditionalRandomField(self.scores.out_features)
        # Not exported. Its loss makes the states encode the section, which the selector then predicts.
        self.sections = nn.Linear(encoder.config.d_model + 2 * gru_width, len(LABELS))

    def forward(self, ids: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each token's BERT and BiGRU states side by side, and its score for each tag."""
        encoded = self.encoder(ids, attention_mask=ids != PAD).last_hidden_state
        recurrent_states = self.gru(encoded, (ids != PAD).sum(1))
        return torch.cat([encoded, recurrent_states], 2), self.scores(recurrent_states).float()

    def add_to_graph(self, graph: GraphBuilder) -> None:
        encoded = add_encoder(graph, self.encoder)
        lengths = graph.add_node("ReduceSum", "mask", graph.add_integers(1), keepdims=0)
        recurrent_states = self.gru.add_to_graph(graph, encoded, lengths)
        values = (
            graph.add_node("Concat", encoded, recurrent_states, axis=2),
            *graph.add_linear(recurrent_states, self.scores),
        )
        for name, value in zip(("states", "scores"), values, strict=True):
            output = graph.add_output(name, np.float32, ["batch", "source", f"{name}_width"])
            graph.add_node("Identity", graph.add_cast(value, to=np.float32), outputs=[output])


def load_tagger_network(encoder_name: str, layer_count: int, types: Sequence[str]) -> TaggerNetwork:
    bart, tokenizer = load_bart(encoder_name, (layer_count, 0)), load_tokenizer(encoder_name)
    if bart.config.max_position_embeddings < PASSAGE_CHARACTERS + 2:
        raise SetupError(f"{encoder_name} needs at least {PASSAGE_CHARACTERS + 2} positions.")
    single_characters = (piece for piece in tokenizer.get_vocab() if len(piece) == 1 and not piece.isspace())
    characters = "".join(sorted(each for each in single_characters if normalize_characters(each) == each))
    special = (
        tokenizer.pad_token_id,
        tokenizer.unk_token_id,
        tokenizer.cls_token_id,
        tokenizer.sep_token_id,
    )
    replace_embeddings(bart, [*([each] for each in special), *tokenize_known_pieces(tokenizer, characters)])
    tune_for_cpu(bart.to(get_training_device()))
    bart.model.encoder.embed_tokens.requires_grad_(False)
    return TaggerNetwork(bart.model.encoder, characters, types, GRU_WIDTH)
