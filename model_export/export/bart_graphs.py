"""Exports a Hugging Face BART as the two graphs that `streamer.inference.seq2seq` runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from transformers import BartForConditionalGeneration

from model_export.export.graph_builder import GraphBuilder, save_graph_variants
from model_export.export.quantization import ActivationRanges
from model_export.export.weight_file import WeightFile

ACTIVATIONS = {"gelu": "Gelu", "relu": "Relu"}

# Its arguments are the graph, the last layer's states, and the source keys and values of each decoder layer.
type EncoderExtension = Callable[[GraphBuilder, str, list[list[str]]], None]


class DecoderHead(Protocol):
    """Replaces the decoder's softmax."""

    def extend_encoder(self, graph: GraphBuilder, tokens: str, hidden: str) -> None: ...

    def add_probabilities(
        self, graph: GraphBuilder, tokens: str, positions: str, hidden: str, logits: str
    ) -> str: ...


def export_bart(
    model: BartForConditionalGeneration,
    ranges: ActivationRanges,
    output_directory: Path,
    head: DecoderHead | None = None,
    weight_file: WeightFile | None = None,
    *,
    add_one_pass_head: EncoderExtension | None = None,
) -> list[str]:
    """Returns the names of the files written.

    With `add_one_pass_head`, the float16 decoder has no cache, because a GPU then runs it at fixed shapes.
    """
    return [
        *save_graph_variants(
            output_directory,
            "encoder",
            ranges,
            lambda graph: _build_encoder(graph, model, head, add_one_pass_head),
            weight_file,
        ),
        *save_graph_variants(
            output_directory,
            "decoder",
            ranges,
            lambda graph: _build_decoder(
                graph, model, head, has_cache=not add_one_pass_head or graph.float_type is np.float32
            ),
            weight_file,
        ),
    ]


def add_encoder(graph: GraphBuilder, encoder: Any) -> str:
    """Adds the inputs `tokens` and `mask`, and returns the last layer's states."""
    tokens = graph.add_input("tokens", np.int64, ["batch", "source"])
    mask = graph.add_input("mask", np.int32, ["batch", "source"])
    positions = graph.add_node(
        "Slice",
        _add_position_table(graph, encoder),
        graph.add_integers(0),
        graph.add_node("Shape", tokens, start=1),
    )
    hidden = _add_embeddings(graph, encoder, tokens, positions)
    for layer in encoder.layers:
        attention = layer.self_attn
        projected = graph.add_linear(hidden, attention.q_proj, attention.k_proj, attention.v_proj)
        attended = graph.add_node("MultiHeadAttention", *projected, "", mask, num_heads=attention.num_heads)
        hidden = add_residual_norm(graph, hidden, attended, attention.out_proj, layer.self_attn_layer_norm)
        hidden = _add_feed_forward(graph, hidden, layer, encoder.config)
    return hidden


def _build_encoder(
    graph: GraphBuilder,
    model: BartForConditionalGeneration,
    head: DecoderHead | None,
    add_one_pass_head: EncoderExtension | None,
) -> None:
    """Ends with the keys and values that each decoder layer attends to, which every step reuses."""
    hidden = add_encoder(graph, model.model.encoder)
    if head:
        head.extend_encoder(graph, "tokens", hidden)
    for index, layer in enumerate(model.model.decoder.layers):
        attention = layer.encoder_attn
        by_head = graph.add_constant(np.array([0, 0, attention.num_heads, attention.head_dim]))
        projected = graph.add_linear(hidden, attention.k_proj, attention.v_proj)
        for name, value in zip(_get_cache_names("source", index), projected, strict=True):
            output = graph.add_output(name, graph.float_type, _get_cache_shape(attention, "source"))
            graph.add_node(
                "Transpose", graph.add_node("Reshape", value, by_head), outputs=[output], perm=[0, 2, 1, 3]
            )
    if add_one_pass_head:
        layer_indices = range(len(model.model.decoder.layers))
        add_one_pass_head(graph, hidden, [_get_cache_names("source", index) for index in layer_indices])


def _build_decoder(
    graph: GraphBuilder, model: BartForConditionalGeneration, head: DecoderHead | None, *, has_cache: bool
) -> None:
    tokens = graph.add_input("tokens", np.int64, ["batch", "new"])
    positions = graph.add_input("positions", np.int64, ["new"])
    mask = graph.add_input("mask", np.int32, ["batch", "source"])
    chosen = graph.add_output("chosen", np.int64, ["batch", "new"])
    probability = graph.add_output("probability", np.float32, ["batch", "new"])
    position_embeddings = graph.add_node("Gather", _add_position_table(graph, model.model.decoder), positions)
    hidden = _add_embeddings(graph, model.model.decoder, tokens, position_embeddings)
    for index, layer in enumerate(model.model.decoder.layers):
        self_attention, cross_attention = layer.self_attn, layer.encoder_attn
        past = [
            graph.add_input(name, graph.float_type, _get_cache_shape(self_attention, "past"))
            for name in _get_cache_names("past", index)
            if has_cache
        ]
        source = [
            graph.add_input(name, graph.float_type, _get_cache_shape(cross_attention, "source"))
            for name in _get_cache_names("source", index)
        ]
        present = [
            graph.add_output(name, graph.float_type, _get_cache_shape(self_attention, "all"))
            for name in _get_cache_names("present", index)
            if has_cache
        ]
        inputs = (
            *graph.add_linear(hidden, self_attention.q_proj, self_attention.k_proj, self_attention.v_proj),
            "",
            "",
            "",
            *past,
        )
        attended = graph.add_node(
            "MultiHeadAttention",
            *inputs,
            outputs=["", *present],
            num_heads=self_attention.num_heads,
            unidirectional=1,
        )
        hidden = add_residual_norm(
            graph, hidden, attended, self_attention.out_proj, layer.self_attn_layer_norm
        )
        inputs = (*graph.add_linear(hidden, cross_attention.q_proj), *source, "", mask)
        attended = graph.add_node("MultiHeadAttention", *inputs, num_heads=cross_attention.num_heads)
        hidden = add_residual_norm(
            graph, hidden, attended, cross_attention.out_proj, layer.encoder_attn_layer_norm
        )
        hidden = _add_feed_forward(graph, hidden, layer, model.config)
    (logits,) = graph.add_linear(hidden, model.lm_head)
    if (bias := model.get_buffer("final_logits_bias")[0]).any():
        logits = graph.add_node("Add", logits, graph.add_constant(bias))
    logits = graph.add_cast(logits, to=np.float32)
    probabilities = head.add_probabilities(graph, tokens, positions, hidden, logits) if head else None
    graph.add_node("ArgMax", probabilities or logits, outputs=[chosen], axis=-1, keepdims=0)
    probabilities = probabilities or graph.add_node("Softmax", logits)
    graph.add_node("ReduceMax", probabilities, graph.add_integers(-1), outputs=[probability], keepdims=0)


def _get_cache_names(prefix: str, layer: int) -> list[str]:
    return [f"{prefix}_key_{layer}", f"{prefix}_value_{layer}"]


def _get_cache_shape(attention: Any, length: str) -> list[Any]:
    return ["batch", attention.num_heads, length, attention.head_dim]


def _add_position_table(graph: GraphBuilder, stack: Any) -> str:
    return graph.add_matrix(stack.embed_positions.weight[stack.embed_positions.offset :])


def _add_embeddings(graph: GraphBuilder, stack: Any, tokens: str, position_embeddings: str) -> str:
    token_table = graph.add_matrix(stack.embed_tokens.weight * stack.embed_tokens.embed_scale)
    summed = graph.add_node("Add", graph.add_node("Gather", token_table, tokens), position_embeddings)
    return graph.add_layer_norm(summed, stack.layernorm_embedding)


def add_residual_norm(graph: GraphBuilder, residual: str, value: str, projection: Any, norm: Any) -> str:
    return graph.add_layer_norm(graph.add_node("Add", *graph.add_linear(value, projection), residual), norm)


def _add_feed_forward(graph: GraphBuilder, hidden: str, layer: Any, config: Any) -> str:
    intermediate = graph.add_node(
        ACTIVATIONS[config.activation_function], *graph.add_linear(hidden, layer.fc1)
    )
    return add_residual_norm(graph, hidden, intermediate, layer.fc2, layer.final_layer_norm)
