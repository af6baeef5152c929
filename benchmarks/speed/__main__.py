"""Runs the measurements, and prints each as it comes. The last line is all of them, as one JSON object."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

import click
import orjson

from benchmarks.speed import cold, interfaces, service, stream
from benchmarks.speed.broker import run_kafka_broker
from benchmarks.speed.inputs import read_inputs

QUICK_PARTS = ("cold", "stream")
ALL_PARTS = (*QUICK_PARTS, "classifiers", "service", "interfaces")
KAFKA_PARTS = {"stream", "service", "interfaces"}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(ALL_PARTS))
@click.option("--quick", is_flag=True, help="Only the three main ratios, in fewer rounds.")
@click.option("--data", type=Path, default="../shared/data", show_default=True, help="The real commands.")
@click.option(
    "--rows",
    "row_count",
    type=click.IntRange(2),
    default=100_000,
    show_default=True,
    help="For `interfaces`.",
)
def main(parts: tuple[str, ...], quick: bool, data: Path, row_count: int) -> None:
    parts = parts or (QUICK_PARTS if quick else ALL_PARTS)
    # With it set, every process would compile its imports afresh, which an installed one does not.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    inputs = read_inputs(data)
    results: dict[str, Any] = {}

    def report_results(new_results: dict[str, Any]) -> None:
        results.update(new_results)
        for name, value in new_results.items():
            click.echo(f"{name:<42}{value}")

    report_results({"inputs": "real" if inputs.is_real else f"generated, since {data} has no real commands"})
    if "cold" in parts:
        report_results(cold.measure_cold_commands(inputs.prose, round_count=3 if quick else 9))
    if "classifiers" in parts:
        # Imported here because it loads torch.
        report_results(import_module("benchmarks.speed.classifiers").measure_classifiers(round_count=15))
    if KAFKA_PARTS.intersection(parts):
        with run_kafka_broker() as address:
            if "stream" in parts:
                report_results(
                    stream.measure_stream(
                        address, inputs.items, round_count=2 if quick else 7, with_faust=not quick
                    )
                )
            if "service" in parts:
                report_results(service.measure_service(address, inputs))
            if "interfaces" in parts:
                report_results(interfaces.measure_documents(inputs.document))
                report_results(interfaces.measure_interfaces(address, inputs, row_count))
    click.echo(orjson.dumps(results))


main()
