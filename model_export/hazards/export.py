"""Exports the student and its problem library."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import cast

import numpy as np
import onnx

from model_export.export.graph_builder import GraphBuilder, save_graph_variants
from model_export.export.quantization import measure_activation_ranges
from model_export.hazards.network import DilatedConvolution, StudentClassifier, StudentNetwork
from streamer.tasks.hazards.classifier import CHARACTERS_FILE, GRAPH_NAME
from streamer.tasks.hazards.problem_library import FILE_NAME, FORMAT_VERSION, DepartmentRoute, read_library

SCALE_ROWS = 1000
LIBRARY_HEADER = f"""\
# The problem library: who answers for each label. Edit it freely, then restart the worker.
format = {FORMAT_VERSION}
"""


def export_student(student: StudentClassifier, texts: Sequence[str], output_directory: Path) -> list[str]:
    """Returns the files written. `texts` are typical inputs, and set the int8 scales."""
    student.eval()
    sample = Random(0).sample(texts, min(len(texts), SCALE_ROWS))
    ranges = measure_activation_ranges(student, ({"texts": [text]} for text in sample))
    (output_directory / CHARACTERS_FILE).write_text(student.characters, encoding="utf-8")
    return [
        *save_graph_variants(
            output_directory, GRAPH_NAME, ranges, lambda graph: _build_graph(graph, student.graph)
        ),
        CHARACTERS_FILE,
    ]


def _build_graph(graph: GraphBuilder, network: StudentNetwork) -> None:
    add_integers = graph.add_integers
    ids = graph.add_input("ids", np.int64, ["passages", "characters"])
    probabilities = graph.add_output("probabilities", np.float32, ["passages", network.output.out_features])
    is_character = graph.add_node(
        "Cast", graph.add_node("Unsqueeze", ids, add_integers(2)), to=onnx.TensorProto.BOOL
    )
    mask = graph.add_cast(is_character)
    table = graph.add_constant(network.embedding.weight.detach().half().cpu().numpy())
    (states,) = graph.add_linear(graph.add_cast(graph.add_node("Gather", table, ids)), network.widen)
    for layer in cast(Sequence[DilatedConvolution], network.layers):
        centre = graph.add_node("Mul", graph.add_layer_norm(states, layer.norm), mask)
        padded_states = graph.add_node(
            "Pad", centre, add_integers(0, layer.dilation, 0, 0, layer.dilation, 0)
        )
        before = graph.add_node(
            "Slice", padded_states, add_integers(0), add_integers(-2 * layer.dilation), add_integers(1)
        )
        after = graph.add_node(
            "Slice", padded_states, add_integers(2 * layer.dilation), add_integers(2**31), add_integers(1)
        )
        mixed = graph.add_linear(graph.add_node("Concat", before, centre, after, axis=2), layer.mix)
        states = graph.add_node("Add", states, graph.add_node("Relu", *mixed))
    features = graph.add_node(
        "Mul", graph.add_node("Relu", *graph.add_linear(states, network.features)), mask
    )
    (logits,) = graph.add_linear(
        graph.add_node("ReduceMax", features, add_integers(1), keepdims=0), network.output
    )
    graph.add_node("Softmax", graph.add_cast(logits, to=np.float32), outputs=[probabilities])


def render_library(routes: Mapping[str, DepartmentRoute], output_directory: Path) -> str:
    """Returns the library in `output_directory` with new labels appended. Existing entries are kept."""
    path = output_directory / FILE_NAME
    listed = read_library(path).routes if path.exists() else {}
    text = path.read_text(encoding="utf-8-sig") if path.exists() else LIBRARY_HEADER
    for label, route in routes.items():
        if label not in listed:
            name, department, role = (json.dumps(each or "", ensure_ascii=False) for each in (label, *route))
            text += f"\n[labels.{name}]\ndepartment = {department}\nrole = {role}\n"
    return text
