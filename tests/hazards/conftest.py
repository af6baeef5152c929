"""One small model, trained through the real command on a randomly initialised encoder."""

from itertools import product

import orjson
import pytest
from click.testing import CliRunner

from model_export.hazards.cli import train

SUBJECTS = {
    "轨道": ["钢轨", "轨枕", "扣件"],
    "供电": ["吊弦", "腕臂", "绝缘子"],
    '车"辆': ["闸瓦", "车钩", "轴承"],
}
DEPARTMENTS = {"轨道": "工务", "供电": "供电", '车"辆': "车辆"}


@pytest.fixture(scope="session")
def labeled_file(tmp_path_factory):
    rows = [
        {"text": location + subject + fault, "label": label, "department": DEPARTMENTS[label]}
        for label, subjects in SUBJECTS.items()
        for location, subject, fault in product(
            ["", "东头", "三号"], subjects, ["断裂", "松动", "丢失", "有裂纹"]
        )
    ]
    path = tmp_path_factory.mktemp("findings") / "findings.jsonl"
    path.write_bytes(b"\n".join(map(orjson.dumps, rows)))
    return path


@pytest.fixture(scope="session")
def tiny_encoder(tiny_bert, labeled_file):
    return tiny_bert(labeled_file.read_text("utf-8"))


@pytest.fixture(scope="session")
def run_training(tmp_path_factory, labeled_file, tiny_encoder):
    work_directory = tmp_path_factory.mktemp("work")

    def train_model(output_directory, file=labeled_file, *options):
        arguments = [
            file,
            *options,
            "--out",
            output_directory,
            "--work",
            work_directory,
            "--encoder",
            tiny_encoder,
        ]
        arguments += ["--epochs", 40, "--student-rows", 3000]
        result = CliRunner().invoke(train, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return train_model


@pytest.fixture(scope="session")
def trained_models(tmp_path_factory, run_training):
    run_training(models := tmp_path_factory.mktemp("models"))
    return models
