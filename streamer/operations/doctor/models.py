"""Checks ONNX Runtime, the device, and each task's model, by loading and running them as the worker does."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from importlib.metadata import distributions

from streamer.errors import Fault, SetupError
from streamer.inference.model_directory import STARTER_MODELS
from streamer.inference.models_layout import validate_models_layout
from streamer.inference.sessions import CUDA, is_cuda_installed, open_session
from streamer.operations.doctor.results import CheckResult
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.settings import Settings
from streamer.tasks.device_selection import compare_devices
from streamer.tasks.registry import TASKS, find_model, get_task_factory, load_task

WHEELS = ("onnxruntime", "onnxruntime-gpu")
_INSTALL_COMMAND = 'pip install ".[cpu]" or ".[gpu]"'


def check_wheels() -> CheckResult:
    installed = [f"{name} {each.version}" for name in WHEELS for each in list(distributions(name=name))[:1]]
    if len(installed) == 1:
        return CheckResult("ok", "runtime", installed[0])
    if not installed:
        return CheckResult("FAIL", "runtime", f"ONNX Runtime is not installed. Run: {_INSTALL_COMMAND}.")
    # Removing only one of them deletes files that the other needs.
    return CheckResult(
        "FAIL",
        "runtime",
        f"{' and '.join(installed)} are both installed, and overwrite each other's files. "
        f"Run: pip uninstall -y {' '.join(WHEELS)}, and then {_INSTALL_COMMAND}.",
    )


def check_models(settings: Settings) -> Iterator[CheckResult]:
    settings = replace(settings.divide_cpu(len(settings.get_task_names())), redis_url=None)
    device = _check_device(settings)
    yield device
    if device.level == "FAIL":  # the models can still be checked on the CPU
        settings = replace(settings, device="cpu")
    if settings.models:
        try:
            validate_models_layout(settings.models, TASKS)
        except SetupError as error:  # every task would fail with this same error
            yield CheckResult("FAIL", "models", str(error))
            return
    for name in settings.get_task_names():
        result = _check_task(name, replace(settings, device="cpu"))
        yield result
        if device.text == "cuda" and result.level == "ok":
            yield _check_gpu_results(name, settings)
    if settings.models and not any((settings.models / name).exists() for name in TASKS):
        yield CheckResult(
            "warn",
            "models",
            f"{settings.models} is not used. Name each subdirectory after its task: {', '.join(TASKS)}.",
        )


def _check_device(settings: Settings) -> CheckResult:
    try:
        graph_path = min(STARTER_MODELS.glob("*/*.onnx"), key=lambda path: path.stat().st_size)
        uses_cuda = CUDA in open_session(graph_path, settings.get_device_config()).get_providers()
    except SetupError as error:
        return CheckResult("FAIL", "device", str(error))
    except Exception as error:
        return CheckResult(
            "FAIL", "device", f"ONNX Runtime does not start ({error!r}). Reinstall: {_INSTALL_COMMAND}."
        )
    if not uses_cuda and settings.device == "auto" and is_cuda_installed():
        return CheckResult(
            "warn",
            "device",
            "The GPU build is installed, but runs on the CPU. Check for NVIDIA driver 580 or later.",
        )
    return CheckResult("ok", "device", "cuda" if uses_cuda else "cpu")


def _check_gpu_results(name: str, settings: Settings) -> CheckResult:
    comparison = compare_devices(get_task_factory(name, find_model(name, settings.models)), settings)
    if comparison.problem:  # `auto` then uses the CPU
        return CheckResult(
            "FAIL" if settings.device == "cuda" else "warn", f"{name}-gpu", comparison.describe()
        )
    return CheckResult("ok", f"{name}-gpu", f"the results equal the CPU's; {comparison.describe()}")


def _check_task(name: str, settings: Settings) -> CheckResult:
    try:
        path = find_model(name, settings.models).path
        task = load_task(name, settings)
        with closing(Pipeline(task, settings)) as pipeline:
            pipeline.run_self_test()
    except SetupError as error:
        return CheckResult("FAIL", name, str(error))
    except Exception as error:
        problem = error if isinstance(error, Fault) else f"It does not load: {error!r}"
        return CheckResult("FAIL", name, f"{problem}. Export the model again with this release.")
    location = "the starter model" if path.parent == STARTER_MODELS else path
    hashes = "".join(f"; {resource} {value or 'not set'}" for resource, value in task.resource_hashes.items())
    return CheckResult("ok", name, f"{task.model_version} ({location}) handles a test text{hashes}")
