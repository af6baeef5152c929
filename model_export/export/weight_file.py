"""A file of int8 matrices that all the graphs of a model reference, so that each is stored once."""

from pathlib import Path

from onnx import TensorProto
from onnx.external_data_helper import set_external_data

WEIGHT_FILE = "weights.bin"
_ALIGNMENT_BYTES = 64


class WeightFile:
    def __init__(self, directory: Path) -> None:
        self._path = directory / WEIGHT_FILE
        self._path.write_bytes(b"")
        self._offsets: dict[bytes, int] = {}

    def store_tensor(self, tensor: TensorProto) -> None:
        """Replaces the data of `tensor` with a reference to the file."""
        data = tensor.raw_data
        if data not in self._offsets:
            with self._path.open("ab") as file:
                self._offsets[data] = file.tell()
                file.write(data + bytes(-len(data) % _ALIGNMENT_BYTES))
        set_external_data(tensor, WEIGHT_FILE, self._offsets[data], len(data))
        tensor.ClearField("raw_data")
