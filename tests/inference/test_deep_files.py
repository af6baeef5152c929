import pytest

from model_export.commands.dataset import read_commands
from streamer.errors import SetupError
from streamer.formats.readers.reading import FileOptions
from streamer.inference.model_directory import open_model

pytestmark = pytest.mark.parametrize("depth", [254, 255, 1020, 1025, 100_000])


def test_a_deeply_nested_manifest_is_rejected(tmp_path, depth):
    config = "[" * (depth + 1) + "]" * (depth + 1)
    manifest = f'{{"format": 1, "task": "hazards", "files": {{}}, "config": {config}}}'
    (tmp_path / "manifest.json").write_text(manifest)
    with pytest.raises(SetupError, match=r"cannot be read.*limit"):
        open_model("hazards", tmp_path)


@pytest.mark.parametrize("template", ['"actions": [{"kind": "add", "x": %s}]', '"actions": [], "meta": %s'])
def test_a_deeply_nested_training_row_is_rejected(tmp_path, depth, template):
    fields = template % ("[" * depth + "]" * depth)
    (path := tmp_path / "rows.jsonl").write_text(f'{{"text": "G1", {fields}}}')
    with pytest.raises(SetupError, match="line 1: too_deep"):
        read_commands(path, FileOptions(), lambda command: command)
