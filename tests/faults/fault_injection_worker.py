"""The real worker and models, with faults injected at exact points of a commands batch.

A file in FAULT_DIRECTORY enables each fault:

    PID.computed   holds a signal, raised once when a batch has its results and has published nothing
    PID.published  likewise, when the broker has the batch's outputs and nothing is committed
    device-lost    the model raises on every input
    short-form     the monitor reports a problem sooner
"""

import os
import signal
import threading
import time
from pathlib import Path

from streamer.cli import main
from streamer.inference.seq2seq import Seq2SeqModel
from streamer.kafka.producer import BatchProducer
from streamer.pipeline.processor import Pipeline
from streamer.tasks.commands.task import CommandTask
from streamer.worker import monitor

FAULT_DIRECTORY = Path(os.environ["FAULT_DIRECTORY"])
FAILING_WORD = "迂回"  # a word that reaches the model, as names and numbers do not
HANGING_WORD = "折返"


def patch_method(owner, method, callback):
    """Calls `callback` with the method's first argument after each call."""

    original = getattr(owner, method)

    def wrapper(self, first, *others):
        result = original(self, first, *others)
        callback(first)
        return result

    setattr(owner, method, wrapper)


def raise_injected_signal(point):
    signal_file = FAULT_DIRECTORY / f"{os.getpid()}.{point}"
    if threading.current_thread().name.startswith("commands") and signal_file.exists():
        signal_number = int(signal_file.read_text())
        signal_file.unlink()
        if signal_number == signal.SIGTERM:
            os.kill(os.getpid(), signal_number)
            time.sleep(1.5)  # the batch is still in flight when the drain begins
        else:
            signal.raise_signal(signal_number)


def raise_if_device_lost(_):
    if (FAULT_DIRECTORY / "device-lost").exists():
        raise RuntimeError("device lost")


def fail_on_marked_inputs(model_inputs):
    if any(FAILING_WORD in text for text in model_inputs):
        raise ValueError("the model fails on this input")
    while any(HANGING_WORD in text for text in model_inputs):
        pass


if __name__ == "__main__":
    patch_method(Pipeline, "process", lambda _: raise_injected_signal("computed"))
    patch_method(BatchProducer, "send", lambda _: raise_injected_signal("published"))
    if (FAULT_DIRECTORY / "short-form").exists():
        monitor.INTERVAL_SECONDS, monitor.GRACE_SECONDS = 1, 2
    patch_method(Seq2SeqModel, "decode", raise_if_device_lost)
    patch_method(CommandTask, "predict", fail_on_marked_inputs)
    main()
