"""A bidirectional LSTM or GRU for padded sequences, and its ONNX node."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn

from model_export.export.graph_builder import GraphBuilder

# For each ONNX gate, its index in torch's order. LSTM: torch has input, forget, cell, output and ONNX has
# input, output, forget, cell. GRU: torch has reset, update, new and ONNX has update, reset, new.
_ONNX_GATE_ORDER = {"LSTM": (0, 3, 1, 2), "GRU": (1, 0, 2)}


class BidirectionalRnn(nn.Module):
    """Two unidirectional layers, because packed sequences train several times slower on a CPU."""

    def __init__(
        self,
        layer_class: type[nn.LSTM | nn.GRU],
        input_size: int,
        hidden_size: int,
        *,
        batch_first: bool = False,
    ) -> None:
        super().__init__()
        self.forwards = layer_class(input_size, hidden_size, batch_first=batch_first)
        self.backwards = layer_class(input_size, hidden_size, batch_first=batch_first)
        self._time_axis = int(batch_first)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """Returns the concatenated forward and backward states at every time step."""
        steps = torch.arange(inputs.shape[self._time_axis], device=inputs.device)
        reversed_steps = ((lengths - 1 - steps[:, None]) % len(steps)).movedim(0, self._time_axis)[..., None]

        def reverse_sequences(sequences: Tensor) -> Tensor:
            return sequences.take_along_dim(reversed_steps, self._time_axis)

        # Only the LSTM on a CPU runs in mixed precision. These layers are too small to gain from it on a GPU.
        is_float32 = self.forwards.mode == "GRU" or inputs.is_cuda
        with torch.autocast(inputs.device.type, enabled=False) if is_float32 else nullcontext():
            inputs = inputs.float() if is_float32 else inputs
            backward_states = reverse_sequences(self.backwards(reverse_sequences(inputs))[0])
            return torch.cat([self.forwards(inputs)[0], backward_states], 2)

    def select_final_states(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Returns each direction's final state, from the `states` that `forward` returned."""
        forward_states, backward_states = states.movedim(self._time_axis, 0).chunk(2, dim=2)
        rows = torch.arange(len(lengths), device=states.device)
        return torch.cat([forward_states[lengths - 1, rows], backward_states[0]], dim=1)

    def add_to_graph(
        self, graph: GraphBuilder, inputs: str, lengths: str = "", *, name: str = "", final_only: bool = False
    ) -> str:
        """Adds the equivalent of `forward`, followed by `select_final_states` if `final_only` is set.

        If `name` is given, it prefixes the names of the weights' initializers.
        """
        operator = self.forwards.mode
        weights = {
            "input": self._stack_parameter("weight_ih_l0"),
            "recurrent": self._stack_parameter("weight_hh_l0"),
            "bias": torch.cat([self._stack_parameter("bias_ih_l0"), self._stack_parameter("bias_hh_l0")], 1),
        }
        final_states = f"{name}_final_states"
        states = graph.add_node(
            operator,
            graph.add_node("Transpose", inputs, perm=[1, 0, 2]) if self._time_axis else inputs,
            *(graph.add_constant(value, name and f"{name}_{key}") for key, value in weights.items()),
            lengths,
            outputs=["", final_states] if final_only else None,
            direction="bidirectional",
            hidden_size=self.forwards.hidden_size,
            **({"linear_before_reset": 1} if operator == "GRU" else {}),
        )
        if final_only:
            return graph.add_node(
                "Reshape",
                graph.add_node("Transpose", final_states, perm=[1, 0, 2]),
                graph.add_integers(0, -1),
            )
        transposed = graph.add_node(
            "Transpose", states, perm=[2, 0, 1, 3] if self._time_axis else [0, 2, 1, 3]
        )
        return graph.add_node("Reshape", transposed, graph.add_integers(0, 0, -1))

    def _stack_parameter(self, parameter_name: str) -> Tensor:
        """Stacks both directions' parameter, with the gates in ONNX order."""
        order = _ONNX_GATE_ORDER[self.forwards.mode]
        directions = [
            getattr(layer, parameter_name).chunk(len(order)) for layer in (self.forwards, self.backwards)
        ]
        return torch.stack([torch.cat([gates[index] for index in order]) for gates in directions])
