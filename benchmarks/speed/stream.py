"""Commands a second through Kafka. Each pass has a new process, so its caches start empty."""

from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.speed.broker import BenchmarkRun
from benchmarks.speed.cold import find_best_batch_tokens
from benchmarks.speed.inputs import Row
from benchmarks.speed.peers.ctranslate2_parser import CTranslate2Parser
from benchmarks.speed.timing import measure_interleaved, require_agreement
from streamer.tasks.spec import TaskRequest


def measure_stream(address: str, items: list[Row], round_count: int, *, with_faust: bool) -> dict[str, Any]:
    peer = CTranslate2Parser(512)
    model_inputs = [
        model_input
        for row in items
        for model_input in peer.preprocess_request(TaskRequest(row["text"])).model_inputs
    ]
    batch_tokens = str(find_best_batch_tokens(peer, model_inputs[::4]))
    start_functions: dict[str, Callable[[BenchmarkRun], object]] = {
        "ours": BenchmarkRun.start_worker,
        "quix": lambda benchmark_run: benchmark_run.start_peer("quix_worker", batch_tokens),
        "quix_with_shape_cache": lambda benchmark_run: benchmark_run.start_peer(
            "quix_worker", batch_tokens, "shape-cache"
        ),
    }
    if with_faust:
        start_functions["faust"] = lambda benchmark_run: benchmark_run.start_peer("faust_worker")
    actions: dict[str, list[object]] = {}

    def run_pass(name: str) -> float:
        with BenchmarkRun(address) as benchmark_run:
            start_functions[name](benchmark_run)
            benchmark_run.warm_up()
            seconds, actions[name] = benchmark_run.measure_drain(items)
        return seconds

    run_pass("ours")  # not counted: it warms up the broker
    seconds = measure_interleaved({name: partial(run_pass, name) for name in start_functions}, round_count)
    ratios = {name: round(value / seconds["ours"], 2) for name, value in seconds.items()}
    return {
        "stream_vs_best_peer": ratios["quix"],
        "stream_vs_peer_with_shape_cache": ratios["quix_with_shape_cache"],
        **({"stream_vs_stock_faust": ratios["faust"]} if with_faust else {}),
        "stream_commands_per_s": {name: round(len(items) / value) for name, value in seconds.items()},
        "shape_cache_hit_rate": round(1 - len(set(model_inputs)) / len(model_inputs), 3),
        "stream_agreement": min(
            require_agreement(name, actions["ours"], value) for name, value in actions.items()
        ),
    }
