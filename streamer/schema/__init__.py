"""The type of every message. The Python API returns these, and `schemas/` is generated from them."""
