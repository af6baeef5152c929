"""The parser alone on a GPU, against CTranslate2 and transformers in float16."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import orjson
import torch

from benchmarks.speed.cold import find_best_batch_tokens
from benchmarks.speed.enlarged_parser import enlarge_parser
from benchmarks.speed.inputs import Row, read_inputs
from benchmarks.speed.peers.ctranslate2_parser import STARTER_MODEL, CTranslate2Parser
from benchmarks.speed.peers.transformers_parser import TransformersParser
from benchmarks.speed.timing import make_timer, measure_interleaved, require_agreement
from model_export.commands.config import STARTER_STUDENT
from model_export.commands.export import export_parser
from model_export.commands.weights import load_parser, save_weights
from model_export.evaluation.runner import create_task
from streamer.inference.model_directory import ModelDirectory
from streamer.pipeline.decoder import read_request
from streamer.tasks.commands.preprocessing.vocabulary import Vocabulary
from streamer.tasks.commands.task import CommandTask

PAPER_SIZE = {"width": 1024, "feed_forward_width": 4096, "encoder_layers": 12, "decoder_layers": 3}
_BACKLOG_COPIES = 20  # of the prose set, which alone is too small to fill a GPU
_ROUND_COUNT = 5


def measure_parser(model: ModelDirectory, weights: Path, prose: list[Row], device: str) -> dict[str, Any]:
    """On the CPU, which only checks the benchmark itself, the peers use float32."""
    precision = "float16" if device == "cuda" else "float32"
    task = create_task(CommandTask, model, device=device)
    inputs = [each for row in prose for each in task.preprocess_request(read_request(row, None)).model_inputs]
    backlog = inputs * _BACKLOG_COPIES
    peers = {
        "ctranslate2": CTranslate2Parser(512, weights=weights, device=device, compute_type=precision),
        "transformers": TransformersParser(weights, getattr(torch, precision)),
    }
    expected: list[object] = [output.symbols for output in task.predict(inputs)]
    for name, peer in peers.items():
        require_agreement(name, expected, [output.symbols for output in peer.predict(inputs)])
        peer.batch_tokens = find_best_batch_tokens(peer, backlog, (2048, 8192, 32_768))
    workloads: dict[str, tuple[Callable[[CommandTask], object], int]] = {
        "latency": (lambda each: [each.predict([model_input]) for model_input in inputs], len(inputs)),
        "throughput": (lambda each: each.predict(backlog), len(backlog)),
    }
    results: dict[str, Any] = {}
    for name, (run, count) in workloads.items():
        timers = {key: make_timer(partial(run, each)) for key, each in {"ours": task, **peers}.items()}
        seconds = measure_interleaved(timers, _ROUND_COUNT)
        results[f"{name}_ms"] = {key: round(1000 * each / count, 4) for key, each in seconds.items()}
        results[f"{name}_vs_best_peer"] = round(min(seconds[key] for key in peers) / seconds["ours"], 2)
    return results


@click.command()
@click.option("--data", type=Path, default="../shared/data", show_default=True, help="The real commands.")
@click.option("--device", type=click.Choice(["cuda", "cpu"]), default="cuda", show_default=True)
def main(data: Path, device: str) -> None:
    prose = read_inputs(data).prose
    click.echo(orjson.dumps({"starter": measure_parser(STARTER_MODEL, STARTER_STUDENT, prose, device)}))
    parser = enlarge_parser(load_parser(STARTER_STUDENT), **PAPER_SIZE).to(device)
    vocabulary = Vocabulary.load(STARTER_STUDENT)
    with TemporaryDirectory() as directory:
        weights, graphs = Path(directory, "weights"), Path(directory, "graphs")
        save_weights(parser.bart, parser.head, vocabulary, weights)
        model = export_parser(parser.bart, vocabulary, graphs, STARTER_MODEL.config, parser.head)
        click.echo(orjson.dumps({"paper_size": measure_parser(model, weights, prose, device)}))


if __name__ == "__main__":
    main()
