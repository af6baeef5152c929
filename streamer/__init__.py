"""The worker: Kafka transport, tasks and the ONNX runtime. It never imports torch or transformers."""

import os

# ONNX Runtime's own builds report usage over the network unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
