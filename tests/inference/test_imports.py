import subprocess
import sys

IMPORT_ALL_MODULES = """
import importlib, pathlib, sys, streamer
root = pathlib.Path(streamer.__file__).parent
for path in root.rglob("[!_]*.py"):
    importlib.import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
print(*sys.modules)
"""


def test_the_worker_imports_no_training_code():
    output = subprocess.run(
        [sys.executable, "-c", IMPORT_ALL_MODULES], capture_output=True, text=True, check=True
    )
    modules = set(output.stdout.split())
    assert "streamer.worker.service" in modules
    assert not modules & {"torch", "transformers", "model_export"}
