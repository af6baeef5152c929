"""Exports the event model as an ONNX graph and its vocabulary."""

from pathlib import Path

import numpy as np
import onnx
import orjson
import torch

from model_export.export.graph_builder import GraphBuilder
from model_export.incidents.events.network import NORM_FLOOR, WaSBiLstm
from model_export.incidents.events.vocabulary import EventVocabulary
from streamer.tasks.incidents.event_model import GRAPH_FILE, WORDS_FILE


def export_network(network: WaSBiLstm, vocabulary: EventVocabulary, output_directory: Path) -> list[str]:
    """Returns the names of the files."""
    output_directory.mkdir(parents=True, exist_ok=True)
    _build_graph(network).save(output_directory / GRAPH_FILE)
    onnx.checker.check_model(output_directory / GRAPH_FILE, full_check=True)
    (output_directory / WORDS_FILE).write_bytes(orjson.dumps(vocabulary.frequencies))
    return [GRAPH_FILE, WORDS_FILE]


def _build_graph(network: WaSBiLstm) -> GraphBuilder:
    """No result depends on the batch size: each sum runs along an outer axis, where padding adds zeros."""
    graph = GraphBuilder("wa_s_bilstm", ranges={})
    channels = _add_word_channel(graph, network), _add_sentence_channel(graph, network)
    graph.add_node(
        "Gemm",
        graph.add_node("Concat", *channels, axis=-1),
        graph.add_constant(network.output.weight, "output_weight"),
        graph.add_constant(network.output.bias, "output_bias"),
        outputs=[graph.add_output("logits", np.float32, ["B", network.output.out_features])],
        transB=1,
    )
    return graph


def _add_word_channel(graph: GraphBuilder, network: WaSBiLstm) -> str:
    add_node = graph.add_node
    words = graph.add_input("words", np.int64, ["T", "B"])
    word_counts = graph.add_input("word_counts", np.int32, ["B"])
    table = graph.add_half_table(
        network.embed_words(torch.arange(len(network.word_vectors))), "word_table_half"
    )
    states = network.word_lstm.add_to_graph(graph, add_node("Gather", table, words), word_counts, name="word")
    projected = add_node("MatMul", states, graph.add_constant(network.attention_keys.weight.T, "key_weight"))
    keys = add_node(
        "Tanh", add_node("Add", projected, graph.add_constant(network.attention_keys.bias, "key_bias"))
    )
    scores = add_node("MatMul", keys, graph.add_constant(network.attention_query.weight.T, "query"))
    mask = add_node("Unsqueeze", graph.add_cast(graph.add_cast(words, to=np.bool_)), graph.add_integers(-1))
    weights = add_node("Mul", graph.add_cast(add_node("Exp", graph.add_cast(scores, to=np.float64))), mask)
    # Softmax's sum would depend on the padding, so the weights are summed as an extra column of the states.
    terms = add_node("Concat", add_node("Mul", states, weights), weights, axis=-1)
    sums = add_node("ReduceSum", terms, graph.add_integers(0), keepdims=0)
    sizes = graph.add_integers(2 * network.config.word_hidden, 1)
    add_node("Split", sums, sizes, outputs=["state_sum", "weight_sum"], axis=-1)
    return add_node("Div", "state_sum", "weight_sum")


def _add_sentence_channel(graph: GraphBuilder, network: WaSBiLstm) -> str:
    add_node = graph.add_node
    sentences = graph.add_input("sentences", np.int64, ["S", "B", "L"])
    sentence_counts = graph.add_input("sentence_counts", np.int32, ["B"])
    table = graph.add_half_table(network.paragraph_table, "paragraph_table_half")
    sums = add_node("ReduceSum", add_node("Gather", table, sentences), graph.add_integers(2), keepdims=0)
    norms = add_node(
        "Max",
        add_node("ReduceL2", sums, graph.add_integers(-1)),
        graph.add_constant(np.array(NORM_FLOOR, np.float32)),
    )
    vectors = add_node("Div", sums, norms)
    return network.sentence_lstm.add_to_graph(
        graph, vectors, sentence_counts, name="sentence", final_only=True
    )
