"""Opens ONNX Runtime sessions on the chosen device."""

import io
import logging
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from streamer.config.groups import DeviceConfig
from streamer.errors import SetupError

if TYPE_CHECKING:
    from onnxruntime import InferenceSession, SessionOptions

log = logging.getLogger(__name__)

CUDA = "CUDAExecutionProvider"
CPU = "CPUExecutionProvider"
GPU_BATCH_TOKENS = 16_384


def open_session(
    graph: Path, device_config: DeviceConfig, *, cpu_graph: Path | None = None, replays_graphs: bool = False
) -> InferenceSession:
    """`cpu_graph` is a quantized variant of `graph`, used instead of it when the session runs on the CPU.

    With `replays_graphs`, a CUDA session may only be run through a FixedShapeBinding.
    """
    onnxruntime = _import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = device_config.threads
    # Spinning threads would starve the other sessions and the Kafka client.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A memory plan is cached for each input shape, and shapes rarely repeat.
    options.enable_mem_pattern = False
    if device_config.device != "cpu" and is_cuda_installed():
        session = _open_cuda_session(graph, options, replays_graphs)
        if session is not None:
            return session
    if device_config.device == "cuda":
        raise SetupError(
            "The device `cuda` was requested, but ONNX Runtime could not use it. Install the extra `gpu` "
            "instead of `cpu` and check that nvidia-smi shows driver 580 or later; or choose --device cpu."
        )
    # On a CPU, that fused operator takes six times as long as the two that it replaces.
    return onnxruntime.InferenceSession(
        str(cpu_graph or graph),
        options,
        providers=[CPU],
        disabled_optimizers=["SkipLayerNormFusion"],
        enable_fallback=False,
    )


def is_cuda_installed() -> bool:
    """True for the GPU build of ONNX Runtime, whether or not the machine has a GPU."""
    return CUDA in _import_onnxruntime().get_available_providers()


def _import_onnxruntime() -> ModuleType:
    try:
        import onnxruntime
    except ImportError as error:
        raise SetupError(
            "ONNX Runtime is not installed. Install railstream with the extra `cpu` or `gpu`, "
            'as in: pip install ".[cpu]"'
        ) from error
    return onnxruntime


def _open_cuda_session(graph: Path, options: SessionOptions, replays_graphs: bool) -> InferenceSession | None:
    """Returns None if the CUDA provider cannot start."""
    import onnxruntime

    _preload_cuda_libraries()
    try:
        # ONNX Runtime's fallback prints to standard output, and can move a session to the CPU in mid-run.
        session = onnxruntime.InferenceSession(
            str(graph),
            options,
            providers=[CUDA, CPU],
            provider_options=[{"enable_cuda_graph": str(int(replays_graphs))}, {}],
            enable_fallback=False,
        )
    except (RuntimeError, ValueError) as error:
        log.warning("%s failed to start for %s: %s", CUDA, graph, error)
        return None
    # A provider whose libraries do not load is omitted without an exception.
    return session if is_on_gpu(session) else None


@cache
def _preload_cuda_libraries() -> None:
    """Loads the CUDA and cuDNN that pip installed, which are outside the dynamic linker's search path."""
    import onnxruntime

    # It prints its failures to standard output, where `run` writes records.
    with redirect_stdout(io.StringIO()) as output:
        onnxruntime.preload_dlls()
    if message := output.getvalue().strip():
        log.warning("Preloading the CUDA libraries: %s", message)


def get_graph_file_name(name: str, *, int8: bool) -> str:
    return f"{name}.int8.onnx" if int8 else f"{name}.fp16.onnx"


def open_device_session(
    directory: Path, name: str, device_config: DeviceConfig, *, replays_graphs: bool = False
) -> InferenceSession:
    """The float16 graph on a GPU, and the int8 graph on a CPU."""
    gpu_graph, cpu_graph = (directory / get_graph_file_name(name, int8=int8) for int8 in (False, True))
    return open_session(gpu_graph, device_config, cpu_graph=cpu_graph, replays_graphs=replays_graphs)


def is_on_gpu(session: InferenceSession) -> bool:
    return CUDA in session.get_providers()


def get_device_name(session: InferenceSession) -> str:
    return "cuda" if is_on_gpu(session) else "cpu"


def get_batch_token_budget(session: InferenceSession, cpu_tokens: int) -> int:
    """Returns the padded tokens per batch: `cpu_tokens` fits a CPU cache, but underuses a GPU."""
    return GPU_BATCH_TOKENS if is_on_gpu(session) else cpu_tokens
