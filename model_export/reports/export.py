"""Exports the tagger and the selector as ONNX graphs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from model_export.export.graph_builder import GraphBuilder, save_graph_variants
from model_export.export.quantization import measure_activation_ranges
from model_export.export.weight_file import WeightFile
from model_export.networks.tagger import TaggerNetwork
from model_export.reports.network import SentenceSelector
from streamer.tasks.reports.graph import SENTENCE_FEATURE_COUNT
from streamer.tasks.reports.tagger import CHARACTERS_FILE, GRAPH_NAME

SCALE_ROWS = 64


class ExportedTagger(NamedTuple):
    directory: Path
    config: dict[str, Any]  # its entries for the manifest


def export_tagger(
    network: TaggerNetwork, rows: Sequence[list[int]], output_directory: Path, *, compact: bool
) -> None:
    """A sample of the token id `rows` sets the int8 scales. If `compact` is set, the graphs share weights."""
    samples = ({"ids": torch.tensor([row])} for row in rows[:: -(-len(rows) // SCALE_ROWS)])
    ranges = measure_activation_ranges(network.cpu(), samples)
    del ranges[network.scores]  # too small to gain from int8
    output_directory.mkdir(exist_ok=True)
    weight_file = WeightFile(output_directory) if compact else None
    save_graph_variants(output_directory, GRAPH_NAME, ranges, network.add_to_graph, weight_file)
    (output_directory / CHARACTERS_FILE).write_text(network.characters, encoding="utf-8")


def export_selector(selector: SentenceSelector, path: Path) -> None:
    """The graph is float32 on every device, because it takes a small share of the inference time."""
    graph = GraphBuilder("selector", ranges={})
    add_node = graph.add_node

    def add_projection(name: str, layer: nn.Linear) -> list[str]:
        centred = add_node(
            "Sub",
            graph.add_input(name, np.float32, [name, layer.in_features]),
            graph.add_constant(selector.centre),
        )
        return graph.add_linear(add_node("Div", centred, graph.add_constant(selector.spread)), layer)

    traits = graph.add_input("traits", np.float32, ["sentences", SENTENCE_FEATURE_COUNT])
    sentences = add_node(
        "Add", *add_projection("sentences", selector.sentence), *graph.add_linear(traits, selector.trait)
    )
    recurrent_states = selector.gru.add_to_graph(
        graph, add_node("Unsqueeze", sentences, graph.add_integers(0))
    )
    sentences = add_node("Add", sentences, add_node("Squeeze", recurrent_states, graph.add_integers(0)))
    edge_entities, edge_sentences = (
        graph.add_input(f"edge_{end}", np.int64, ["edges"]) for end in ("entities", "sentences")
    )
    weights = graph.add_input("edge_weights", np.float32, ["edges", 1])
    (entities,) = add_projection("entities", selector.entity)
    entities = selector.to_entities.add_to_graph(
        graph, entities, sentences, edge_entities, edge_sentences, weights
    )
    sentences = selector.to_sentences.add_to_graph(
        graph, sentences, entities, edge_sentences, edge_entities, weights
    )
    logits = add_node("Squeeze", *graph.add_linear(sentences, selector.score), graph.add_integers(1))
    add_node("Sigmoid", logits, outputs=[graph.add_output("scores", np.float32, ["sentences"])])
    sections = graph.add_output("sections", np.float32, ["sentences", selector.sections.out_features])
    add_node("Sigmoid", *graph.add_linear(sentences, selector.sections), outputs=[sections])
    graph.save(path)
