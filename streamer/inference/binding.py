"""Runs a session through I/O binding, so that large outputs stay on the device for the next run."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from streamer.inference.sessions import get_device_name

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


class BoundSession:
    def __init__(self, session: InferenceSession, host_outputs: Collection[str]) -> None:
        self._session, self._host_outputs = session, host_outputs
        self._device = get_device_name(session)

    def run(self, output_names: list[str], feed: Mapping[str, Any]) -> list[Any]:
        """Returns arrays for `host_outputs`, and otherwise device handles that a later `feed` can reuse."""
        binding = self._session.io_binding()
        for name, value in feed.items():
            if isinstance(value, np.ndarray):
                binding.bind_cpu_input(name, value)
            else:
                binding.bind_ortvalue_input(name, value)
        for name in output_names:
            binding.bind_output(name, "cpu" if name in self._host_outputs else self._device)
        self._session.run_with_iobinding(binding)
        return [
            value.numpy() if name in self._host_outputs else value
            for name, value in zip(output_names, binding.get_outputs(), strict=True)
        ]
