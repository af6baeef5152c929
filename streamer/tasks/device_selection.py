"""Runs a task's samples on the CPU and on the GPU, and selects the faster device if their results agree."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

import orjson

from streamer.config.groups import TaskSettings
from streamer.errors import InvalidInputError, SetupError
from streamer.inference.predictors import predict_batch
from streamer.tasks.protocol import AnyTask
from streamer.tasks.spec import TaskRequest, TaskSpec

log = logging.getLogger(__name__)

type TaskFactory = Callable[[TaskSettings], AnyTask]

_BATCH_REQUESTS = 16
_ROUND_COUNT = 3  # the fastest counts; the first also warms the sessions up


@dataclass(frozen=True)
class DeviceTrial:
    task: AnyTask
    decisions: list[object]  # for each sample, its orders or its grade
    seconds: float  # in the models, for each sample alone and for one batch


@dataclass(frozen=True)
class DeviceComparison:
    cpu: DeviceTrial
    cuda: DeviceTrial | None
    problem: str | None  # why the GPU must not be used

    def describe(self) -> str:
        if self.problem or not self.cuda:
            return f"the GPU is refused, because {self.problem}"
        cuda_ms, cpu_ms = self.cuda.seconds * 1000, self.cpu.seconds * 1000
        return f"the samples take {cuda_ms:.1f} ms on cuda and {cpu_ms:.1f} ms on cpu"


def select_device(create_task: TaskFactory, settings: TaskSettings) -> AnyTask:
    """For the devices `auto` and `cuda`. Raises SetupError if `cuda` was requested and is refused."""
    comparison = compare_devices(create_task, settings)
    cpu, cuda, name = comparison.cpu, comparison.cuda, comparison.cpu.task.spec.name
    if comparison.problem or not cuda:
        if settings.device == "cuda":
            raise SetupError(f"For the task {name}, {comparison.describe()}")
        log.warning("%s runs on cpu: %s", name, comparison.describe())
        return cpu.task
    uses_cuda = settings.device == "cuda" or cuda.seconds < cpu.seconds
    log.info("%s runs on %s: %s", name, "cuda" if uses_cuda else "cpu", comparison.describe())
    return cuda.task if uses_cuda else cpu.task


def compare_devices(create_task: TaskFactory, settings: TaskSettings) -> DeviceComparison:
    cpu = _run_trial(create_task(replace(settings, device="cpu")))
    try:
        cuda = _run_trial(create_task(replace(settings, device="cuda")))
    except Exception as error:  # ONNX Runtime's errors have no common base class
        return DeviceComparison(cpu, None, f"it fails: {error}")
    if cuda.decisions != cpu.decisions:
        return DeviceComparison(
            cpu, cuda, "its orders or grades for the samples differ from the CPU's. Choose --device cpu."
        )
    return DeviceComparison(cpu, cuda, None)


def _run_trial(task: AnyTask) -> DeviceTrial:
    samples, decisions = [], []
    for request in _read_samples(task.spec):
        try:
            prepared = task.preprocess_request(request)
            result = task.postprocess_predictions(prepared, *predict_batch(task.predictors, [prepared]))
        except InvalidInputError:  # a sample may demonstrate a dead letter
            continue
        samples.append(prepared)
        decisions.append(_get_decision(task.spec, result.fields))
    batches = [*([sample] for sample in samples), (samples * _BATCH_REQUESTS)[:_BATCH_REQUESTS]]
    timings = []
    for _ in range(_ROUND_COUNT):
        started_at = time.perf_counter()
        for batch in batches:
            predict_batch(task.predictors, batch)
        timings.append(time.perf_counter() - started_at)
    return DeviceTrial(task, decisions, min(timings))


def _get_decision(spec: TaskSpec, fields: object) -> object:
    """Other fields, such as a summary's wording, may differ between int8 and float16."""
    return spec.get_orders(fields), spec.alerts and spec.alerts.get_grade(fields)


def _read_samples(spec: TaskSpec) -> list[TaskRequest]:
    requests = [spec.warm_up_request]
    for row in map(orjson.loads, spec.samples.read_bytes().splitlines() if spec.samples else ()):
        issued_on = date.fromisoformat(row["issued_at"][:10]) if "issued_at" in row else None
        requests.append(TaskRequest(row["text"], issued_on))
    return requests
