"""The real commands task runs on the CPU for both devices. A fake clock and faults stand in for the GPU."""

import logging
from dataclasses import replace
from types import SimpleNamespace

import pytest

from streamer.errors import SetupError
from streamer.operations.doctor import models as doctor_models
from streamer.pipeline.settings import PipelineSettings, Settings
from streamer.tasks import device_selection
from streamer.tasks.device_selection import select_device
from streamer.tasks.registry import find_model, get_task_factory


@pytest.fixture
def build_factory(monkeypatch):
    clock = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(device_selection, "time", SimpleNamespace(perf_counter=lambda: clock.seconds))

    def build(gpu_behaviour):
        def create_task(settings):
            task = get_task_factory("commands", find_model("commands", None))(replace(settings, device="cpu"))
            task.device, behaviour = settings.device, gpu_behaviour if settings.device == "cuda" else "normal"

            def predict(inputs):
                if behaviour == "failing":
                    raise RuntimeError("CUDA failure 700")
                clock.seconds += {"fast": 1, "slow": 3}.get(behaviour, 2)
                kind = "[resume]" if behaviour == "wrong" else "[suspend]"
                return [
                    each._replace(symbols=each.symbols.replace("[suspend]", kind))
                    for each in task.predict(inputs)
                ]

            task.predictor = replace(task.predictor, predict=predict)
            task.predictors = [task.predictor]
            return task

        return create_task

    return build


@pytest.mark.parametrize(
    ("device", "gpu_behaviour", "expected", "message"),
    [
        ("auto", "fast", "cuda", "ms on cuda"),
        ("auto", "slow", "cpu", "ms on cuda"),
        ("cuda", "slow", "cuda", "ms on cuda"),
        ("auto", "wrong", "cpu", "differ from the CPU's"),
        ("auto", "failing", "cpu", "CUDA failure 700"),
    ],
)
def test_the_selected_device_is_logged_with_its_reason(
    build_factory, caplog, device, gpu_behaviour, expected, message
):
    caplog.set_level(logging.INFO)
    assert select_device(build_factory(gpu_behaviour), PipelineSettings(device=device)).device == expected
    assert f"commands runs on {expected}" in caplog.text
    assert message in caplog.text


def test_a_requested_gpu_with_different_orders_is_refused(build_factory):
    with pytest.raises(SetupError, match="commands, the GPU is refused"):
        select_device(build_factory("wrong"), PipelineSettings(device="cuda"))


@pytest.mark.parametrize(
    ("device", "gpu_behaviour", "expected"),
    [("cuda", "slow", "ok"), ("cuda", "wrong", "FAIL"), ("auto", "wrong", "warn")],
)
def test_doctor_compares_the_devices(build_factory, monkeypatch, device, gpu_behaviour, expected):
    monkeypatch.setattr(
        doctor_models, "_check_device", lambda _: doctor_models.CheckResult("ok", "device", "cuda")
    )
    monkeypatch.setattr(doctor_models, "get_task_factory", lambda *_: build_factory(gpu_behaviour))
    results = doctor_models.check_models(Settings(tasks="commands", device=device))
    assert {each.subject: each.level for each in results} == {
        "device": "ok",
        "commands": "ok",
        "commands-gpu": expected,
    }
