"""Exports the student tagger as an ONNX graph."""

from pathlib import Path

import numpy as np
import onnx
from torch import nn

from model_export.export.graph_builder import GraphBuilder
from model_export.incidents.reader.examples import COLUMN_GROUPS
from model_export.incidents.reader.network import TaggerNetwork
from model_export.networks.recurrent import BidirectionalRnn
from streamer.tasks.incidents.reading.roles import ReportKind
from streamer.tasks.incidents.reading.tagger import CHARACTERS_FILE, GRAPH_FILE


def export_tagger(
    network: TaggerNetwork, characters: str, output_directory: Path, *, has_events: bool = False
) -> list[str]:
    """Returns the names of the files. With `has_events`, the graph's last output classifies the event."""
    output_directory.mkdir(parents=True, exist_ok=True)
    _build_graph(network.cpu(), has_events).save(output_directory / GRAPH_FILE)
    onnx.checker.check_model(output_directory / GRAPH_FILE, full_check=True)
    (output_directory / CHARACTERS_FILE).write_text(characters, encoding="utf-8")
    return [GRAPH_FILE, CHARACTERS_FILE]


def _build_graph(network: TaggerNetwork, has_events: bool) -> GraphBuilder:
    graph = GraphBuilder("mention_tagger", ranges={})
    add_node = graph.add_node
    characters = graph.add_input("characters", np.int64, ["T", "B"])
    lengths = graph.add_input("lengths", np.int32, ["B"])
    assert isinstance(network.embedding, nn.Embedding)
    table = graph.add_half_table(network.embedding.weight, "embedding_half")
    states = add_node("Gather", table, characters)
    for index, layer in enumerate(network.layers):
        assert isinstance(layer, BidirectionalRnn)
        outputs = layer.add_to_graph(graph, states, lengths)
        states = add_node("Add", states, outputs) if index else outputs
    character_logits, features = graph.add_linear(states, network.character_output, network.pooled_features)
    mask = add_node(
        "Unsqueeze", graph.add_cast(graph.add_cast(characters, to=np.bool_)), graph.add_integers(-1)
    )
    pooled = add_node(
        "ReduceMax", add_node("Mul", add_node("Relu", features), mask), graph.add_integers(0), keepdims=0
    )
    pooled_scope_logits, kind_logits = graph.add_linear(pooled, network.scope_output, network.kind_output)

    names, widths = (
        ("roles", "relations", "counts", "scope"),
        [each.stop - each.start for each in COLUMN_GROUPS],
    )
    add_node(
        "Split",
        character_logits,
        graph.add_integers(*widths),
        outputs=[f"{name}_logits" for name in names],
        axis=-1,
    )
    for name, width in zip(names[:-1], widths, strict=False):
        add_node("Softmax", f"{name}_logits", outputs=[graph.add_output(name, np.float32, ["T", "B", width])])
    scope = add_node("Softmax", add_node("Add", "scope_logits", pooled_scope_logits))
    excluded_index = graph.add_constant(np.array(1, np.int64))
    add_node(
        "Gather", scope, excluded_index, outputs=[graph.add_output("scopes", np.float32, ["T", "B"])], axis=2
    )
    add_node("Softmax", kind_logits, outputs=[graph.add_output("kinds", np.float32, ["B", len(ReportKind)])])
    if has_events:
        (event_logits,) = graph.add_linear(pooled, network.event_output)
        shape: list[str | int] = ["B", network.event_output.out_features]
        add_node("Softmax", event_logits, outputs=[graph.add_output("events", np.float32, shape)])
    return graph
