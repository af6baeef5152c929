"""Shared by the summarisers' comparisons: ROUGE table rows, and the speed comparison with transformers."""

import os
from collections.abc import Callable, Sequence
from functools import partial

import click
import torch

from benchmarks.speed.timing import WORK_CORE, alternate, timed
from model_export.evaluation.rouge import compute_character_rouge
from model_export.evaluation.runner import run_task_on_texts
from streamer.tasks.protocol import AnyTask
from streamer.tasks.summary_labels import SummaryPair


def print_rouge_row(name: str, *datasets: tuple[Sequence[SummaryPair], Sequence[str]]) -> None:
    """Each set is its pairs, and the summaries to score."""
    cells = (
        compute_character_rouge([pair.summary for pair in pairs], predicted).values()
        for pairs, predicted in datasets
    )
    click.echo(f"| {name} | {' | '.join(' / '.join(map(str, each)) for each in cells)} |")


def summarise_pairs(task: AnyTask, pairs: Sequence[SummaryPair]) -> list[str]:
    return [result.fields["summary"] for result in run_task_on_texts(task, (pair.text for pair in pairs))]


def compare_speed(ours: AnyTask, peer: AnyTask, pairs: Sequence[SummaryPair], rounds: int = 3) -> None:
    """`peer` is the same task, with the torch network instead of the ONNX graphs."""
    os.sched_setaffinity(0, [WORK_CORE])
    torch.set_num_threads(1)
    modes: dict[str, Callable[[AnyTask], list[str]]] = {
        "one at a time": lambda task: [summarise_pairs(task, [pair])[0] for pair in pairs],
        "in batches": lambda task: summarise_pairs(task, pairs),
    }

    @torch.no_grad()
    def run_in_torch(mode: Callable[[AnyTask], list[str]], bfloat16: bool) -> list[str]:
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            return mode(peer)

    onnx_summaries, torch_summaries = (
        summarise_pairs(ours, pairs),
        run_in_torch(modes["in batches"], bfloat16=False),
    )
    same = sum(map(str.__eq__, onnx_summaries, torch_summaries, strict=False))
    click.echo(f"{same} of {len(pairs)} summaries are the same in float32. Their ROUGE-1/2/L:")
    print_rouge_row("ours, transformers", (pairs, onnx_summaries), (pairs, torch_summaries))
    for name, mode in modes.items():
        runs = {"ours": partial(mode, ours)}
        runs |= {kind: partial(run_in_torch, mode, kind == "bfloat16") for kind in ("float32", "bfloat16")}
        seconds = alternate({variant: timed(run) for variant, run in runs.items()}, rounds)
        ratios = {variant: round(each / seconds["ours"], 2) for variant, each in seconds.items()}
        click.echo(f"{name}: {1000 * seconds['ours'] / len(pairs):.1f} ms a text; times ours: {ratios}")
