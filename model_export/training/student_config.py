"""The size and the training schedule of a distilled summariser."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StudentConfig:
    width: int
    encoder_layers: int
    decoder_layers: int
    steps: int
    variant_count: int  # generated texts that the teacher labels
    batch_size: int = 128
    rate: float = 1e-3
