"""Adds the one-pass head to the encoder graph."""

from collections.abc import Iterable
from typing import cast

import numpy as np
import torch
from onnx import TensorProto

from model_export.commands.head import POINTER_WIDTH, SlotAttention, SlotHead, SlotLayer
from model_export.export.bart_graphs import add_residual_norm
from model_export.export.graph_builder import GraphBuilder
from streamer.inference.graphs import HEAD_OUTPUT
from streamer.tasks.commands.preprocessing.vocabulary import PAD
from streamer.tasks.commands.slots import SLOT_COUNT

_PADDING_LOGIT = -30_000.0  # within float16


def add_head_graph(
    head: SlotHead, vocabulary_size: int, graph: GraphBuilder, encoded: str, source_caches: list[list[str]]
) -> None:
    # A shape of (batch, 1, 1). Computing it with Concat would put that node on the CPU in a CUDA session.
    corner = graph.add_node(
        "Slice", encoded, *(graph.add_integers(*each) for each in ((0, 0), (1, 1), (1, 2)))
    )
    slots = graph.add_node("Expand", graph.add_constant(head.slots[None]), graph.add_node("Shape", corner))
    for layer, index in zip(
        cast("Iterable[SlotLayer]", head.layers), head.decoder_layer_indices, strict=True
    ):
        if attention := layer.self_attention:
            inputs = graph.add_linear(slots, attention.q_proj, layer.k_proj, layer.v_proj)
            slots = _add_attention(graph, attention, slots, inputs)
        inputs = [*graph.add_linear(slots, layer.source_attention.q_proj), *source_caches[index], "", "mask"]
        slots = _add_attention(graph, layer.source_attention, slots, inputs)
        intermediate = graph.add_node("Relu", *graph.add_linear(slots, layer.fc1))
        slots = add_residual_norm(graph, slots, intermediate, layer.fc2, layer.final_layer_norm)
    markers, queries = graph.add_linear(slots, head.markers, head.pointer_queries)
    pointers = graph.add_node(
        "MatMul",
        graph.add_node("Reshape", queries, graph.add_integers(0, -1, POINTER_WIDTH)),
        graph.add_node("Transpose", *graph.add_linear(encoded, head.pointer_keys), perm=[0, 2, 1]),
    )
    token_biases = graph.add_constant((torch.arange(vocabulary_size) == PAD) * _PADDING_LOGIT)
    biases = graph.add_node(
        "Unsqueeze", graph.add_node("Gather", token_biases, "tokens"), graph.add_integers(1)
    )
    pointers = graph.add_node(
        "Reshape", graph.add_node("Add", pointers, biases), graph.add_integers(0, SLOT_COUNT, -1)
    )
    # numpy compares float16 slowly.
    output = graph.add_output(HEAD_OUTPUT, np.float32, ["batch", SLOT_COUNT, "column"])
    logits = graph.add_node("Concat", markers, pointers, axis=2)
    graph.add_node("Cast", logits, outputs=[output], to=TensorProto.FLOAT)


def _add_attention(graph: GraphBuilder, attention: SlotAttention, slots: str, inputs: list[str]) -> str:
    attended = graph.add_node("MultiHeadAttention", *inputs, num_heads=attention.head_count)
    return add_residual_norm(graph, slots, attended, attention.out_proj, attention.norm)
