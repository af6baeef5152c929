"""Binds a session to preallocated buffers of fixed shapes, which CUDA graph replay requires."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from streamer.inference.graphs import NUMPY_TYPES
from streamer.inference.sessions import get_device_name

if TYPE_CHECKING:
    from onnxruntime import InferenceSession, OrtValue


class FixedShapeBinding:
    """On CUDA, the first run captures the kernels under `graph_id`, and each later run replays them."""

    def __init__(
        self,
        session: InferenceSession,
        dimensions: Mapping[str, int],
        graph_id: int,
        shared_buffers: Mapping[str, OrtValue],
    ) -> None:
        """`dimensions` gives the size of each symbolic dimension. `shared_buffers` are another binding's."""
        from onnxruntime import OrtValue, RunOptions

        self._session, self._binding, self._options = session, session.io_binding(), RunOptions()
        self._options.add_run_config_entry("gpu_graph_id", str(graph_id))
        self.buffers = dict(shared_buffers)
        for entries, bind in (
            (session.get_inputs(), self._binding.bind_ortvalue_input),
            (session.get_outputs(), self._binding.bind_ortvalue_output),
        ):
            for entry in entries:
                if entry.name not in self.buffers:
                    shape = [dimensions.get(size, size) for size in entry.shape]
                    self.buffers[entry.name] = OrtValue.ortvalue_from_numpy(
                        np.zeros(shape, NUMPY_TYPES[entry.type]), get_device_name(session)
                    )
                bind(entry.name, self.buffers[entry.name])

    def write_inputs(self, **arrays: NDArray[Any]) -> None:
        for name, array in arrays.items():
            self.buffers[name].update_inplace(array)

    def run(self) -> None:
        self._binding.synchronize_inputs()
        self._session.run_with_iobinding(self._binding, self._options)

    def read_output(self, name: str) -> NDArray[Any]:
        return self.buffers[name].numpy()
