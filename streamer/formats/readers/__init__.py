"""File readers, shared by `run`, `send`, `train` and `evaluate`."""
