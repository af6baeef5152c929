"""Tests the `hazards` task with the starter model."""

import msgspec
import orjson
import pytest

from model_export.hazards.corpus.generator import HELD_OUT_FINDINGS, generate_starter_findings
from model_export.hazards.dataset import collect_routes, read_findings
from model_export.hazards.evaluation import classify_texts, evaluate_findings
from streamer.errors import InvalidInputError, SetupError
from streamer.inference.predictors import Predictions
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.registry import load_task
from streamer.tasks.spec import TaskRequest

RAIL = "下行线K20+100处钢轨接头夹板断裂"
CATENARY = "接触网35号支柱吊弦断股"
FILLER = "今天天气晴朗。"


@pytest.fixture(scope="module")
def task():
    return load_task("hazards", PipelineSettings())


def classify_text(task, text):
    return classify_texts(task, [text])[0]


def get_review_codes(result):
    return [reason.code.code for reason in result.review_reasons]


def load_task_with_library(tmp_path, content):
    (tmp_path / "library.toml").write_text(content, encoding="utf-8")
    return load_task("hazards", PipelineSettings(problem_library=tmp_path / "library.toml"))


@pytest.mark.parametrize(
    ("text", "department"),
    [
        ("4道停留车辆未按规定放置铁鞋", "车务"),
        ("某次副司机降弓后没有手比确认", "机务"),
        (RAIL, "工务"),
        ("7号道岔转辙机表示缺口超标", "电务"),
        (CATENARY, "供电"),
        ("货车制动软管漏风", "车辆"),
        ("安检员对旅客手检不到位", "客运"),
        ("敞车装载的钢材偏重，加固铁线松动", "货运"),
    ],
)
def test_each_department_gets_its_findings(task, text, department):
    result = classify_text(task, text)
    assert (result.fields["department"], result.fields["novel"], result.review_reasons) == (
        department,
        False,
        [],
    )


def test_findings_in_free_wording_are_routed_or_sent_to_review(task):
    _, metrics = evaluate_findings(
        task, [row for row in read_findings(HELD_OUT_FINDINGS) if row.split == "dev"]
    )
    assert metrics["department_accuracy"] >= 0.92
    assert metrics["accepted"] >= 0.75
    assert metrics["accuracy_when_accepted"] >= 0.95
    assert metrics["unknown_sent_to_review"] >= 0.9


def test_the_starter_has_the_labels_and_routes_of_its_corpus(task):
    assert collect_routes(generate_starter_findings(1500)) == {
        label: task.get_route(label) for label in task.labels
    }


@pytest.mark.parametrize("text", ["食堂的剩菜没有放进冰箱", "周六一起去爬山吧", "hello world", "???1"])
def test_a_text_that_fits_no_class_is_novel_and_gets_no_label(task, text):
    result = classify_text(task, text)
    assert (result.fields["novel"], result.fields["label"], result.fields["department"]) == (
        True,
        None,
        None,
    )
    assert get_review_codes(result) == ["novel"]


@pytest.mark.parametrize("text", ["一名职工未戴安全帽", f"{RAIL}，{CATENARY}", f"{RAIL}。{CATENARY}。"])
def test_a_finding_that_matches_several_departments_goes_to_review(task, text):
    assert classify_text(task, text).review_reasons


def test_a_clause_of_the_same_department_causes_no_review(task):
    assert not classify_text(task, f"{RAIL}，工区巡检时未发现").review_reasons


def test_the_demo_sample_is_accepted(task):
    result = classify_text(task, orjson.loads(task.spec.samples.read_bytes())["text"])
    assert (result.fields["department"], result.review_reasons) == ("工务", [])


def test_a_long_finding_is_not_truncated(task):
    assert classify_text(task, FILLER * 300 + CATENARY).fields["department"] == "供电"
    result = classify_text(task, f"{RAIL}。" * 100 + CATENARY)
    assert result.fields["department"] == "工务"
    assert list(map(str, result.review_reasons)) == [
        "several_problems: parts of the finding belong to 接触网设备"
    ]


def test_predictions_do_not_depend_on_the_batch(task):
    texts = [row.text for row in read_findings(HELD_OUT_FINDINGS)] + ["轨", RAIL * 7]
    assert task.predict(texts) == [task.predict([text])[0] for text in texts]


@pytest.mark.parametrize(("text", "cause"), [("轨" * 20_001, "text_too_long"), ("\u200b。", "missing_text")])
def test_a_text_too_long_or_without_words_is_rejected(task, text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        task.preprocess_request(TaskRequest(text))


def test_the_prediction_type_accepts_only_well_formed_cached_values(task):
    (prediction,) = task.predict([RAIL])
    prediction_type = task.predictor.prediction_type
    assert msgspec.convert(orjson.loads(orjson.dumps(prediction)), prediction_type) == prediction
    for malformed in [None, prediction[1:], ["0.5", *prediction[1:]], [2.0, *prediction[1:]]]:
        with pytest.raises(msgspec.ValidationError):
            msgspec.convert(malformed, prediction_type)


def test_an_edited_library_reroutes_a_cached_prediction(task, tmp_path):
    edited = load_task_with_library(
        tmp_path, 'format = 1\n[labels."钢轨与联结零件"]\ndepartment = "线路科"\nrole = "科长"'
    )
    finding = task.preprocess_request(TaskRequest(RAIL))
    cached = Predictions({edited.predictor: task.predict(finding.model_inputs)})
    fields = edited.postprocess_predictions(finding, cached).fields
    assert (fields["department"], fields["role"]) == ("线路科", "科长")
    assert edited.model_version == task.model_version
    assert fields["library"] != classify_text(task, RAIL).fields["library"]
    assert get_review_codes(classify_text(edited, CATENARY)) == ["no_department"]


def test_a_library_without_departments_gives_labels_without_review(tmp_path):
    result = classify_text(
        load_task_with_library(tmp_path, 'format = 1\n[labels."信号机"]\ndepartment = ""'), RAIL
    )
    assert (result.fields["label"], result.fields["department"], result.review_reasons) == (
        "钢轨与联结零件",
        None,
        [],
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("format = 1\n[labels.信号机]", "not valid TOML.*line 2"),
        ("format = 2\n[labels]", "format = 1"),
        ("format = 1\n[label]", r"a table `\[labels\]`"),
        ('format = 1\n[labels."信号机"]\ndepartmnet = "电务"', "`departmnet`.*entry for 信号机"),
        ('format = 1\n[labels."别的"]\ndepartment = "电务"', "none of the model's labels"),
    ],
)
def test_an_invalid_library_is_rejected_with_the_cause(tmp_path, content, message):
    with pytest.raises(SetupError, match=message):
        load_task_with_library(tmp_path, content)
