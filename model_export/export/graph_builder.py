"""Builds ONNX graphs node by node, so that they use ONNX Runtime's fused operators from the start."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from model_export.export.quantization import (
    ActivationRanges,
    compute_activation_scale,
    quantize_columns,
    quantize_weights,
)
from model_export.export.weight_file import WeightFile
from streamer.inference.sessions import get_graph_file_name

_FUSED_OPERATORS = {"MultiHeadAttention", "MatMulIntegerToFloat", "Gelu"}
_MIN_SHARED_ELEMENTS = 16_384


class GraphBuilder:
    def __init__(
        self, name: str, ranges: ActivationRanges | None, weight_file: WeightFile | None = None
    ) -> None:
        """Without ranges, the graph is float16. Else it is float32, and int8 in each layer that has one.

        With `weight_file`, large matrices are stored there as int8. ONNX Runtime expands them at load time.
        """
        self._weight_file = weight_file
        self._graph = helper.make_graph([], name, [], [])
        self._ranges = ranges
        self.float_type: type = np.float16 if ranges is None else np.float32

    def add_input(self, name: str, dtype: type, shape: list[Any]) -> str:
        self._graph.input.append(_create_value_info(name, dtype, shape))
        return name

    def add_output(self, name: str, dtype: type, shape: list[Any]) -> str:
        """Declares an output. The node that produces it must write to `name`."""
        self._graph.output.append(_create_value_info(name, dtype, shape))
        return name

    def add_constant(self, value: torch.Tensor | np.ndarray, name: str = "") -> str:
        """A tensor takes the graph's floating-point type; an array keeps its own."""
        if isinstance(value, torch.Tensor):
            value = value.detach().cpu().numpy().astype(self.float_type)
        name = name or f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(value, name))
        if self._weight_file and value.dtype == np.int8:
            self._weight_file.store_tensor(self._graph.initializer[-1])
        return name

    def add_matrix(self, matrix: torch.Tensor, *, transposed: bool = False) -> str:
        """Adds an embedding table, or the weights of a linear layer if `transposed` is set."""
        if not self._weight_file or matrix.numel() < _MIN_SHARED_ELEMENTS:
            return self.add_constant(matrix.T if transposed else matrix)
        quantized, scales = quantize_columns(matrix.T)
        expanded = self.add_cast(self.add_constant(quantized.numpy()), to=np.float32)
        expanded = self.add_node("Mul", expanded, self.add_constant(scales.numpy()))
        return self.add_cast(expanded if transposed else self.add_node("Transpose", expanded))

    def add_half_table(self, table: torch.Tensor, name: str) -> str:
        """Stores `table` as float16, which halves the file size, and casts it to the graph's type."""
        return self.add_cast(self.add_constant(table.detach().half().numpy(), name))

    def add_integers(self, *values: int) -> str:
        return self.add_constant(np.array(values, np.int64))

    def add_node(
        self, operator: str, *inputs: str, outputs: list[str] | None = None, **attributes: Any
    ) -> str:
        """Returns the first output. An empty name in `outputs` is replaced by a generated one."""
        names = [
            name or f"{operator}_{len(self._graph.node)}_{index}"
            for index, name in enumerate(outputs or [""])
        ]
        domain = "com.microsoft" if operator in _FUSED_OPERATORS else ""
        self._graph.node.append(helper.make_node(operator, inputs, names, domain=domain, **attributes))
        return names[0]

    def add_cast(self, value: str, to: type | None = None) -> str:
        """Casts `value` to the type `to`, which defaults to the graph's floating-point type."""
        return self.add_node(
            "Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(to or self.float_type))
        )

    def add_layer_norm(self, value: str, norm: torch.nn.LayerNorm) -> str:
        weight, bias = self.add_constant(norm.weight), self.add_constant(norm.bias)
        return self.add_node("LayerNormalization", value, weight, bias, epsilon=norm.eps)

    def add_linear(self, value: str, *layers: torch.nn.Linear) -> list[str]:
        """Applies each layer to the same value."""
        if not self._ranges or layers[0] not in self._ranges:
            products = [
                self.add_node("MatMul", value, self.add_matrix(layer.weight, transposed=True))
                for layer in layers
            ]
            return [
                product
                if layer.bias is None
                else self.add_node("Add", product, self.add_constant(layer.bias))
                for product, layer in zip(products, layers, strict=True)
            ]
        # The scale is static. Dynamic quantization computes it per batch, so a text's prediction would
        # depend on the other texts in its batch.
        step, zero_point = compute_activation_scale(self._ranges[layers[0]])
        scale = self.add_constant(np.array(step, np.float32))
        zero_point_input = self.add_constant(np.array(zero_point, np.uint8))
        quantized_input = self.add_node("QuantizeLinear", value, scale, zero_point_input)
        return [self._add_int8_product(quantized_input, scale, zero_point_input, layer) for layer in layers]

    def save(self, path: Path) -> None:
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        onnx.save(helper.make_model(self._graph, opset_imports=opsets, ir_version=9), path)

    def _add_int8_product(
        self, quantized_input: str, scale: str, zero_point_input: str, layer: torch.nn.Linear
    ) -> str:
        quantized, weight_scales = quantize_weights(layer)
        weights = self.add_constant(quantized.numpy())
        bias = "" if layer.bias is None else self.add_constant(layer.bias)
        return self.add_node(
            "MatMulIntegerToFloat",
            quantized_input,
            weights,
            scale,
            self.add_constant(weight_scales),
            zero_point_input,
            "",
            bias,
        )


def save_graph_variants(
    output_directory: Path,
    name: str,
    ranges: ActivationRanges,
    build: Callable[[GraphBuilder], None],
    weight_file: WeightFile | None = None,
) -> list[str]:
    """Writes a float16 graph for CUDA and an int8 graph for the CPU, and returns their files' names."""
    for int8 in (False, True):
        graph = GraphBuilder(name, ranges if int8 else None, weight_file)
        build(graph)
        graph.save(output_directory / get_graph_file_name(name, int8=int8))
    return [get_graph_file_name(name, int8=int8) for int8 in (False, True)]


def _create_value_info(name: str, dtype: type, shape: list[Any]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
