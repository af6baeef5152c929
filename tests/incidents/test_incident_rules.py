import pytest

from streamer.errors import SetupError
from streamer.inference.predictors import Predictions, predict_batch
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.incidents.rule_table import DEFAULT_RULES, RuleTable
from streamer.tasks.registry import load_task
from streamer.tasks.spec import TaskRequest


def load_task_with_edits(tmp_path, *edits):
    table = DEFAULT_RULES.read_text(encoding="utf-8")
    for old, new in edits:
        assert old in table
        table = table.replace(old, new, 1)
    (tmp_path / "rules.toml").write_text(table, encoding="utf-8")
    return load_task("incidents", PipelineSettings(rules=tmp_path / "rules.toml"))


def test_the_table_has_every_item():
    items = {rule.item for rule in RuleTable().rules} - {None}
    counts = {"A": 3, "A4.": 9, "B": 3, "B4.": 7, "C": 25, "D": 21}
    assert items == {f"{prefix}{number}" for prefix, last in counts.items() for number in range(1, last + 1)}


def test_a_replaced_table_regrades_a_cached_prediction(incident_task, tmp_path):
    task = load_task_with_edits(tmp_path, ("cn-2007.2", "local-2"), ('"京哈"', '"湘桂"'), ('"B4.1"', '"B7"'))
    request = TaskRequest("湘桂线货物列车与汽车相撞，中断行车90分钟")
    prepared = incident_task.preprocess_request(request)
    (predictions,) = predict_batch(incident_task.predictors, [prepared])
    cached = [predictions[predictor] for predictor in incident_task.predictors]
    before, after = (
        variant.postprocess_predictions(
            prepared, Predictions(dict(zip(variant.predictors, cached, strict=True)))
        ).fields
        for variant in (incident_task, task)
    )
    assert (before["item"], after["item"], after["basis"]["table"]) == ("C5", "B7", "local-2")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 2", "format = 3", "`format` must be 1 or 2"),
        ("format = 2", "format = ", "line 3"),
        ('version = "cn-2007.2"', "", "`version`"),
        ('catenary = "removed"', 'catenary = "gone"', "catenary"),
        ("subtract = { interruption_minutes", "subtract = { closure", "unknown field `closure`"),
        ("deaths = 30", "dead = 30", "rule 1: .*unknown field `dead`; the keys are deaths, "),
        ("deaths = 30", 'deaths = "30"', r"rule 1: Expected `int \| float`.*deaths"),
        ("deaths = 30", "deaths = 0", "rule 1: .* >=? .*deaths"),
        ("deaths = 30", "deaths = true", "rule 1: .*got `bool`.*deaths"),
        ("when = { deaths = 30 }", "when = []", "rule 1: .*when"),
        ('failure = ["stock_failure",', "failure = [1,", "group `failure`"),
        ("when = { deaths = 30 }", "", "rule 1: it needs"),
        ('"especially_major"', '"huge"', "rule 1: `grade` must be one of"),
        ('18, line = "busy"', '18, line = "fast"', "rule 4: .*`line` must be one of other, busy"),
        ('events = ["runaway"]', 'events = "runaway"', r"rule \d+: Expected `array`.*events"),
        ('events = ["runaway"]', 'events = ["run_away"]', "event `run_away`"),
    ],
)
def test_an_invalid_table_is_rejected_with_the_cause(tmp_path, old, new, message):
    with pytest.raises(SetupError, match=message):
        load_task_with_edits(tmp_path, (old, new))


@pytest.mark.parametrize("header", ["format = 1", "format = 1.0\ngroups = []"])
def test_a_condition_keeps_its_key_order_and_number_types(tmp_path, header):
    rule = (
        'grade = "major"\ntext = "t"\nconfirmed = "no"\nwhen = { line = "busy", loss_yuan = 1.0, deaths = 2 }'
    )
    (path := tmp_path / "rules.toml").write_text(f'{header}\nversion = "1"\n[[rules]]\n{rule}')
    (parsed,) = RuleTable(path).rules
    assert repr(parsed.when) == "({'line': 'busy', 'loss_yuan': 1.0, 'deaths': 2},)"
    assert parsed.confirmed
