"""The incident and hazard networks in torch, with their weights read back from the starter graphs."""

from pathlib import Path

import onnx
import torch
from onnx import numpy_helper

from model_export.hazards.network import StudentNetwork
from model_export.incidents.config import NetworkConfig
from model_export.incidents.events.network import WaSBiLstm
from model_export.incidents.reader.examples import COLUMN_GROUPS
from model_export.incidents.reader.network import TaggerNetwork


class TaggerProbabilities(torch.nn.Module):
    """The tagger, with the outputs of its graph."""

    def __init__(self, network: TaggerNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, characters: torch.Tensor, lengths: torch.Tensor) -> tuple[torch.Tensor, ...]:
        logits = self.network(characters, lengths)
        *groups, scopes = (logits.characters[..., columns].softmax(-1) for columns in COLUMN_GROUPS)
        return *groups, scopes[..., 1], logits.kinds.softmax(-1), logits.events.softmax(-1)


def load_incident_network(graph: Path) -> WaSBiLstm:
    weights = _read_weights(graph)
    words = weights["word_table_half"]  # each word's characters are already added in
    no_spellings = torch.zeros(len(words), 1, dtype=torch.int64)
    network = WaSBiLstm(
        NetworkConfig(), words, weights["paragraph_table_half"], no_spellings, len(weights["output_bias"])
    )
    state = {
        "attention_keys.weight": weights["key_weight"].T,
        "attention_keys.bias": weights["key_bias"],
        "attention_query.weight": weights["query"].T,
        "output.weight": weights["output_weight"],
        "output.bias": weights["output_bias"],
    }
    for channel in ("word", "sentence"):
        bidirectional_weights = [
            weights[f"{channel}_input"],
            weights[f"{channel}_recurrent"],
            *weights[f"{channel}_bias"].chunk(2, 1),
        ]
        for name, stacked in zip(
            ("weight_ih", "weight_hh", "bias_ih", "bias_hh"), bidirectional_weights, strict=True
        ):
            for direction, tensor in zip(("forwards", "backwards"), stacked, strict=True):
                input_gate, output_gate, forget_gate, cell_gate = tensor.chunk(4)
                state[f"{channel}_lstm.{direction}.{name}_l0"] = torch.cat(
                    [input_gate, forget_gate, cell_gate, output_gate]
                )
    network.load_state_dict(network.state_dict() | state)
    return network.eval()


def load_hazard_network(fp16_graph: Path) -> StudentNetwork:
    """The graph holds the weights in the network's parameter order, with matrices transposed."""
    table, *others = _read_weights(fp16_graph).values()
    network = StudentNetwork(len(table), len(others[-1]))
    tensors = [table, *(each.T if each.ndim == 2 else each for each in others)]
    network.load_state_dict(dict(zip(network.state_dict(), tensors, strict=True)))
    return network.eval()


def _read_weights(graph: Path) -> dict[str, torch.Tensor]:
    arrays = {each.name: numpy_helper.to_array(each) for each in onnx.load(graph).graph.initializer}
    return {name: torch.tensor(array).float() for name, array in arrays.items() if array.dtype.kind == "f"}
