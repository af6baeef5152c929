import os
import subprocess
import sys


def test_compiling_jieba_prints_no_warning(tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", "import streamer.text.jieba_tokenizers"],
        capture_output=True,
        env=os.environ | {"PYTHONPYCACHEPREFIX": str(tmp_path)},
    )
    assert (result.returncode, result.stderr) == (0, b"")
