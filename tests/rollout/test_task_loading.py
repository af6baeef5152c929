"""When a task is loaded again, and that it is never loaded from two versions of its files."""

import shutil

import pytest

from streamer.console.trials import TrialRunner
from streamer.errors import SetupError
from streamer.pipeline.settings import PipelineSettings, Settings
from streamer.tasks import registry, reloading
from streamer.tasks.incidents.rule_table import DEFAULT_RULES
from streamer.tasks.reloading import TaskLoader


def test_a_model_that_is_replaced_while_it_loads_is_loaded_again(write_model_variant, tmp_path, monkeypatch):
    versions, instantiate_task = [write_model_variant(tmp_path, run=0)], registry.instantiate_task

    def replace_after_checksums(*arguments):
        if len(versions) < max_version_count:
            versions.append(write_model_variant(tmp_path, run=len(versions)))
        return instantiate_task(*arguments)

    monkeypatch.setattr(registry, "instantiate_task", replace_after_checksums)
    max_version_count = 2
    assert registry.load_task("hazards", PipelineSettings(models=tmp_path)).model_version == versions[1]
    max_version_count = 100
    with pytest.raises(SetupError, match="changed during 3 attempts"):
        registry.load_task("hazards", PipelineSettings(models=tmp_path))


def test_a_change_is_reported_once_and_only_when_the_file_is_stable(tmp_path):
    content = DEFAULT_RULES.read_bytes()
    (rules := tmp_path / "rules.toml").write_bytes(content)
    loader = TaskLoader("incidents", PipelineSettings(rules=rules))
    assert not loader.poll_for_change()
    for length in (100, 1000, len(content)):
        rules.write_bytes(content[:length] + b"\n")
        assert not loader.poll_for_change()
    assert loader.poll_for_change()
    loader.load_task()
    assert not loader.poll_for_change() and not loader.is_load_outdated()


def test_a_vanished_model_is_an_error_that_is_retried(write_model_variant, tmp_path, monkeypatch):
    write_model_variant(tmp_path, run=1)
    loader = TaskLoader("hazards", PipelineSettings(models=tmp_path))
    loader.load_task()
    shutil.rmtree(tmp_path / "hazards")
    assert loader.poll_for_change(must_be_stable=False)
    with pytest.raises(SetupError, match="has disappeared"):
        loader.load_task()
    assert not loader.poll_for_change()
    monkeypatch.setattr(reloading, "RETRY_SECONDS", 0)
    loader.schedule_retry()
    assert loader.poll_for_change()


def test_the_console_follows_a_new_model_and_ignores_a_damaged_one(write_model_variant, tmp_path):
    runner = TrialRunner(Settings(models=tmp_path))
    starter_version = runner.get_pipeline("hazards").task.model_version
    version = write_model_variant(tmp_path, run=1)
    assert runner.get_pipeline("hazards").task.model_version == version != starter_version
    (tmp_path / "hazards/characters.txt").write_text("damaged")
    assert runner.get_pipeline("hazards").task.model_version == version
