import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from streamer.api import CommandParser
from streamer.pipeline.topics import Topics
from streamer.tasks.commands.spec import ACTION_COLUMNS
from streamer.tasks.registry import TASKS
from tests.message_schemas import SCHEMAS, load_schema, validate_message

ROOT = Path(__file__).parents[2]
COMMAND_DOCUMENT = """调度命令
2026年3月1日 第501号 发令人：某某
1、根据甲公司申请，3月5日郑州东开行0056次，使用CRH380B-5757+5864，经开封北、商丘运行，定员556。
0056次时刻：郑州东8:00开、开封北8:20/22、商丘9:10到。
2、3月6日郑州加开K4001次，编组：YZ8(118)、YW4、CA1。
3、取消2月27日第498号命令。"""


def test_the_files_are_current():
    generated = runpy.run_path(str(SCHEMAS / "generate.py"))["render_files"]()
    stored = {path.name: path.read_text(encoding="utf-8") for path in SCHEMAS.glob("*.json")}
    assert stored == generated, "run: python schemas/generate.py"
    for name in generated.keys() - {"asyncapi.json", "openapi.json"}:
        Draft7Validator.check_schema(json.loads(generated[name]))


def test_asyncapi_has_every_topic_and_spreadsheets_every_field():
    assert load_schema("asyncapi")["channels"].keys() >= set(Topics().list_task_topics(TASKS))
    assert load_schema("command.v1")["definitions"]["Action"]["properties"].keys() == {
        *ACTION_COLUMNS,
        *("spans", "status", "review"),
    }


def test_records_of_many_kinds_of_command_and_error_rows_validate():
    lines = (ROOT / "model_export/commands/corpus/calibration.jsonl").read_text(encoding="utf-8").splitlines()
    records = CommandParser().parse([COMMAND_DOCUMENT, " ", *map(json.loads, lines)])
    for record in records:
        validate_message(record["schema"], record)
    assert records[0]["header"]["number"] == "501"
    assert records[1]["schema"] == "error.v1"


@pytest.fixture
def build_example_command(kafka, monkeypatch):
    monkeypatch.setenv("RAILSTREAM_TOPIC_PREFIX", kafka.prefix)
    return lambda name, *arguments: [sys.executable, ROOT / "examples" / name, kafka.address, *arguments]


def test_every_message_of_the_worker_validates(
    kafka, spawn_worker, run_cli_on_kafka, build_example_command, wait_until, summarisers
):
    for task in TASKS:
        kafka.create_topic(f"{task}.raw")
        lines = TASKS[task].samples.read_bytes().splitlines()
        kafka.send_messages(
            f"{task}.raw", *lines, {"id": 7, "text": "今天食堂供应午饭。", "meta": {"desk": [3]}}
        )
    subprocess.run(build_example_command("produce.py", "no-41", "货物列车脱轨，造成12人死亡。"), check=True)
    worker = spawn_worker(models=summarisers)
    wait_until(
        lambda: all(
            kafka.get_committed_offset(task) == len(kafka.read_messages(f"{task}.raw")) for task in TASKS
        )
    )
    worker.stop()

    assert run_cli_on_kafka("replay").exit_code == 0

    validated_schemas = set()
    channels = load_schema("asyncapi")["channels"]
    channels = {topic: channels[topic] for topic in channels.keys() - Topics().list_server_topics()}
    for topic, channel in channels.items():
        for message in kafka.read_messages(topic.removeprefix("rail.")):
            if topic == "rail.dead-letter":
                value = {name: each.decode() for name, each in message.headers()}
            elif b"cut-short" in message.value():  # the sample that is broken on purpose
                continue
            else:
                value = json.loads(message.value())
            name = value.get("schema") or value.get("railstream.schema") or "input.v1"
            assert name in channel["messages"]
            validate_message(name, value)
            validated_schemas.add(name)
    assert validated_schemas == {name for channel in channels.values() for name in channel["messages"]}
