"""Incidents and hazards, against the same network in torch and in a plain ONNX Runtime loop."""

import os
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from benchmarks.speed.inputs import read_rows
from benchmarks.speed.peers.torch_classifiers import (
    TaggerProbabilities,
    load_hazard_network,
    load_incident_network,
)
from benchmarks.speed.timing import WORK_CORE, make_timer, measure_interleaved, require_agreement
from model_export.evaluation.runner import run_task
from model_export.hazards.corpus.generator import HELD_OUT_FINDINGS
from model_export.incidents.corpus.generator import TRIAL_REPORTS
from model_export.incidents.reader.student import load_student
from model_export.training.loop import get_training_device
from streamer.config.groups import DeviceConfig
from streamer.inference.predictors import predict_batch
from streamer.inference.sessions import get_graph_file_name, open_session
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.hazards import classifier
from streamer.tasks.incidents import event_model
from streamer.tasks.registry import find_model, load_task
from streamer.tasks.spec import TaskRequest


def measure_classifiers(round_count: int) -> dict[str, Any]:
    os.sched_setaffinity(0, [WORK_CORE])
    torch.set_num_threads(1)
    incidents = load_incident_network(find_model("incidents", None).path / event_model.GRAPH_FILE)
    hazards = load_hazard_network(
        find_model("hazards", None).path / get_graph_file_name(classifier.GRAPH_NAME, int8=False)
    )
    with_softmax = torch.nn.Sequential(hazards, torch.nn.Softmax(dim=1)).eval()
    plain_export = _export_traced_session(with_softmax)
    incident_sessions = {
        "_model": _wrap_as_session(incidents),
        "_tagger": _wrap_as_session(TaggerProbabilities(load_student().network).eval()),
    }
    hazard_sessions = {"_classifier": _wrap_as_session(with_softmax)}
    return {
        **_compare_sessions("incidents", "grade", TRIAL_REPORTS, incident_sessions, None, round_count),
        **_compare_sessions(
            "hazards", "label", HELD_OUT_FINDINGS, hazard_sessions, plain_export, round_count
        ),
    }


def _compare_sessions(
    name: str,
    field: str,
    rows_path: Path,
    torch_sessions: dict[str, Any],
    plain_session: Any,
    round_count: int,
) -> dict[str, Any]:
    """Each peer is our task with other sessions. torch keeps our batching; the loop has none.

    `torch_sessions` is keyed by the task's attribute for each model.
    """
    tasks = {
        contender: load_task(name, PipelineSettings(cache_entries=0, threads=1))
        for contender in ("ours", "torch", "plain_loop")
    }
    for model_attribute, torch_session in torch_sessions.items():
        getattr(tasks["torch"], model_attribute)._session = torch_session
        loop = getattr(tasks["plain_loop"], model_attribute)
        loop._session, loop._budget = plain_session or loop._session, 1
    requests = [TaskRequest(row["text"]) for row in read_rows(rows_path)]
    inputs: dict[str, Sequence[str]] = {}
    predict_batch(
        tasks["ours"].predictors,
        list(map(tasks["ours"].preprocess_request, requests)),
        lambda predictor, texts: predictor.predict(inputs.setdefault(predictor.name, texts)),
    )
    predictions = {
        contender: [each.fields[field] for each in run_task(task, requests)]
        for contender, task in tasks.items()
    }
    for contender, contender_predictions in predictions.items():
        require_agreement(f"{name} in {contender}", predictions["ours"], contender_predictions)
    stages: dict[str, Callable[[Any], object]] = {
        name: lambda task: run_task(task, requests),
        f"{name}_model_alone": lambda task: [each.predict(inputs[each.name]) for each in task.predictors],
    }
    results: dict[str, Any] = {}
    for stage, function in stages.items():
        seconds = measure_interleaved(
            {contender: make_timer(partial(function, task)) for contender, task in tasks.items()}, round_count
        )
        results[f"{stage}_ms"] = round(1000 * seconds["ours"] / len(requests), 3)
        results[f"{stage}_vs"] = {
            contender: round(seconds[contender] / seconds["ours"], 2) for contender in list(tasks)[1:]
        }
    return results


def _wrap_as_session(network: torch.nn.Module) -> SimpleNamespace:
    network.to(device := get_training_device())

    @torch.inference_mode()
    def run(_: object, feed: dict[str, np.ndarray]) -> list[np.ndarray]:
        outputs = network(*(torch.from_numpy(each).long().to(device) for each in feed.values()))
        return [each.cpu().numpy() for each in (outputs if isinstance(outputs, tuple) else [outputs])]

    return SimpleNamespace(run=run)


def _export_traced_session(network: torch.nn.Module) -> Any:
    """torch's default export, in float32."""
    with TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
        path, axes = Path(directory) / "plain.onnx", {"ids": {0: "rows", 1: "characters"}}
        example = (torch.ones(2, 12, dtype=torch.int64),)
        torch.onnx.export(network, example, path, input_names=["ids"], dynamic_axes=axes, dynamo=False)
        return open_session(path, DeviceConfig())
