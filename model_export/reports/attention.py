"""One step of multi-head graph attention, with its residual and its feed-forward layer."""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import elu, leaky_relu

from model_export.export.graph_builder import GraphBuilder

HEADS = 8
_SLOPE = 0.2
_MAX_SCORE = 20.0  # on scores, so that their exponentials can be summed edge by edge
_EPSILON = 1e-12  # avoids division by zero for a node with no edges


class GraphAttention(nn.Module):
    """Each target node aggregates messages from its adjacent source nodes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.target_score, self.source_score = nn.Linear(width, HEADS), nn.Linear(width, HEADS)
        self.edge_score, self.value = nn.Linear(1, HEADS), nn.Linear(width, width)
        self.widen, self.narrow = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(0.1)

    def forward(
        self,
        targets: torch.Tensor,
        sources: torch.Tensor,
        edge_targets: torch.Tensor,
        edge_sources: torch.Tensor,
        edge_weights: torch.Tensor,
    ) -> torch.Tensor:
        scores = self.target_score(targets)[edge_targets] + self.source_score(sources)[edge_sources]
        attention_weights = (
            leaky_relu(scores + self.edge_score(edge_weights), _SLOPE)
            .clamp(-_MAX_SCORE, _MAX_SCORE)
            .exp()[..., None]
        )
        values = self.value(sources).unflatten(1, (HEADS, -1))[edge_sources]

        def sum_by_target(terms: torch.Tensor) -> torch.Tensor:
            return terms.new_zeros(len(targets), *terms.shape[1:]).index_add(0, edge_targets, terms)

        messages = (
            sum_by_target(attention_weights * values) / (sum_by_target(attention_weights) + _EPSILON)
        ).flatten(1)
        hidden = targets + self.dropout(elu(messages))
        return self.norm(hidden + self.dropout(self.narrow(self.widen(hidden).relu())))

    def add_to_graph(
        self,
        graph: GraphBuilder,
        targets: str,
        sources: str,
        edge_targets: str,
        edge_sources: str,
        edge_weights: str,
    ) -> str:
        add_node, head_width = graph.add_node, self.value.out_features // HEADS
        low, high, floor = (
            graph.add_constant(np.array(each, np.float32)) for each in (-_MAX_SCORE, _MAX_SCORE, _EPSILON)
        )
        scores = add_node(
            "Sum",
            add_node("Gather", *graph.add_linear(targets, self.target_score), edge_targets),
            add_node("Gather", *graph.add_linear(sources, self.source_score), edge_sources),
            *graph.add_linear(edge_weights, self.edge_score),
        )
        attention_weights = add_node(
            "Exp", add_node("Clip", add_node("LeakyRelu", scores, alpha=_SLOPE), low, high)
        )
        attention_weights = add_node("Unsqueeze", attention_weights, graph.add_integers(2))
        values = add_node(
            "Reshape", *graph.add_linear(sources, self.value), graph.add_integers(0, HEADS, head_width)
        )

        def sum_by_target(terms: str, width: int) -> str:
            shape = add_node(
                "Concat", add_node("Shape", targets, end=1), graph.add_integers(HEADS, width), axis=0
            )
            indices = add_node(
                "Expand",
                add_node("Unsqueeze", edge_targets, graph.add_integers(1, 2)),
                add_node("Shape", terms),
            )
            # Not ScatterND, which has a data race when two edges share a target node.
            return add_node(
                "ScatterElements", add_node("ConstantOfShape", shape), indices, terms, reduction="add"
            )

        messages = sum_by_target(
            add_node("Mul", attention_weights, add_node("Gather", values, edge_sources)), head_width
        )
        messages = add_node(
            "Flatten", add_node("Div", messages, add_node("Add", sum_by_target(attention_weights, 1), floor))
        )
        hidden = add_node("Add", targets, add_node("Elu", messages))
        narrowed = graph.add_linear(add_node("Relu", *graph.add_linear(hidden, self.widen)), self.narrow)
        return graph.add_layer_norm(add_node("Add", hidden, *narrowed), self.norm)
