import shutil
import subprocess
import sys

import numpy as np
import orjson
import pytest
import torch

from model_export.hazards.calibration import UNCALIBRATED, calibrate_thresholds
from model_export.hazards.config import TrainingConfig
from model_export.hazards.dataset import collect_routes, read_findings, split_findings
from model_export.hazards.distillation import assign_pseudo_labels
from model_export.hazards.evaluation import classify_texts
from model_export.hazards.export import export_student
from model_export.hazards.network import StudentClassifier, TeacherClassifier
from model_export.hazards.training import train_teacher
from streamer.config.groups import DeviceConfig
from streamer.errors import SetupError
from streamer.inference.model_directory import ModelDirectory
from streamer.inference.sessions import get_graph_file_name
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.hazards.classifier import PassageClassifier
from streamer.tasks.hazards.labels import LabelledFinding
from streamer.tasks.hazards.problem_library import DepartmentRoute
from streamer.tasks.hazards.task import HazardTask
from streamer.tasks.registry import find_model


def load_hazard_task(models):
    return HazardTask(find_model("hazards", models), PipelineSettings())


def test_a_trained_model_labels_and_routes_new_wording(trained_models):
    results = classify_texts(
        load_hazard_task(trained_models), ["西头轨枕歪斜", "一根吊弦烧伤", "车钩变形", "明年夏天去海边旅游"]
    )
    actual = [(each.fields["label"], each.fields["department"]) for each in results]
    assert actual == [("轨道", "工务"), ("供电", "供电"), ('车"辆', "车辆"), (None, None)]


def test_training_reports_on_both_teacher_and_student(trained_models):
    report = orjson.loads((trained_models / "hazards/report/report.json").read_bytes())
    assert report["macro_f1"] > 0.9
    assert report["teacher_macro_f1"] > 0.6  # twice chance, from a random encoder


@pytest.mark.parametrize(("int8", "tolerance"), [(True, 0.01), (False, 0.001)])
def test_onnx_agrees_with_torch_at_any_length(tiny_encoder, tmp_path, monkeypatch, int8, tolerance):
    monkeypatch.setattr(
        "streamer.inference.sessions.get_graph_file_name",
        lambda name, **_: get_graph_file_name(name, int8=int8),
    )
    torch.manual_seed(0)
    texts = ["轨", "钢轨断裂", "未收录的字", "东头吊弦松动" * 25]
    student = StudentClassifier(TeacherClassifier(str(tiny_encoder), 3), texts[:2]).eval()
    with torch.no_grad():
        expected = torch.cat([student([text]).softmax(1) for text in texts])
    export_student(student, texts, tmp_path)
    served = PassageClassifier(
        ModelDirectory(tmp_path, "test", {}), DeviceConfig("cpu")
    ).predict_probabilities(texts)
    np.testing.assert_allclose(served, expected, atol=tolerance)


def test_a_rerun_resumes_to_the_same_model_and_keeps_edits_to_the_library(
    trained_models, run_training, tmp_path
):
    shutil.copytree(trained_models, tmp_path, dirs_exist_ok=True)
    library = tmp_path / "hazards/problem_library.toml"
    library.write_text('format = 1\n[labels]\n"轨道" = { department = "线路科" }', encoding="utf-8")
    run_training(tmp_path)
    task = load_hazard_task(tmp_path)
    assert (task.get_route("轨道"), task.get_route("供电")) == (
        DepartmentRoute("线路科"),
        DepartmentRoute("供电"),
    )
    assert task.model_version == load_hazard_task(trained_models).model_version


def test_the_student_learns_unlabelled_rows_from_the_teacher(
    trained_models, run_training, labeled_file, tmp_path
):
    texts = [
        f"{location}{subject}" for location in "鑫犇淼焱" for subject in ("钢轨断裂", "吊弦松动", "闸瓦丢失")
    ]
    unusable_rows = [
        {"text": "垚钢轨丢失", "split": "test"},
        {"text": "东头钢轨断裂"},  # a copy of a labelled row
        {"text": " "},
        {"text": "。", "label": ""},
    ]
    lines = map(orjson.dumps, [*({"text": text} for text in texts[:6]), *unusable_rows])
    (tmp_path / "mixed.jsonl").write_bytes(b"\n".join([labeled_file.read_bytes(), *lines]))
    (tmp_path / "pool.txt").write_text("\n".join(texts[6:]), encoding="utf-8")
    options = ["--unlabelled", tmp_path / "pool.txt", "--pseudo-label-threshold", 0]
    result = run_training(tmp_path, tmp_path / "mixed.jsonl", *options)
    assert "16 rows have no label. The model learned 12 of them" in result.stderr
    before, after = (
        set((models / "hazards/characters.txt").read_text("utf-8")) for models in (trained_models, tmp_path)
    )
    assert after - before == set("鑫犇淼焱")


def test_only_pseudo_labels_that_reach_the_threshold_are_kept(tiny_encoder, tmp_path):
    torch.manual_seed(0)
    teacher, texts = TeacherClassifier(str(tiny_encoder), 3).eval(), ["钢轨", "吊弦松动", "闸瓦丢失", "东头"]
    examples = assign_pseudo_labels(teacher, texts, 0, tmp_path / "logits.pt")
    ranked = sorted((target.max().item(), text) for text, target in examples)
    kept = assign_pseudo_labels(teacher, texts, ranked[2][0], tmp_path / "logits.pt")
    assert dict(kept).keys() == {text for _, text in ranked[2:]}


@pytest.mark.parametrize("all_layers", [False, True])
def test_the_embeddings_are_trained_only_with_all_layers(tiny_encoder, tmp_path, all_layers):
    teacher = TeacherClassifier(str(tiny_encoder), 2)
    embeddings = teacher.encoder.get_input_embeddings().weight
    initial = embeddings.detach().clone()
    train_teacher(
        teacher, ["钢轨", "吊弦"], [0, 1], TrainingConfig(epochs=1, all_layers=all_layers), tmp_path
    )
    assert embeddings.equal(initial) is not all_layers


def test_evaluate_needs_no_torch(trained_models, labeled_file, tmp_path):
    program = (
        "import sys; sys.modules['torch'] = None; from model_export.hazards.cli import evaluate; evaluate()"
    )
    arguments = [labeled_file, "--models", trained_models, "--report", tmp_path]
    subprocess.run([sys.executable, "-c", program, *arguments], check=True)
    assert orjson.loads((tmp_path / "report.json").read_bytes())["rows"] == 108


def test_review_threshold_is_lowered_only_if_dev_accuracy_supports_it(trained_models, labeled_file):
    task, rows = load_hazard_task(trained_models), read_findings(labeled_file)
    assert calibrate_thresholds(task, rows)["review_below"] == 0.7
    assert calibrate_thresholds(task, rows[:5]) == UNCALIBRATED
    assert (
        calibrate_thresholds(task, [LabelledFinding(row.text, "轨道") for row in rows])["review_below"]
        == 0.95
    )


def test_duplicate_texts_stay_in_the_same_split():
    rows = split_findings([LabelledFinding(f"问题{number % 50}", "甲") for number in range(200)])
    dev, train = ({row.text for row in rows if row.split == split} for split in ("dev", "train"))
    assert (len(dev), len(train)) == (5, 45)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"text": "钢轨"}, "needs a `label`"),
        ({"text": "钢轨", "label": ["甲"]}, "needs a `label`"),
        ({"text": "钢轨", "label": "甲", "split": "val"}, "`split` must be"),
        ({"text": "钢轨", "label": "甲", "role": 3}, "must be text"),
        ({"text": "轨" * 20_001, "label": "甲"}, "at most 20,000"),
    ],
)
def test_invalid_finding_error_names_its_line(tmp_path, row, message):
    (tmp_path / "rows").write_bytes(b"\n" + orjson.dumps(row))
    with pytest.raises(SetupError, match=f"line 2: .*{message}"):
        read_findings(tmp_path / "rows")


def test_one_label_or_two_departments_for_a_label_are_rejected():
    with pytest.raises(SetupError, match="at least two labels"):
        collect_routes([LabelledFinding("a", "甲"), LabelledFinding("b", "乙", "test")])
    rows = [
        LabelledFinding("a", "甲", route=DepartmentRoute("工务")),
        LabelledFinding("b", "甲", route=DepartmentRoute("电务")),
        LabelledFinding("c", "乙"),
    ]
    with pytest.raises(SetupError, match="more than one department"):
        collect_routes(rows)


def test_an_encoder_that_cannot_be_loaded_is_named(tmp_path):
    with pytest.raises(SetupError, match="Give --encoder"):
        TeacherClassifier(str(tmp_path), 2)
