import os
import shutil
import subprocess
import sys

import msgspec
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model_export.export.manifest import write_manifest
from model_export.incidents.corpus.generator import IncidentGenerator
from model_export.incidents.evaluation import grade_text
from streamer.errors import SetupError
from streamer.inference.predictors import predict_batch
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.incidents.event_model import WINDOW_WORDS, split_windows
from streamer.tasks.incidents.rule_table import RuleTable
from streamer.tasks.registry import find_model, load_task
from streamer.tasks.spec import TaskRequest
from tests.incidents.results import get_label, get_rank, get_review_codes

FILLER = "当班人员按时到岗，交接班记录齐全，现场天气晴朗，有关情况已向上级汇报。"


def test_the_record_has_each_fact_with_its_span_and_the_deciding_rule(grade_report):
    text = "京哈線  ２８００４次貨物列車\n脫軌４輛，中斷行車 1h10min。"
    fields = grade_report(text).fields
    assert [(fact["name"], fact["value"], fact["text"]) for fact in fields["facts"]] == [
        ("line", "busy", "京哈線"),
        ("train", "freight", "２８００４"),
        ("freight_derailed", 4, "４輛"),
        ("interruption_minutes", 70, "1h10min"),
    ]
    assert all(text[slice(*fact["span"])] == fact["text"] for fact in fields["facts"])
    assert fields["basis"] == {
        "event": "train_derailment",
        "rule": "货运列车脱轨4辆以上",
        "when": {"freight_derailed": 4},
        "item_confirmed": True,
        "also": ["B4.1", "B4.7", "C2"],
        "table": "cn-2007.2",
        "table_hash": RuleTable().content_hash,
        "lexicon_hash": "",
        "reader": find_model("incidents", None).version,
    }


@pytest.mark.parametrize(
    ("text", "expected_label", "code"),
    [
        ("货物列车与汽车相撞，伤亡情况不详", "C5", "casualties_unknown"),
        ("货物列车与汽车相撞，3人受伤", "C5", "severity_unknown"),
        ("货物列车与汽车相撞，1人死亡，2人失踪", "B1", "casualties_unknown"),
        ("货物列车与汽车相撞，至少2人死亡", "A1", "figure_uncertain"),
        ("货物列车在区间撞上一名行人", "C5", "casualties_unknown"),
        ("两列货物列车相撞，两车各有2名乘务员死亡", "A1", "figure_uncertain"),
        ("货物列车与客车相撞，前三节车厢每节都有3人重伤", "B2", "figure_uncertain"),
        ("续报：事故中又有1名伤员死亡", "B1", "figure_uncertain"),
        ("货物列车与汽车相撞，1人死亡，1人重伤，该伤者10天后死亡", "A1", "figure_uncertain"),
        ("列车在区间脱轨2辆", "B4.7", "train_class_unknown"),
        ("列车在区间发生分离", "D8", "train_class_unknown"),
        ("货物列车在区间脱轨", "C2", "figure_uncertain"),
        ("货物列车与汽车相撞，中断行车90分钟", "C5", "line_class_unknown"),
        ("京广线货物列车与汽车相撞，行车中断，正在抢修", "C5", "duration_unknown"),
        ("京广线货物列车与汽车相撞，中断行车近3小时", "B4.1", "figure_uncertain"),
        ("京广线货物列车与汽车相撞，中断行车150分钟", "B4.1", "tracks_unknown"),
        ("货物列车发生火灾，经济损失正在统计", "C3", "loss_unknown"),
        ("旅客列车因机车故障晚点", "none", "duration_unknown"),
        ("货物列车与汽车相撞，构成一般A类事故", "C5", "grade_disputed"),
        ("货物列车撞上3名行人，1人死亡", "B1", "casualties_unknown"),
        ("货物列车脱轨，其中2辆侧翻", "B4.7", "figure_uncertain"),
        ("某站发生一起行车事故", "none", "event_unsure"),
        ("Freight train derailed near the station", "none", "unfamiliar_wording"),
        ("……", "none", "unfamiliar_wording"),
    ],
)
def test_an_uncertain_report_gets_the_known_grade_and_a_review_reason(
    grade_report, text, expected_label, code
):
    result = grade_report(text)
    assert get_label(result) == expected_label
    assert code in get_review_codes(result)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("货物列车与汽车相撞，12人死亡，3人受伤", "major"),
        ("货物列车与汽车相撞，5人受伤，均为轻伤", "C5"),
        ("货物列车与汽车相撞，中断行车40分钟", "C5"),
        ("列车与汽车相撞，1人死亡", "B1"),
        ("车务段组织应急演练，模拟旅客列车脱轨5辆，4人死亡", "none"),
        ("案例学习：多年前一列客车发生火灾，造成12人死亡", "none"),
        ("有人报警称货物列车起火，经现场确认为误报", "none"),
        ("这不是演练，旅客列车脱轨3辆", "relatively_major"),
        ("货物列车脱轨4辆。要求各单位学习该案例并开展应急演练。", "A4.9"),
    ],
)
def test_an_uncertainty_that_cannot_change_the_grade_causes_no_review(grade_report, text, expected):
    result = grade_report(text)
    assert (get_label(result), result.review_reasons) == (expected, [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("T88次旅客列车脱轨2辆，31人遇难。早先说餐车爆炸，后查明是误传。", "especially_major"),
        ("T88次旅客列车脱轨2辆，31人遇难，系转辙机误动作所致。", "especially_major"),
        ("货运列车脱轨3辆。\n直接经济损失（万元）：42\n死亡（人）：0", "B4.7"),
        ("列车撞上施工人员。\n重伤（人）：0\n轻伤（人）：0\n死亡（人）：5", "relatively_major"),
        ("陇海线31006次货物列车脱轨5辆。\n死亡\t重伤\t轻伤\n11\t2\t6", "major"),
        ("货物列车撞上汽车，造成司乘人员1人、村民2人死亡。", "relatively_major"),
        ("货物列车撞上汽车，造成1男2女死亡。", "relatively_major"),
        ("Z19次客车机后第3位，第9位车辆脱轨。", "relatively_major"),
        ("货物列车机后第6位（P70 3800112）、第7位（P70 3800547）脱轨。", "B4.7"),
        ("据法新社消息，埃及两列火车相撞，造成41人死亡。", "none"),
        ("今天是那起致72人死亡的列车相撞事故十五周年，人们到现场献花。", "none"),
        ("按条例规定，造成10人以上30人以下死亡的，为重大事故。", "none"),
        ("一辆大客车在高速公路上与货车追尾，造成12人死亡。", "none"),
        ("道口把面包车撞了，四个人当场就没气了。", "relatively_major"),
        ("32005掉道了，下去得有八九个车。", "relatively_major"),
        ("上年度全局共发生路外相撞事故28起，死亡19人。", "none"),
        ("调车机挤坏道岔，未发生脱轨、冲突、火灾及人员伤亡。", "D3"),
        ("更正：道口相撞事故原报死亡4人，经核实为死亡2人。", "A1"),
    ],
)
def test_a_figure_counts_according_to_its_role_and_scope(grade_report, text, expected):
    assert get_label(grade_report(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("货物列车与汽车相撞，机车严重损坏", "C5"),
        ("应急演练过程中，一名职工不慎坠落死亡", "B1"),
        ("鹦鹉螺蜷曲，琥珀斑斓，苔藓葳蕤", "none"),
    ],
)
def test_a_difficult_text_is_graded_correctly_or_needs_review(grade_report, text, expected):
    result = grade_report(text)
    assert get_label(result) == expected or result.review_reasons


def test_a_report_that_says_nothing_yet_needs_review(grade_report):
    result = grade_report("区间好像出了状况，我们正在核实。")
    assert (result.fields["grade"], bool(result.review_reasons)) == ("none", True)


def test_the_record_says_when_where_and_which_trains(grade_report):
    fields = grade_report(
        "2026年4月2日3时15分，84102次货物列车在焦柳线K612+300处脱轨2辆，罐车内液氨泄漏，K8次晚点。"
    ).fields
    assert fields["occurred_at"] == "2026-04-02T03:15:00+08:00"
    assert (fields["location"], fields["trains"], fields["dangerous_goods"]) == (
        "焦柳线K612+300",
        ["84102"],
        ["液氨"],
    )


@pytest.mark.parametrize(
    ("text", "relation", "is_follow_up"),
    [
        ("续报：又有3名伤员抢救无效死亡。", "addition", True),
        ("续报：死亡人数已上升到3人。", "total", True),
        ("货物列车与汽车相撞，3人死亡。", "total", False),
    ],
)
def test_a_record_has_what_a_running_toll_needs(grade_report, text, relation, is_follow_up):
    fields = grade_report(text).fields
    (deaths,) = [fact for fact in fields["facts"] if fact["name"] == "deaths"]
    assert (deaths["value"], deaths["relation"], fields["follow_up"]) == (3, relation, is_follow_up)


def test_a_retraction_is_marked(grade_report):
    fields = grade_report("先前上报的列车脱轨经现场核实系误报，现予撤销。").fields
    assert (fields["grade"], fields["retraction"]) == ("none", True)


@pytest.mark.parametrize(
    ("ending", "expected"), [("货物列车冒进出站信号机。", "C10"), ("事故造成3人死亡。", "relatively_major")]
)
def test_a_long_report_is_not_truncated(grade_report, ending, expected):
    assert get_label(grade_report(FILLER * 100 + ending)) == expected


def test_the_end_of_a_long_drill_is_not_accepted_as_an_accident(grade_report):
    result = grade_report(
        "以下为演练内容：" + "模拟列车起火，假设乘务员组织疏散。" * 40 + FILLER * 30 + "列车脱轨，3人死亡。"
    )
    assert result.review_reasons or result.fields["grade"] == "none"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 200), max_size=12))
def test_windows_lose_no_word(clause_lengths):
    words = [word for size in clause_lengths for word in (",", *map(str, range(size)))][1:]
    word_windows = list(split_windows(words))
    assert all(0 < len(window) <= WINDOW_WORDS for window in word_windows)
    assert [word for window in word_windows for word in window if word != ","] == [
        word for word in words if word != ","
    ]


def list_predictions(task, texts):
    batch = predict_batch(task.predictors, [task.preprocess_request(TaskRequest(text)) for text in texts])
    return [[list(predictions[predictor]) for predictor in task.predictors] for predictions in batch]


def test_a_prediction_does_not_depend_on_its_batch(incident_task):
    texts = [example.text for example in IncidentGenerator().generate_examples(300, seed=99)]
    assert list_predictions(incident_task, texts) == [
        list_predictions(incident_task, [text])[0] for text in texts
    ]


def test_the_prediction_types_accept_only_well_formed_cached_values(incident_task):
    (predictions,) = list_predictions(incident_task, ["调车时挤坏道岔，1人重伤"])
    for predictor, (prediction,) in zip(incident_task.predictors, predictions, strict=True):
        cached = orjson.loads(orjson.dumps(msgspec.to_builtins(prediction)))
        assert msgspec.convert(cached, predictor.prediction_type) == prediction
        for malformed in [None, {}, [], {"flood": 0.5}, {"routine": 2.0}, [[], "x", [1, 0, 0, 0]]]:
            with pytest.raises(msgspec.ValidationError):
                msgspec.convert(malformed, predictor.prediction_type)


def test_a_format_1_model_directory_uses_the_starters_reader(incident_task, tmp_path):
    starter, files = find_model("incidents", None), ["model.onnx", "words.json"]
    (directory := tmp_path / "incidents").mkdir()
    for name in files:
        shutil.copy(starter.path / name, directory)
    # Release 0.1.0 had no `reader`, and none of the last three events.
    events = [*starter.config["events"][:-3], "drone", "balloon", "kite"]
    write_manifest(
        directory, "incidents", files, {"events": events, "stop_words": starter.config["stop_words"]}
    )
    manifest = directory / "manifest.json"
    manifest.write_bytes(orjson.dumps(orjson.loads(manifest.read_bytes()) | {"format": 1}))
    task = load_task("incidents", PipelineSettings(models=tmp_path))
    fields = grade_text(task, "货物列车与汽车相撞，职工1人、村民2人死亡").fields
    assert (fields["grade"], fields["basis"]["reader"]) == ("relatively_major", starter.version)
    assert task.model_version != starter.version


FRAGMENTS = (
    "0 1 12 999999999999 1.5 三 十 百 万 亿 点 半 两 零 人 名 辆 位 第 机后 至 - 、 和 ， 。 ： "
    "（ ） 死亡 重伤 伤 "
    "其中 又 更正 无 以上 以下 "
    "不足 近 至少 余 多 损失 元 (万元) 脱轨 颠覆 大破 摘车 机车 客车 K12次 中断 "
    "开通 晚点 故障 小时 分 时 h 日 月 次日 上行 下行 演练 司机"
)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    st.lists(
        st.sampled_from([*FRAGMENTS.split(), " ", "\n"]) | st.characters(codec="utf-8"),
        min_size=1,
        max_size=25,
    ).map("".join)
)
def test_any_text_gets_a_well_formed_record(grade_report, text):
    result = grade_report(text)
    orjson.dumps(result.fields)
    assert 0 <= result.confidence <= 1
    assert get_rank(result, "max_grade") >= get_rank(result)
    assert result.review_reasons or result.fields["max_grade"] == result.fields["grade"]
    for fact in result.fields["facts"]:
        assert fact["text"] and fact["text"] == text[slice(*fact["span"])]
        assert isinstance(fact["value"], str) or fact["value"] >= 0


def test_a_custom_lexicon_adds_a_synonym_and_changes_the_cache_key(incident_task, tmp_path):
    lexicon = tmp_path / "lexicon.txt"
    lexicon.write_text("# local slang\n豁豁 = 挤坏道岔\n火炬岭\n", encoding="utf-8")
    task = load_task("incidents", PipelineSettings(lexicon=lexicon))
    request = TaskRequest("调车作业时豁豁")
    assert get_label(grade_text(task, request.text)) == "D3"

    def list_event_inputs(each_task, text):
        ((tags, _),) = list_predictions(each_task, [text])
        return each_task.event_predictor.get_inputs(each_task.preprocess_request(TaskRequest(text)), tags)

    assert list_event_inputs(task, request.text) != list_event_inputs(incident_task, request.text)
    assert list_event_inputs(task, "火炬岭") == ["?"]


def test_a_lexicon_error_names_the_line(tmp_path):
    (tmp_path / "lexicon.txt").write_text("道岔\n红光带 300 n\n", encoding="utf-8")
    with pytest.raises(SetupError, match="line 2"):
        load_task("incidents", PipelineSettings(lexicon=tmp_path / "lexicon.txt"))


def test_a_new_process_gives_the_same_result_and_writes_no_dictionary_cache(grade_report, tmp_path):
    text = "货物列车运行中撞上落石，停车20分钟"
    script = (
        "import sys; from model_export.incidents.cli import evaluate;"
        "from model_export.incidents.evaluation import grade_text;"
        "from streamer.pipeline.settings import PipelineSettings;"
        "from streamer.tasks.registry import load_task;"
        f"print(ascii(grade_text(load_task('incidents', PipelineSettings()), {text!a})));"
        "assert 'torch' not in sys.modules"
    )
    environment = os.environ | {"TMPDIR": str(tmp_path), "PYTHONHASHSEED": "7"}
    process = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    )
    assert process.stdout.strip() == ascii(grade_report(text))
    assert not list(tmp_path.glob("*.cache"))


def test_an_event_that_the_two_models_dispute_needs_review(grade_labelled):
    text = "[34015|T]次遇线路上的单轨小车停车"
    assert not grade_labelled(text, "trolley_delay").review_reasons
    result = grade_labelled(text, "trolley_delay", tagger_event="obstacle_hit")
    assert (result.fields["grade"], result.fields["max_grade"]) == ("general_d", "general_c")
    assert result.review_reasons
