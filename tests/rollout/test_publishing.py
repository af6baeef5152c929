"""`train` publishes atomically unless the new model is worse; `publish` and `rollback` switch versions."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import orjson
import pytest
from click.testing import CliRunner

from model_export.comparison.held_out import TrainingSplit
from model_export.export import versions
from model_export.export.directory_exchange import exchange_directories
from model_export.options import create_train_command
from model_export.version_commands import publish, rollback
from streamer.api import HazardClassifier
from streamer.errors import SetupError
from streamer.tasks.hazards.labels import LabelledFinding
from streamer.tasks.registry import find_model

TEXTS = [f"{number}号道岔前钢轨扣件松动，弹条缺失。" for number in range(1, 25)]
ALWAYS_NOVEL = {"novel_below": 2.0}  # labels nothing


def get_version(models):
    return find_model("hazards", models).version


def invoke_command(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def findings():
    with HazardClassifier() as classifier:
        labels = [record["label"] for record in classifier.classify(TEXTS)]
    assert all(labels)
    return list(map(LabelledFinding, TEXTS, labels, strict=True))


@pytest.fixture
def train(tmp_path, write_model_variant, findings):
    """Runs the shared part of `train hazards`, around a step that writes a variant of the starter."""

    def train_variant(*arguments, held_out=findings, training_texts=(), error=None, **config):
        def write_model(output_directory, **_):
            write_model_variant(output_directory, **config)
            if error:
                raise error
            return TrainingSplit(held_out, training_texts)

        write_model.__module__ = "model_export.hazards.cli"
        return invoke_command(create_train_command(write_model), "--out", tmp_path, *arguments)

    return train_variant


def test_a_worse_model_is_kept_aside_until_it_is_published_and_can_be_rolled_back(train, tmp_path):
    assert train(run=1).exit_code == 0
    good_version = get_version(tmp_path)

    result = train(**ALWAYS_NOVEL)
    assert result.exit_code == 1 and get_version(tmp_path) == good_version
    assert "On 24 held-out rows, accuracy is 0.0000" in result.stderr
    assert f"1.0000 for the current model {good_version}" in result.stderr

    worse_version = get_version(tmp_path / ".versions/hazards/candidate")
    invoke_command(publish, "hazards", "--models", tmp_path)
    assert get_version(tmp_path) == worse_version != good_version
    assert orjson.loads((tmp_path / "hazards/comparison.json").read_bytes())["baseline"]["accuracy"] == 1

    invoke_command(rollback, "hazards", "--models", tmp_path)
    assert get_version(tmp_path) == good_version
    assert "the starter model" in invoke_command(rollback, "hazards", "--models", tmp_path).stdout
    assert get_version(tmp_path) == get_version(None)
    with pytest.raises(SetupError, match="no earlier version"):
        invoke_command(rollback, "hazards", "--models", tmp_path)

    invoke_command(
        publish, "hazards", "--models", tmp_path, "--from", tmp_path / ".versions/hazards/withdrawn"
    )
    assert get_version(tmp_path) == good_version


@pytest.mark.parametrize(
    ("arguments", "config", "exit_code", "is_published"),
    [
        ([], ALWAYS_NOVEL, 1, False),
        (["--publish", "always"], ALWAYS_NOVEL, 0, True),
        (["--tolerance", "1"], ALWAYS_NOVEL, 0, True),
        (["--publish", "never"], {}, 0, False),
    ],
)
def test_the_first_model_is_compared_with_the_starter(
    train, tmp_path, arguments, config, exit_code, is_published
):
    result = train(*arguments, **config)
    assert "1.0000 for the starter model" in result.stderr
    assert (result.exit_code, (tmp_path / "hazards").exists()) == (exit_code, is_published)


def test_a_failed_run_changes_nothing(train, tmp_path):
    train(run=1)
    paths, version = set(tmp_path.rglob("*")), get_version(tmp_path)
    with pytest.raises(MemoryError):
        train(run=2, error=MemoryError())
    assert (set(tmp_path.rglob("*")), get_version(tmp_path)) == (paths, version)


def test_rows_that_the_current_model_was_trained_on_are_omitted(train):
    train(run=1, training_texts=TEXTS[:10])
    assert "On 14 held-out rows" in train(run=2).stderr
    train(run=3, training_texts=TEXTS[:20], held_out=[LabelledFinding("其他问题", "甲")])
    assert "was trained on 20 of them" in train(run=4).stderr


def test_without_held_out_rows_a_model_is_replaced_only_with_a_test_file(train, findings, tmp_path):
    assert train(run=1, held_out=[]).exit_code == 0
    assert train(run=2, held_out=[]).exit_code == 1
    (file := tmp_path / "test.csv").write_text(f"text,问题类别\n{TEXTS[0]},{findings[0].label}\n未标注,\n")
    result = train("--test-file", file, run=2, held_out=[])
    assert result.exit_code == 0 and "On 1 held-out rows" in result.stderr


def test_a_users_files_are_carried_over_and_lost_edits_are_named(train, tmp_path):
    train(run=1)
    (tmp_path / "hazards/notes.txt").write_text("first")
    train("--publish", "never", run=2)
    (tmp_path / "hazards/notes.txt").write_text("second")
    result = invoke_command(publish, "hazards", "--models", tmp_path)
    assert (tmp_path / "hazards/notes.txt").read_text() == "first"
    assert Path(result.stderr.splitlines()[-1].split()[0]).read_text() == "second"


def test_a_damaged_model_is_replaced_but_never_restored(train, tmp_path):
    train(run=1)
    (tmp_path / "hazards/characters.txt").write_text("damaged")
    assert train(run=2).exit_code == 0
    version = get_version(tmp_path)
    with pytest.raises(SetupError, match="is damaged"):
        invoke_command(rollback, "hazards", "--models", tmp_path)
    assert get_version(tmp_path) == version


def publish_marker(model_versions, marker):
    with model_versions.create_staging_directory() as staging_directory, model_versions.lock():
        (staging_directory / "hazards").mkdir()
        (staging_directory / "hazards/marker").write_text(str(marker))
        model_versions.publish(staging_directory)


def test_concurrent_publishers_never_leave_the_model_missing_and_keep_five_versions(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    if not exchange_directories(tmp_path / "a", tmp_path / "b"):
        pytest.skip("this file system has no atomic exchange")
    model_versions = versions.ModelVersions(tmp_path, "hazards")
    publish_marker(model_versions, 0)
    with ThreadPoolExecutor(3) as executor:
        futures = [executor.submit(publish_marker, model_versions, marker) for marker in range(1, 13)]
        while not all(future.done() for future in futures):
            assert (tmp_path / "hazards/marker").read_text()
    assert [future.result() for future in futures] == [None] * 12
    assert [int(path.name) for path in model_versions.list_earlier_versions()] == [9, 10, 11, 12, 13]


def test_an_interrupted_switch_without_atomic_exchange_never_serves_the_starter(train, tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "exchange_directories", lambda *_: False)
    train(run=1)
    train(run=2)
    version, rename = get_version(tmp_path), Path.rename

    def fail_to_publish(path, target):
        if target == tmp_path / "hazards":
            raise OSError("stale file handle")
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(SetupError, match="stale file handle"):
        patch.setattr(Path, "rename", fail_to_publish)
        train(run=3)
    with pytest.raises(SetupError, match="railstream rollback hazards"):
        get_version(tmp_path)
    invoke_command(rollback, "hazards", "--models", tmp_path)
    assert get_version(tmp_path) == version


def test_a_relative_link_survives_a_rollback(train, write_model_variant, tmp_path):
    version = write_model_variant(tmp_path / ".store", run=1)
    (tmp_path / "hazards").symlink_to(".store/hazards")
    train(run=2)
    assert get_version(tmp_path) != version
    invoke_command(rollback, "hazards", "--models", tmp_path)
    assert get_version(tmp_path) == version
