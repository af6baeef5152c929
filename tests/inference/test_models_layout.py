import pytest
from click.testing import CliRunner

from model_export.export.manifest import write_manifest
from streamer.api import CommandParser, PipelineSettings
from streamer.cli import main
from streamer.errors import SetupError
from streamer.inference.model_directory import STARTER_MODELS
from streamer.operations.doctor.models import check_models
from streamer.pipeline.settings import Settings
from streamer.tasks.registry import TASKS, find_model


def create_model(directory, task="incidents"):
    directory.mkdir(parents=True)
    write_manifest(directory, task, [], {})


def get_error_message(models_directory):
    with pytest.raises(SetupError, match=", ".join(TASKS)) as error:
        find_model("commands", models_directory)
    return str(error.value)


@pytest.mark.parametrize("name", ["incident", "Incidents", "HAZARDS", "incidents-v2", "comands", "reports "])
def test_a_misspelled_directory_is_rejected_even_if_empty(tmp_path, name):
    (tmp_path / name).mkdir()
    assert f"`{name}` is not a task name" in get_error_message(tmp_path)


@pytest.mark.parametrize(
    "path",
    ["事故", "models/incidents", "incidents/incidents", "incidents/model", "a/b/incidents", "custom/model"],
)
def test_a_model_at_any_other_path_is_rejected(tmp_path, path):
    create_model(tmp_path / path)
    assert f"`{path}`" in get_error_message(tmp_path)


def test_every_problem_is_named_at_once(tmp_path):
    create_model(tmp_path / "hazards", "hazards")
    create_model(tmp_path / "hazards/incidents")
    (tmp_path / "reports").symlink_to("absent")
    (tmp_path / "literature").symlink_to("literature")
    message = get_error_message(tmp_path)
    assert "`hazards/incidents` is nested too deep" in message
    assert all(f"`{name}` is a broken symbolic link" in message for name in ("reports", "literature"))


def test_volume_metadata_and_training_output_are_allowed(tmp_path):
    create_model(tmp_path / "..2027_01_01/hazards", "hazards")
    (tmp_path / "..data").symlink_to("..2027_01_01")
    (tmp_path / "hazards").symlink_to("..data/hazards")
    for path in (".old", "lost+found/12", "hazards/backup", "work/model", "runs/hazards/model"):
        create_model(tmp_path / path, "hazards")
    for path in ("hazards/report", "runs/incidents-report", "__MACOSX/incidents"):
        (tmp_path / path).mkdir(parents=True)
    (tmp_path / "incidents.tar").touch()
    assert find_model("hazards", tmp_path).path == tmp_path / "hazards"
    assert find_model("incidents", tmp_path).path == STARTER_MODELS / "incidents"


@pytest.fixture
def misspelled_models(tmp_path):
    create_model(tmp_path / "models/incident")
    return tmp_path / "models"


@pytest.mark.parametrize("command", ["run", "evaluate"])
def test_a_command_exits_with_status_2(misspelled_models, tmp_path, command):
    (file := tmp_path / "rows.jsonl").write_text(
        '{"text": "吊弦断股", "label": "接触网设备"}\n', encoding="utf-8"
    )
    result = CliRunner().invoke(main, [command, "hazards", str(file), "--models", str(misspelled_models)])
    assert result.exit_code == 2
    assert "`incident` is not a task name" in result.stderr


def test_the_python_api_and_doctor_reject_a_misspelled_directory(misspelled_models):
    with pytest.raises(SetupError, match="`incident`"):
        CommandParser(PipelineSettings(models=misspelled_models))
    findings = check_models(Settings(models=misspelled_models, device="cpu"))
    ((_, subject, text),) = [finding for finding in findings if finding.level == "FAIL"]
    assert subject == "models" and "`incident`" in text
