"""Each task's correction converter, and its agreement with `railstream train --check`."""

import subprocess
import sys
from functools import cache
from importlib import import_module

import orjson
import pytest
from click.testing import CliRunner

from model_export.cli import train
from streamer.errors import InvalidInputError, SetupError
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.commands.schema import ACTION_KINDS
from streamer.tasks.incidents.rule_table import DEFAULT_RULES
from streamer.tasks.incidents.schema import GRADES
from streamer.tasks.registry import TASKS, load_task

ITEM_TEXT = "3月5日合肥南开G7401次停运。"
SUSPEND = {"kind": "suspend", "trains": ["G7401"], "dates": ["2026-03-05"]}
RESUME = {"kind": "resume", "trains": ["G7402"]}
COMMAND = {"text": ITEM_TEXT, "issued_at": "2026-03-01", "actions": [SUSPEND]}
WHOLE_COMMAND = {
    "text": f"1\t{ITEM_TEXT}\n2\t3月6日合肥南开G7402次恢复开行。",
    "issued_at": "2026-03-01",
    "actions": [{**SUSPEND, "item": 1}, {**RESUME, "item": 2}],
}


SUMMARISERS = ("reports", "literature")


@cache
def load_starter_task(task_name):
    """The summarisers have no starter model, and their converters do not read the task."""
    return None if task_name in SUMMARISERS else load_task(task_name, PipelineSettings())


def convert_correction(task_name, correction, task=None):
    module = import_module(f"streamer.tasks.{task_name}.corrections")
    return module.convert_correction(correction, task or load_starter_task(task_name))


def list_choices(task_name, **settings):
    module = import_module(f"streamer.tasks.{task_name}.corrections")
    return module.list_choices(PipelineSettings(**settings))


def run_train_check(task_name, rows, directory):
    path = directory / "rows.jsonl"
    path.write_bytes(b"\n".join(orjson.dumps({"schema": "correction.v1", **row}) for row in rows))
    return CliRunner().invoke(train, [task_name, str(path), "--check"], catch_exceptions=False).output


@pytest.mark.parametrize(
    ("task_name", "row"),
    [
        ("commands", COMMAND),
        ("commands", {"text": "请各单位知照。", "issued_at": None, "actions": []}),
        ("incidents", {"text": "列车火灾", "grade": "general_c", "item": "C3"}),
        ("incidents", {"text": "运行正常", "grade": "none", "item": None}),
        ("hazards", {"text": "食堂停水", "label": None, "department": None, "role": None}),
        ("hazards", {"text": "食堂停水", "label": "后勤", "department": None, "role": None}),
        ("reports", {"text": "车钩断裂。列车分离。", "summary": "断钩"}),
        ("literature", {"text": "研究了车钩的疲劳寿命。", "summary": "车钩疲劳"}),
    ],
)
def test_valid_correction_becomes_a_row_that_train_accepts(tmp_path, task_name, row):
    rows = convert_correction(task_name, {**row, "unrelated": 1})
    assert rows == [row]
    assert run_train_check(task_name, rows, tmp_path).startswith("All 1 rows")


@pytest.mark.parametrize(
    ("task_name", "row"),
    [
        ("commands", {**COMMAND, "actions": [{"kind": "stop"}]}),
        ("commands", {**COMMAND, "actions": [{**SUSPEND, "trains": ["G9999"]}]}),
        ("commands", {**COMMAND, "actions": [{**SUSPEND, "dates": ["3月5日"]}]}),
        ("commands", {**COMMAND, "issued_at": None}),
        ("commands", {**COMMAND, "issued_at": "明天"}),
        ("commands", {**WHOLE_COMMAND, "actions": ["suspend"]}),
        ("incidents", {"text": "列车火灾", "grade": None, "item": None}),
        ("incidents", {"text": "列车火灾", "grade": "general_d", "item": "C3"}),
        ("incidents", {"text": "列车火灾", "item": "C99"}),
        ("hazards", {"text": "扣件松动", "label": " "}),
        ("hazards", {"text": "扣件松动", "label": ["线路"]}),
        ("hazards", {"text": "。", "label": "线路"}),
        ("reports", {"text": "车钩断裂。", "summary": "。"}),
        ("reports", {"text": " ", "summary": "断钩"}),
        ("literature", {"text": "车钩断裂。", "summary": None}),
        ("literature", {"text": "钩" * 100_001, "summary": "断钩"}),
    ],
)
def test_invalid_correction_is_refused_with_the_reason_that_train_gives(tmp_path, task_name, row):
    with pytest.raises(InvalidInputError) as correction_error:
        convert_correction(task_name, row)
    with pytest.raises(SetupError) as train_error:
        run_train_check(task_name, [row], tmp_path)
    assert correction_error.value.cause == "not_trainable"
    assert correction_error.value.detail == str(train_error.value).partition(", line 1: ")[2]


@pytest.mark.parametrize(("changed", "expected_numbers"), [(None, [1, 2]), ([2], [2])])
def test_whole_command_gives_one_row_per_changed_item(tmp_path, changed, expected_numbers):
    rows = convert_correction("commands", {**WHOLE_COMMAND, "changed": changed})
    assert [(row["id"], row["actions"]) for row in rows] == [
        (f"item {number}", [WHOLE_COMMAND["actions"][number - 1]]) for number in expected_numbers
    ]
    assert run_train_check("commands", rows, tmp_path).startswith(f"All {len(rows)} rows")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"actions": [{**SUSPEND, "item": 2}]}, "item 2: the text does not give the labelled `trains`"),
        ({"actions": [SUSPEND]}, "each action of a whole command needs the number"),
        ({"changed": [9]}, "`changed` names none"),
    ],
)
def test_invalid_whole_command_is_refused(overrides, message):
    with pytest.raises(InvalidInputError, match=f"not_trainable: {message}"):
        convert_correction("commands", {**WHOLE_COMMAND, **overrides})


def test_hazard_row_has_the_route_of_its_label():
    label = list_choices("hazards")["labels"][0]
    (row,) = convert_correction("hazards", {"text": "扣件松动", "label": label})
    assert row["department"] and (row["department"], row["role"]) == load_starter_task("hazards").get_route(
        label
    )


def test_incident_corrections_use_the_configured_rule_table(tmp_path):
    rules = tmp_path / "rules.toml"
    rule = '[[rules]]\ngrade = "general_d"\nitem = "D22"\ntext = "溜逸"\nevents = ["runaway"]\n'
    rules.write_text(DEFAULT_RULES.read_text(encoding="utf-8") + rule, encoding="utf-8")
    task = load_task("incidents", PipelineSettings(rules=rules))
    assert convert_correction("incidents", {"text": "车辆溜逸", "item": "D22"}, task)[0]["item"] == "D22"
    assert {"item": "D22", "grade": "general_d", "text": "溜逸"} in list_choices("incidents", rules=rules)[
        "items"
    ]


def test_choices_list_the_labels_of_each_task():
    assert list_choices("commands") == {"kinds": ACTION_KINDS}
    assert list_choices("hazards") == {"labels": load_starter_task("hazards").labels}
    assert list_choices("reports") == list_choices("literature") == {}
    choices = list_choices("incidents")
    items = [choice["item"] for choice in choices["items"]]
    assert choices["grades"] == GRADES
    assert "C3" in items and all(items) and len(items) == len(set(items))


def test_converters_import_no_training_code():
    modules = ", ".join(f"streamer.tasks.{task_name}.corrections" for task_name in TASKS)
    program = f"import sys, {modules}; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "streamer.tasks.commands.alignment" in imported
    assert not imported & {"torch", "model_export"}
