import orjson
import pytest
from click.testing import CliRunner

from streamer.api import CommandParser, IncidentGrader
from streamer.cli import main

DEPTHS = (251, 254, 255, 1023, 1025, 20_000, 200_000)
REPORT = "货物列车脱轨，造成4人死亡。"


def invoke_command(*arguments, content):
    return CliRunner().invoke(main, arguments, input=content, catch_exceptions=False)


def build_lines(text_key, key):
    return "\n".join(f'{{"{text_key}": "{REPORT}", "{key}": {"[" * depth}{"]" * depth}}}' for depth in DEPTHS)


@pytest.mark.parametrize("text_key", ["text", "内容"])
def test_run_and_send_report_too_deep(text_key):
    lines = build_lines(text_key, "meta")
    result = invoke_command("run", "commands", content=lines)
    assert [orjson.loads(line)["cause"] for line in result.stdout.splitlines()] == ["too_deep"] * len(DEPTHS)
    for task, sent_count in (("commands", 0), ("incidents", len(DEPTHS))):
        result = invoke_command("send", task, "--dry-run", content=lines)
        assert f"Would send {sent_count} rows" in result.stdout
        assert result.stderr.count("too_deep") == len(DEPTHS)


@pytest.mark.parametrize("key", ["text", "id", "issued_at", "meta"])
def test_a_spreadsheet_has_a_row_for_each_deep_line(key):
    result = invoke_command("run", "commands", "--output-format", "csv", content=build_lines("text", key))
    assert all(f"line {number}," in result.stdout for number in range(1, len(DEPTHS) + 1))


def test_the_python_api_reports_too_deep():
    rows, meta = [], []
    for depth in range(2, max(DEPTHS) + 1):
        meta = [meta]
        if depth in DEPTHS:
            rows.append({"text": REPORT, "meta": meta})
    assert [record["cause"] for record in CommandParser().parse(rows)] == ["too_deep"] * len(DEPTHS)
    for record in IncidentGrader().grade(rows):
        assert (record["grade"], record["warnings"][0].partition(":")[0]) == ("relatively_major", "too_deep")
