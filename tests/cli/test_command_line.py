import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import orjson
import pytest
from click.testing import CliRunner

from streamer.cli import main
from streamer.pipeline.settings import PipelineSettings, Settings
from streamer.tasks.registry import TASKS


def invoke_command(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


@pytest.fixture
def loaded_settings(monkeypatch, create_word_task):
    """Makes `run` load the stub task. Returns a list that collects the settings passed to `load_task`."""
    calls = []
    monkeypatch.setattr(
        "streamer.cli.run.load_task", lambda name, options: calls.append(options) or create_word_task(name)
    )
    return calls


def test_run_writes_one_record_per_row_and_fails_if_any_row_fails(loaded_settings, tmp_path):
    (path := tmp_path / "in.jsonl").write_bytes(
        b'\xef\xbb\xbf{"id": "a", "text": "x"}\r\n\n{"cut\n\xff\npoison\nlast'
    )
    result = invoke_command("run", "incidents", path)
    rows = [orjson.loads(line) for line in result.stdout.splitlines()]
    assert [(row["id"], row["status"], row.get("cause")) for row in rows] == [
        ("a", "ok", None),
        ("in.jsonl:3", "error", "broken_json"),
        ("in.jsonl:4", "error", "not_utf8"),
        ("in.jsonl:5", "error", "processing_failed"),
        ("in.jsonl:6", "ok", None),
    ]
    assert result.exit_code == 1
    assert "3 of 5 rows" in result.stderr


def test_a_flag_overrides_a_variable_and_both_reach_the_task(loaded_settings, tmp_path):
    (rules := tmp_path / "rules").touch()
    variables = {"RAILSTREAM_RULES": str(rules), "RAILSTREAM_THREADS": "3", "RAILSTREAM_DEVICE": "cuda"}
    result = invoke_command("run", "commands", "--device", "cpu", input="uncertain\n", env=variables)
    assert (result.exit_code, orjson.loads(result.stdout)["status"]) == (0, "review")
    assert (
        loaded_settings[0].rules,
        loaded_settings[0].threads,
        loaded_settings[0].get_device_config().device,
    ) == (
        rules,
        3,
        "cpu",
    )


def test_every_task_option_is_a_setting():
    option_names = {name for spec in TASKS.values() for name in spec.list_option_names()}
    assert option_names
    assert option_names <= {setting.name for setting in fields(PipelineSettings)}


def test_help_and_docs_list_every_setting_and_help_shows_no_secret():
    text = invoke_command(
        "worker", "--help", env={"RAILSTREAM_REDIS_URL": "redis://:secret@localhost"}
    ).stdout
    documentation = (Path(__file__).parents[2] / "docs" / "reference" / "settings.md").read_text()
    for setting in fields(Settings):
        assert f"RAILSTREAM_{setting.name.upper()}" in text
        assert f"`--{setting.name.replace('_', '-')}`" in documentation
    assert "secret" not in text


def test_a_setup_error_is_printed_as_one_line(tmp_path):
    (tmp_path / "incidents").mkdir()
    result = invoke_command("run", "incidents", "--models", tmp_path, input="")
    assert result.exit_code == 2
    assert re.fullmatch(r"Error: The model in .* cannot be read .*\n", result.stderr)


def test_training_commands_are_listed():
    assert {"demo", "run", "worker", "train", "evaluate"} <= set(invoke_command("--help").stdout.split())


def test_run_loads_no_kafka_faust_or_redis():
    command = [sys.executable, "-X", "importtime", "-m", "streamer", "run", "incidents"]
    result = subprocess.run(
        command, input="机车挤坏道岔。", capture_output=True, encoding="utf-8", check=True
    )
    modules = set(result.stderr.split())
    assert "onnxruntime" in modules
    assert not modules & {"faust", "confluent_kafka", "redis", "rich", "torch"}
