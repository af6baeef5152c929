"""One directory and one line of registration give a task files, topics, flags and schemas."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from model_export.export.manifest import write_manifest

PROGRAM = ("-m", "tests.tasks.sample_task")


@pytest.fixture(autouse=True)
def use_repository_root(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])


@pytest.fixture
def models_directory(tmp_path):
    (tmp_path / "models" / "signals").mkdir(parents=True)
    write_manifest(tmp_path / "models" / "signals", "signals", [], {})
    return tmp_path / "models"


def run_program(*arguments):
    result = subprocess.run([sys.executable, *PROGRAM, *map(str, arguments)], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode("utf-8-sig")


def test_a_file_is_read_by_the_tasks_column_and_written_with_its_columns(tmp_path, models_directory):
    (file := tmp_path / "signals.csv").write_text("编号,信号内容\na,red/green\n", encoding="utf-8")
    options = ("--models", models_directory, "--word-separator", "/", "--output-format", "csv")
    (row,) = csv.DictReader(run_program("run", "signals", file, *options).splitlines())
    assert [row[name] for name in ("id", "status", "words", "length")] == ["a", "ok", "RED、GREEN", "8"]


def test_the_worker_publishes_records_that_match_the_generated_schema(kafka, spawn_worker, models_directory):
    schemas = json.loads(run_program("schemas"))
    channels = json.loads(schemas["asyncapi.json"])["channels"]
    assert "signal.v1" in channels["rail.signals.measured"]["messages"]

    kafka.create_topic("signals.raw")
    kafka.send_messages("signals.raw", b"red", b"go")  # the two predictors get the same inputs
    spawn_worker(PROGRAM, tasks="signals", models=models_directory)
    records = kafka.read_records("signals.measured", 2)
    assert [(each["words"], each["length"]) for each in records] == [(["RED"], 3), (["GO"], 2)]
    assert kafka.read_records("review", 1) == records[1:]
    validator = jsonschema.Draft7Validator(json.loads(schemas["signal.v1.json"]))
    assert all(map(validator.is_valid, records))
    assert not validator.is_valid({**records[0], "length": "3"})


def test_the_registry_imports_no_model_code():
    script = "import sys, streamer.tasks.registry; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "streamer.tasks.commands.spec" in modules
    assert not [
        name for name in modules if name.endswith(".task") or name in ("numpy", "onnxruntime", "jieba")
    ]
