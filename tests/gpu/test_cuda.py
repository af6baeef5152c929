"""Compares CUDA with the CPU. `make test-gpu` runs these tests, and they then fail without a GPU."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from model_export.commands.calibration import CALIBRATION_FILE
from model_export.commands.evaluation import compute_metrics, evaluate_commands
from model_export.datasets.labelled_rows import read_labelled_rows
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.commands.labels import parse_labelled_command
from streamer.tasks.device_selection import compare_devices
from streamer.tasks.registry import find_model, get_task_factory, list_available_tasks, load_task


@pytest.fixture(scope="module", autouse=True)
def require_gpu_option(request):
    if not request.config.getoption("--gpu"):
        pytest.skip("run `make test-gpu` on a machine with CUDA")


@pytest.fixture(scope="module")
def cuda_task():
    return load_task("commands", PipelineSettings(device="cuda"))


@pytest.fixture(scope="module")
def commands():
    return read_labelled_rows(CALIBRATION_FILE, parse_labelled_command)


@pytest.mark.parametrize("name", list_available_tasks(None))
def test_each_starter_model_runs_and_agrees_with_the_cpu(name):
    assert compare_devices(get_task_factory(name, find_model(name, None)), PipelineSettings()).problem is None


def test_the_parser_scores_as_on_the_cpu(cuda_task, commands):
    cpu_task = load_task("commands", PipelineSettings(device="cpu"))
    expected, actual = (compute_metrics(evaluate_commands(task, commands)) for task in (cpu_task, cuda_task))
    for name in ("exact", "accepted", "silent"):
        assert actual[name] == pytest.approx(expected[name], abs=0.015)
    assert actual["reversed"] <= expected["reversed"]


def test_replayed_graphs_read_new_inputs_in_any_bucket_and_from_any_thread(cuda_task, commands):
    inputs = [each for row in commands for each in cuda_task.preprocess_request(row.request).model_inputs]
    with ThreadPoolExecutor(4) as executor:
        individual = list(executor.map(lambda each: cuda_task.predict([each])[0], inputs))
    for expected, actual in zip(cuda_task.predict(inputs), individual, strict=True):
        assert actual.symbols == expected.symbols or expected.probability < 0.6
