"""Repeats the DistilBART paper's comparisons with a trained teacher, on a labelled file.

python -m benchmarks.papers.commands FILE [FILE ...]
"""

import time
from dataclasses import replace
from pathlib import Path

import click
import torch

from benchmarks.papers.regex_parser import RegexParser
from model_export.commands.config import PRESETS
from model_export.commands.evaluation import compute_metrics, evaluate_commands
from model_export.commands.network import LayerMapping, load_pretrained_teacher, map_layers
from model_export.commands.training import TrainingRun, distil_student, export_as_task
from model_export.datasets.labelled_rows import read_labelled_rows
from model_export.evaluation.runner import create_task
from streamer.tasks.commands.labels import LabelledCommand, parse_labelled_command
from streamer.tasks.commands.preprocessing.vocabulary import Vocabulary
from streamer.tasks.commands.task import CommandTask
from streamer.tasks.registry import find_model


def print_result_row(
    name: str, task: CommandTask, model_directory: Path | None, datasets: list[list[LabelledCommand]]
) -> None:
    megabytes = (
        sum(file.stat().st_size for file in model_directory.glob("*.int8.onnx")) / 1e6
        if model_directory
        else 0
    )
    timings = []
    for _ in range(3):
        started = time.process_time()
        for command in datasets[0]:
            evaluate_commands(task, [command])
        timings.append((time.process_time() - started) / len(datasets[0]) * 1000)
    metrics = [compute_metrics(evaluate_commands(task, commands)) for commands in datasets]
    columns = " | ".join(
        f"{row['rouge_2']:.1f} | {row['order_f1']:.3f} | {row['exact']:.3f}" for row in metrics
    )
    click.echo(f"| {name} | {megabytes:.1f} | {min(timings):.2f} | {columns} |")


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--teacher",
    "teacher_directory",
    type=click.Path(exists=True, path_type=Path),
    default="runs/commands/teacher",
    show_default=True,
    help="As `railstream train commands` saves it.",
)
@click.option("--steps", default=300, show_default=True, help="For each student that is trained here.")
@click.option("--work", "work_directory", type=Path, default="runs/command-comparisons", show_default=True)
def main(files: tuple[Path, ...], teacher_directory: Path, steps: int, work_directory: Path) -> None:
    """Prints table rows: int8 MB, CPU ms a command, then ROUGE-2, order F1 and exact per file."""
    torch.set_num_threads(1)
    datasets = [read_labelled_rows(file, parse_labelled_command) for file in files]
    starter, vocabulary = find_model("commands", None), Vocabulary.load(teacher_directory)
    teacher = load_pretrained_teacher(str(teacher_directory), vocabulary).eval()
    print_result_row("regular expressions", create_task(RegexParser, starter), None, datasets)
    print_result_row(
        "teacher",
        export_as_task(teacher, vocabulary, work_directory / "teacher"),
        work_directory / "teacher",
        datasets,
    )
    print_result_row("starter student", create_task(CommandTask, starter), starter.path, datasets)

    training_config = replace(
        PRESETS["two-core"], teacher=str(teacher_directory), student_steps=steps, student_encoder_layers=3
    )
    encoders, decoders = teacher.config.encoder_layers, teacher.config.decoder_layers
    mapped = LayerMapping(
        map_layers(encoders, training_config.student_encoder_layers),
        map_layers(decoders, training_config.student_decoder_layers),
    )
    spread = LayerMapping(*(_spread_layers(layers) for layers in (mapped.encoder, mapped.decoder)))
    for name, layers, threshold in (
        ("mapped layers, plain labels", mapped, None),
        ("mapped layers, pseudo-labels", mapped, 0.0),
        ("mapped layers, threshold 0.1", mapped, 0.1),
        ("mapped layers, threshold 0.9", mapped, 0.9),
        ("first-to-last layers, threshold 0.9", spread, 0.9),
        ("whole encoder, threshold 0.9", replace(mapped, encoder=list(range(encoders))), 0.9),
    ):
        run = TrainingRun(
            replace(training_config, pseudo_label_threshold=threshold), vocabulary, [], work_directory
        )
        student = distil_student(run, teacher, layers)
        print_result_row(
            name,
            export_as_task(student, vocabulary, work_directory / "student"),
            work_directory / "student",
            datasets,
        )


def _spread_layers(mapped: list[int]) -> list[int]:
    """As many layers, spread as 0, 6 and 11 are over twelve."""
    return [int(index * mapped[-1] / (len(mapped) - 1) + 0.5) for index in range(len(mapped))]


if __name__ == "__main__":
    main()
