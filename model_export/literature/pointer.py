"""The copy head: one softmax over the vocabulary and the source positions.

A few thousand pairs are too few to learn phrase copying. So the head receives explicit features, such as
whether a position continues the generated prefix or was already copied, and learns only their weights.
"""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import pad

from model_export.export.graph_builder import GraphBuilder

WIDTH = 128
_MASKED = -1e4
# Initial feature weights. A position: follows the last token; follows the last two; is one further on;
# was already generated; was already generated as a bigram. The last is a bias against the vocabulary.
_INITIAL_FEATURE_WEIGHTS = (3.0, 2.0, 1.0, -2.0, -3.0, 0.0)


class CopyHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(width, WIDTH), nn.Linear(width, WIDTH)
        self.cue_weights = nn.Linear(width, len(_INITIAL_FEATURE_WEIGHTS))
        nn.init.zeros_(self.cue_weights.weight)
        self.cue_weights.bias.data = torch.tensor(_INITIAL_FEATURE_WEIGHTS)

    def forward(
        self, hidden: torch.Tensor, keys: torch.Tensor, source: torch.Tensor, prefix: torch.Tensor
    ) -> torch.Tensor:
        """Scores each source position at the last steps of `prefix`, whose decoder states are `hidden`."""
        matches = (prefix[:, :, None] == source[:, None, :]).float()
        bigram_matches = matches * pad(matches, (1, -1, 1, -1))
        features = [pad(matches, (1, -1)), pad(bigram_matches, (1, -1)), pad(matches, (2, -2))]
        features += [matches.cumsum(1).sign(), bigram_matches.cumsum(1).sign(), torch.ones_like(matches)]
        feature_scores = (
            torch.stack(features, 2)[:, -hidden.shape[1] :] * self.cue_weights(hidden).float()[..., None]
        )
        scores = (self.query(hidden) @ keys.mT).float() / WIDTH**0.5 + feature_scores.sum(2)
        return scores.masked_fill(source[:, None, :] == 0, _MASKED)

    def extend_encoder(self, graph: GraphBuilder, tokens: str, hidden: str) -> None:
        (keys,) = graph.add_linear(hidden, self.key)
        keys = graph.add_node("Mul", keys, graph.add_constant(torch.tensor(WIDTH**-0.5)))
        output = graph.add_output("source_pointer", graph.float_type, ["batch", WIDTH, "source"])
        graph.add_node("Transpose", keys, outputs=[output], perm=[0, 2, 1])
        output = graph.add_output("source_tokens", np.int64, ["batch", 1, "source"])
        graph.add_node("Unsqueeze", tokens, graph.add_integers(1), outputs=[output])

    def add_probabilities(
        self, graph: GraphBuilder, tokens: str, positions: str, hidden: str, logits: str
    ) -> str:
        """What `forward` and the generator's softmax compute, as nodes of the decoder's graph."""
        keys = graph.add_input("source_pointer", graph.float_type, ["batch", WIDTH, "source"])
        source = graph.add_input("source_tokens", np.int64, ["batch", 1, "source"])
        scores = graph.add_cast(
            graph.add_node("MatMul", *graph.add_linear(hidden, self.query), keys), to=np.float32
        )
        weights = graph.add_cast(graph.add_linear(hidden, self.cue_weights)[0], to=np.float32)
        weights = graph.add_node("Unsqueeze", weights, graph.add_integers(2))
        feature_scores = graph.add_node(
            "MatMul", weights, self._add_features(graph, tokens, positions, source)
        )
        scores = graph.add_node(
            "Add", scores, graph.add_node("Squeeze", feature_scores, graph.add_integers(2))
        )
        masked = graph.add_constant(np.array(_MASKED, np.float32))
        scores = graph.add_node("Where", graph.add_cast(source, to=np.bool_), scores, masked)
        probabilities = graph.add_node("Softmax", graph.add_node("Concat", logits, scores, axis=2))
        size, last_axis = graph.add_node("Shape", logits, start=2), graph.add_integers(2)
        generated = graph.add_node("Slice", probabilities, graph.add_integers(0), size, last_axis)
        copied = graph.add_node("Slice", probabilities, size, graph.add_integers(2**31), last_axis)
        source_indices = graph.add_node("Expand", source, graph.add_node("Shape", copied))
        return graph.add_node("ScatterElements", generated, source_indices, copied, axis=2, reduction="add")

    def _add_features(self, graph: GraphBuilder, tokens: str, positions: str, source: str) -> str:
        """The axes are batch, new step, feature and source position. The prefix is an extra cache input."""
        past = graph.add_input("past_written", np.int64, ["batch", 1, "past", 1])
        present = graph.add_output("present_written", np.int64, ["batch", 1, "all", 1])
        new = graph.add_node("Unsqueeze", tokens, graph.add_integers(1, 3))
        graph.add_node("Concat", past, new, outputs=[present], axis=2)
        equal = graph.add_node("Equal", present, graph.add_node("Unsqueeze", source, graph.add_integers(1)))
        matches = graph.add_cast(equal, to=np.float32)

        def add_shift(value: str, source_indices: int, steps: int = 0) -> str:
            return graph.add_node(
                "Pad", value, graph.add_integers(0, 0, steps, source_indices, 0, 0, -steps, -source_indices)
            )

        def gather_new_steps(value: str) -> str:
            return graph.add_node("Gather", value, positions, axis=2)

        def add_cumulative_any(value: str) -> str:
            return graph.add_node(
                "Sign", gather_new_steps(graph.add_node("CumSum", value, graph.add_constant(np.array(2))))
            )

        bigram_matches = graph.add_node("Mul", matches, add_shift(matches, 1, 1))
        current_matches = gather_new_steps(matches)
        ones = graph.add_node(
            "Expand", graph.add_constant(np.ones(1, np.float32)), graph.add_node("Shape", current_matches)
        )
        features = [
            add_shift(current_matches, 1),
            add_shift(gather_new_steps(bigram_matches), 1),
            add_shift(current_matches, 2),
            add_cumulative_any(matches),
            add_cumulative_any(bigram_matches),
            ones,
        ]
        return graph.add_node("Transpose", graph.add_node("Concat", *features, axis=1), perm=[0, 2, 1, 3])
