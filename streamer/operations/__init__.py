"""The implementation of `send`, `tail`, `replay` and `doctor`."""
