import orjson
import pytest

from model_export.export.manifest import write_manifest
from streamer.errors import SetupError
from streamer.inference.model_directory import open_model
from streamer.tasks import registry
from streamer.tasks.registry import find_model


def create_model(directory, content=b"weights", config=None):
    directory.mkdir(parents=True)
    (directory / "graph").write_bytes(content)
    write_manifest(directory, directory.name, ["graph"], config or {})
    return directory


def test_the_version_depends_on_the_content(tmp_path):
    variants = [(b"a", {}), (b"a", {}), (b"b", {}), (b"a", {"width": 2})]
    directories = [
        create_model(tmp_path / str(index) / "task", *variant) for index, variant in enumerate(variants)
    ]
    versions = [open_model("task", directory).version for directory in directories]
    assert versions[0] == versions[1]
    assert len(set(versions)) == 3


def test_a_models_directory_overrides_the_starter_models(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "STARTER_MODELS", tmp_path / "starter")
    starters = [create_model(tmp_path / "starter" / task) for task in ("commands", "hazards")]
    custom_model = create_model(tmp_path / "custom" / "commands")
    assert [find_model(task, custom_model.parent).path for task in ("commands", "hazards")] == [
        custom_model,
        starters[1],
    ]
    assert find_model("commands", None).path == starters[0]
    with pytest.raises(SetupError, match="Give its parent"):
        find_model("commands", custom_model)
    with pytest.raises(SetupError, match="does not exist"):
        find_model("commands", tmp_path / "absent")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("graph", b"other", "damaged"),
        ("manifest.json", b"{", "cannot be read"),
        ("manifest.json", b"[]", "cannot be read"),
        ("manifest.json", orjson.dumps({"format": 5}), "Upgrade railstream"),
        (
            "manifest.json",
            orjson.dumps({"format": 1, "task": "other", "files": {}, "config": {}}),
            "for the task other",
        ),
    ],
)
def test_an_invalid_model_directory_is_rejected(tmp_path, name, content, message):
    directory = create_model(tmp_path / "task")
    (directory / name).write_bytes(content)
    with pytest.raises(SetupError, match=message):
        open_model("task", directory)
