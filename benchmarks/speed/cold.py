"""Prose commands with every cache off, against CTranslate2: one at a time, and in batches."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

from benchmarks.speed.inputs import Row
from benchmarks.speed.peers.ctranslate2_parser import CTranslate2Parser
from benchmarks.speed.timing import WORK_CORE, make_timer, measure_interleaved, require_agreement
from model_export.evaluation.runner import run_task
from streamer.cache.statistics import StageStatistics
from streamer.pipeline.decoder import read_request
from streamer.pipeline.settings import PipelineSettings
from streamer.schema.review_reasons import ReviewCode
from streamer.tasks.protocol import AnyTask, TaskResult
from streamer.tasks.registry import load_task
from streamer.tasks.spec import TaskRequest


def measure_cold_commands(prose: list[Row], round_count: int) -> dict[str, Any]:
    os.sched_setaffinity(0, [WORK_CORE])
    task_under_test, peer = (
        load_task("commands", PipelineSettings(cache_entries=0, threads=1, device="cpu")),
        CTranslate2Parser(512, device="cpu"),
    )
    requests = [read_request(row, None) for row in prose]
    model_inputs = [
        model_input
        for request in requests
        for model_input in task_under_test.preprocess_request(request).model_inputs
    ]
    peer.batch_tokens = find_best_batch_tokens(peer, model_inputs)
    expected, actual = (
        [_get_compared_fields(each) for each in run_task(task, requests)] for task in (task_under_test, peer)
    )
    results: dict[str, Any] = {"cold_agreement": require_agreement("CTranslate2", expected, actual)}
    for name, function in {
        "cold_latency": lambda task: _run_individually(task, requests),
        "cold_throughput": lambda task: run_task(task, requests),
        "model_alone_latency": lambda task: [task.predict([model_input]) for model_input in model_inputs],
        "model_alone_throughput": lambda task: task.predict(model_inputs),
    }.items():
        seconds = measure_interleaved(
            {
                "ours": make_timer(partial(function, task_under_test)),
                "peer": make_timer(partial(function, peer)),
            },
            round_count,
        )
        results[f"{name}_vs_ctranslate2"] = round(seconds["peer"] / seconds["ours"], 2)
        results[f"{name}_ms"] = {
            contender: round(1000 * each / len(prose), 3) for contender, each in seconds.items()
        }
    return results | {"cold_latency_profile_ms": _profile_stages(task_under_test, requests)}


def _get_compared_fields(result: TaskResult[Any]) -> object:
    """At low confidence, several outputs are nearly tied, and rounding decides between them."""
    is_unsure = any(reason.code is ReviewCode.LOW_CONFIDENCE for reason in result.review_reasons)
    return None if is_unsure else result.fields


def find_best_batch_tokens(
    peer: Any, model_inputs: list[str], sizes: Sequence[int] = (256, 512, 1024, 2048, 8192)
) -> int:
    def predict(tokens: int) -> None:
        peer.batch_tokens = tokens
        peer.predict(model_inputs)

    seconds = measure_interleaved({str(size): make_timer(partial(predict, size)) for size in sizes}, 2)
    return int(min(seconds, key=seconds.__getitem__))


def _profile_stages(task: Any, requests: list[TaskRequest]) -> dict[str, float]:
    """Milliseconds per command in each stage."""
    statistics, model = StageStatistics(), task.model
    model.exit_count = model.decoder_pass_count = 0

    def instrument_call(name: str, call: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            with statistics.time_stage(name):
                return call(*arguments)

        return run

    task.preprocess_request = instrument_call("lexer", task.preprocess_request)
    task.postprocess_predictions = instrument_call("expander", task.postprocess_predictions)
    graphs = model._graphs
    model._head.read_sequences = instrument_call("slots", model._head.read_sequences)
    graphs.encoder = SimpleNamespace(run=instrument_call("encoder", graphs.encoder.run))
    graphs.decoder = SimpleNamespace(run=instrument_call("decoder", graphs.decoder.run))
    total = make_timer(partial(_run_individually, task, requests))()
    seconds = {**statistics.seconds, "rest": total - sum(statistics.seconds.values())}
    milliseconds = {name: round(1000 * elapsed / len(requests), 3) for name, elapsed in seconds.items()}
    input_count = sum(len(task.preprocess_request(request).model_inputs) for request in requests)
    return milliseconds | {
        "exit_rate": round(model.exit_count / input_count, 3),
        "decoder_passes": round(model.decoder_pass_count / len(requests), 2),
    }


def _run_individually(task: AnyTask, requests: list[TaskRequest]) -> None:
    for request in requests:
        run_task(task, [request])
