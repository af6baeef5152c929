"""Building ONNX graphs, and publishing model directories."""
