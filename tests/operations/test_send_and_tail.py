import os
import signal
import subprocess
import sys

import orjson
import pytest

from streamer.errors import SetupError
from streamer.pipeline.encodings import parse_input_encodings
from streamer.pipeline.topics import Topics

REPORTS = (
    "事故台账\n事故编号,事故概况\n007,货物列车脱轨，造成4人死亡。\n008,\n007,货物列车脱轨，造成12人死亡。\n"
)


def test_a_file_goes_through_a_gb18030_topic_and_its_alerts_are_shown(kafka, run_cli_on_kafka, spawn_worker):
    options = "--key-column", "事故编号", "--topic-encoding", "incidents=GBK"
    sent = run_cli_on_kafka("send", "incidents", *options, input=REPORTS.encode("utf-16"))
    assert (sent.exit_code, sent.stdout) == (1, f"Sent 2 rows to {kafka.prefix}.incidents.raw.\n")
    assert "line 4: missing_text" in sent.stderr
    first, _ = kafka.read_messages("incidents.raw")
    assert (first.key(), "脱轨" in first.value().decode("gb18030")) == (b"007", True)

    kafka.send_messages("incidents.raw", corrupt_value := "脱轨".encode("gb18030") + b"\xff")
    worker = spawn_worker(tasks="incidents", topic_encoding=f"{kafka.prefix}.incidents.raw=gb18030")
    assert [each["grade"] for each in kafka.read_records("incidents.graded", 2)] == [
        "relatively_major",
        "major",
    ]
    assert kafka.read_messages("dead-letter", 1)[0].value() == corrupt_value
    worker.stop()

    output = run_cli_on_kafka("tail", "--no-follow").stdout
    for expected in (
        f"{kafka.prefix}.alerts.major id=007 key=007",
        "deaths=12",
        "cause: bad_encoding",
    ):
        assert expected in output
    last = run_cli_on_kafka("tail", "incidents", "-n", 1, "--json", "--no-follow").stdout
    assert orjson.loads(last)["facts"][-1]["text"] in "造成12人死亡"
    raw = run_cli_on_kafka(
        "tail", kafka.get_topic_name("incidents.raw"), "--no-follow", "--from-beginning", *options[2:]
    )
    assert "text: 货物列车脱轨，造成4人死亡。" in raw.stdout


def test_send_reports_each_unsent_row(kafka, run_cli_on_kafka):
    kafka.create_topic("commands.raw", config={"max.message.bytes": "2000"})
    assert "Would send 1 rows" in run_cli_on_kafka("send", "commands", "--dry-run", input="甲").stdout
    result = run_cli_on_kafka("send", "commands", input=os.urandom(5000).hex())
    assert (result.exit_code, "line 1: the broker did not confirm" in result.stderr) == (1, True)
    result = run_cli_on_kafka("send", "commands", "--key-column", "k", input='{"text":"a","k":1}\nb')
    assert "line 2: missing_key" in result.stderr
    assert "1 rows have no issued_at" in result.stderr
    assert [each.key() for each in kafka.read_messages("commands.raw")] == [b"1"]


def test_tail_follows_after_the_backlog_and_strips_control_codes(kafka):
    kafka.create_topic("review")
    kafka.send_messages("review", {"id": "old"}, {"id": "last"})
    command = [sys.executable, "-m", "streamer", "tail", "review", "-n", "1", "--brokers", kafka.address]
    # A background job ignores SIGINT, and its children would inherit that.
    with subprocess.Popen(
        [*command, "--topic-prefix", kafka.prefix],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert b"id=last" in process.stdout.readline()
            kafka.send_messages("review", {"id": "new\x1b[2J[bold]", "schema": "command.v1", "actions": 3})
            assert b"id=new [2J[bold]" in process.stdout.readline()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_tail_reports_a_missing_topic(run_cli_on_kafka):
    result = run_cli_on_kafka("tail", "alert", "--no-follow")
    assert (result.exit_code, "no topic alert" in result.stderr) == (2, True)


def test_a_topic_encoding_overrides_the_default_encoding():
    assert parse_input_encodings("incidents=UTF-8, gb2312", Topics()) == {
        "commands": "gb18030",
        "incidents": "utf-8",
        "hazards": "gb18030",
        "reports": "gb18030",
        "literature": "gb18030",
    }
    for invalid_value in ("gb", "comands=gbk"):
        with pytest.raises(SetupError, match="--topic-encoding"):
            parse_input_encodings(invalid_value, Topics())


def test_send_keys_by_the_incident_number_and_warns_of_a_ledger_in_reverse_order(kafka, run_cli_on_kafka):
    kafka.create_topic("incidents.raw")
    rows = [
        "ID,编号,事故编号,报告时间,事故概况",
        "1,7,A,2026-03-05 9:00,甲",
        "2,8,A,2026-03-05,乙",
        "3,9,A,2026-03-05 8:00,丙",
    ]
    result = run_cli_on_kafka("send", "incidents", input="\n".join(rows))
    assert (result.exit_code, result.stderr.count("out_of_order")) == (0, 1)
    assert "line 4: out_of_order" in result.stderr
    assert [each.key() for each in kafka.read_messages("incidents.raw")] == [b"A"] * 3
