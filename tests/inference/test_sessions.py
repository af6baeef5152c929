import sys

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

from streamer.config.groups import DeviceConfig
from streamer.errors import SetupError
from streamer.inference import sessions
from streamer.inference.sessions import CUDA, open_session

without_cuda = pytest.mark.skipif(CUDA in onnxruntime.get_available_providers(), reason="CUDA is installed")


def write_graph(directory, operator):
    text = f'<ir_version: 8, opset_import: ["" : 17]> g (float[1] x) => (float[1] y) {{ y = {operator}(x) }}'
    onnx.save(onnx.parser.parse_model(text), directory / f"{operator}.onnx")
    return directory / f"{operator}.onnx"


def test_a_cpu_session_uses_cpu_graph_and_the_configured_threads(tmp_path):
    graph, cpu_graph = write_graph(tmp_path, "Identity"), write_graph(tmp_path, "Neg")
    session = open_session(graph, DeviceConfig("cpu", threads=2), cpu_graph=cpu_graph)
    assert session.run(None, {"x": np.float32([3])})[0].tolist() == [-3]
    assert session.get_session_options().intra_op_num_threads == 2


@without_cuda
@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize("advertised", [False, True], ids=["cpu wheel", "cuda fails to load"])
def test_unavailable_cuda_is_an_error_only_if_requested(tmp_path, monkeypatch, advertised):
    if advertised:
        monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA])
    graph = write_graph(tmp_path, "Neg")
    with pytest.raises(SetupError, match="`cuda` was requested"):
        open_session(graph, DeviceConfig("cuda"))
    assert open_session(graph, DeviceConfig("auto")).get_providers() == ["CPUExecutionProvider"]


@pytest.fixture
def gpu_build_calls(monkeypatch):
    """Simulates the GPU build with a missing library and no GPU. Lists the preloads and CUDA attempts."""
    calls = []
    create_session = onnxruntime.InferenceSession._create_inference_session

    def preload_dlls():
        calls.append("preload")
        print("Failed to load libcublas.so.13")

    def create_session_without_gpu(self, providers, *arguments):
        if CUDA in providers:
            calls.append("cuda")
            raise RuntimeError("no CUDA-capable device is detected")
        create_session(self, providers, *arguments)

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA])
    monkeypatch.setattr(onnxruntime, "preload_dlls", preload_dlls)
    monkeypatch.setattr(onnxruntime.InferenceSession, "_create_inference_session", create_session_without_gpu)
    sessions._preload_cuda_libraries.cache_clear()
    yield calls
    sessions._preload_cuda_libraries.cache_clear()


@pytest.mark.parametrize(("device", "expected"), [("cpu", []), ("auto", ["preload", "cuda", "cuda"])])
def test_cuda_libraries_are_preloaded_once_before_the_first_cuda_session(
    tmp_path, gpu_build_calls, device, expected
):
    for _ in range(2):
        open_session(write_graph(tmp_path, "Neg"), DeviceConfig(device))
    assert gpu_build_calls == expected


@pytest.mark.usefixtures("gpu_build_calls")
def test_cuda_failures_go_to_the_log_and_not_to_standard_output(tmp_path, capfd, caplog):
    graph, cpu_graph = write_graph(tmp_path, "Identity"), write_graph(tmp_path, "Neg")
    session = open_session(graph, DeviceConfig("auto"), cpu_graph=cpu_graph)
    assert session.run(None, {"x": np.float32([3])})[0].tolist() == [-3]
    assert capfd.readouterr().out == ""
    assert "libcublas.so.13" in caplog.text
    assert "no CUDA-capable device" in caplog.text


def test_a_missing_runtime_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(SetupError, match="extra `cpu` or `gpu`"):
        open_session(tmp_path / "graph.onnx", DeviceConfig())
