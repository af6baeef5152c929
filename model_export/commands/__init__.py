"""Trains the command parser: corpus, teacher, student, ONNX."""
