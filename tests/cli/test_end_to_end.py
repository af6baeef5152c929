"""The installed command with the starter models, as users run it."""

import os
import subprocess
import sys
from functools import partial

import pytest

RAILSTREAM = [sys.executable, "-m", "streamer"]
SUSPENSION = "2026年3月5日至7日洛阳龙门开G3190/87次停运。"
FATAL_DERAILMENT = "货物列车在区间脱轨，造成4人死亡。"


def process_with_two_workers(kafka, redis_server, spawn_worker, task, output, text):
    """The second worker resumes at the first one's offset, and finds its prediction in Redis."""
    kafka.create_topic(f"{task}.raw")
    for number in (1, 2):
        kafka.send_messages(f"{task}.raw", {"id": number, "text": text, "issued_at": "2026-03-01"}, key=b"k")
        worker = spawn_worker(tasks=task, redis_url=redis_server.url, redis_timeout_ms=5000)
        kafka.read_messages(output, number)
        worker.stop()
    first, second = kafka.read_records(output)
    assert {**second, "id": 1, "source": first["source"], "reported_at": first["reported_at"]} == first
    assert second["id"] == kafka.get_committed_offset(task) == 2
    assert redis_server.client.info("stats")["keyspace_hits"] == redis_server.client.dbsize() > 0
    return first


def test_a_command_becomes_a_record(kafka, redis_server, spawn_worker):
    record = process_with_two_workers(
        kafka, redis_server, spawn_worker, "commands", "commands.parsed", SUSPENSION
    )
    (action,) = record["actions"]
    assert (action["kind"], action["trains"], action["from"]) == ("suspend", ["G3190", "G3187"], "洛阳龙门")
    assert action["dates"] == ["2026-03-05", "2026-03-06", "2026-03-07"]


def test_an_incident_becomes_an_alert(kafka, redis_server, spawn_worker):
    record = process_with_two_workers(
        kafka, redis_server, spawn_worker, "incidents", "incidents.graded", FATAL_DERAILMENT
    )
    assert record["grade"] == "relatively_major"
    assert kafka.read_records("alerts.relatively-major")[0] == record


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [(["--tasks", "comands"], "Choose from"), (["--topics", "rail.revue=desk"], "rail.revue")],
)
def test_an_invalid_setting_stops_the_worker_with_a_message(arguments, expected_message):
    command = [*RAILSTREAM, "worker", "--http-port", "0", "--tasks", "incidents", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=90)
    assert result.returncode == 2
    assert expected_message in result.stderr
    assert "Traceback" not in result.stderr


def test_the_demo_shows_records_and_alerts_and_writes_no_files(tmp_path):
    environment = os.environ | {"COLUMNS": "250"}
    result = subprocess.run(
        [*RAILSTREAM, "demo"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        encoding="utf-8",
        timeout=180,
    )
    assert result.returncode == 0, result.stderr
    for expected in (SUSPENSION, "trains=G3190,G3187", "rail.alerts.relatively-major", "cause: broken_json"):
        assert expected in result.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("task", "text", "summary"),
    [
        ("reports", "照片见附件。调查认为事故源于轴承过热。当天天气晴好。", "调查认为事故源于轴承过热。"),
        (
            "literature",
            "照片见附件。本文提出基于聚类的HX3车钩松动检测，试验表明效果良好。",
            "基于聚类的HX3车钩松动检测",
        ),
    ],
    ids=["reports", "literature"],
)
def test_a_text_becomes_a_summary(kafka, redis_server, spawn_worker, summarisers, task, text, summary):
    spawn = partial(spawn_worker, models=summarisers)
    record = process_with_two_workers(kafka, redis_server, spawn, task, f"{task}.summarized", text)
    assert record["summary"] == summary
