"""`active-orders`, `check` and the API."""

from contextlib import closing

import orjson
import pytest
from click.testing import CliRunner

from streamer.cli import main
from streamer.state.database import open_database
from streamer.state.orders.handler import OrderHandler
from tests.message_schemas import validate_message
from tests.orders.builders import NETWORK, store_records
from tests.orders.test_network_file import EXAMPLE

DRAFT = "准3月5日临颍站至孟庙站间加开57004次。"


@pytest.fixture(scope="module")
def records(parse_commands):
    parsed = parse_commands(
        "101|05 08:00|自接令时起，许昌站至孟庙站间上行线封锁。",
        "102|05 08:10|3月5日北京西开K599/8次停运。",
        "103|05 08:20|许昌站至临颍站间下行线K770+000至K774+000限速80km/h。",
        "104|05 12:00|孟庙站至许昌站间上行线开通。",
        "105|05 12:10|前发77号命令取消。",
    )
    return [
        {**each, "source": {"topic": "raw", "partition": 0, "offset": int(each["id"])}} for each in parsed
    ]


@pytest.fixture
def records_path(records, tmp_path):
    (tmp_path / "records.jsonl").write_bytes(b"\n".join(map(orjson.dumps, records)))
    return tmp_path / "records.jsonl"


def run_command(*arguments, expected_status=0, **options):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == expected_status, result.output
    return [orjson.loads(line) for line in result.stdout.splitlines()], result.stderr


def test_file_and_database_list_the_same_actions(records, records_path, tmp_path):
    url = f"sqlite:///{tmp_path}/server.db"
    with closing(open_database(url)) as database:
        store_records(database, OrderHandler("conflicts"), records)
    for options, expected_kinds in (
        (["--at", "2026-03-05T09:00"], ["block", "suspend", "speed_limit"]),
        (["--at", "2026年3月5日12时", "--station", "许昌站"], ["speed_limit"]),
        (["--at", "2026-03-05T01:00Z", "--train", "K598", "--kind", "suspend"], ["suspend"]),
    ):
        actions, _ = run_command("active-orders", records_path, *options)
        assert [action["kind"] for action in actions] == expected_kinds
        assert run_command("active-orders", "--database-url", url, *options)[0] == actions
        validate_message("active-action", actions[0])


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        (["-", "--at", "soon"], "", "'soon' is not a time"),
        (["-", "--train", "许昌"], "", "--train: '许昌' is not a train number"),
        (["-", "--section", "许昌"], "", "--section: '许昌' is not two stations"),
        (["-"], '\n{"text": "许昌站3道封锁。"}', "line 2 is not a command record"),
        (
            ["-"],
            '{"id": 1, "actions": [{"kind": "block", "dates": ["3月"]}]}',
            "line 1 is not a command record",
        ),
        (["--database-url", "sqlite:///absent.db"], "", "There is no database"),
    ],
)
def test_bad_input_names_its_cause(arguments, content, message):
    assert message in run_command("active-orders", *arguments, input=content, expected_status=2)[1]


def test_check_exits_with_1_only_for_findings(records_path):
    options = ["check", "--orders", records_path, "--network", EXAMPLE, "--at"]
    [result], _ = run_command(*options, "2026-03-05T09:00", input=DRAFT, expected_status=1)
    assert [finding["code"] for finding in result["findings"]] == ["train_into_blocked_section"]
    validate_message("check.v1", result)
    [result], _ = run_command(*options, "2026-03-05T12:00", input=DRAFT)
    assert result["findings"] == []


def test_server_answers_from_the_topic_and_publishes_conflicts(kafka, start_server, wait_until, records):
    kafka.create_topic("commands.parsed")
    kafka.send_messages("commands.parsed", *reversed(records))
    api = start_server(tasks="commands", network=EXAMPLE)
    at = "2026-03-05T09:00"
    wait_until(lambda: len(api.list_items("orders", at=at, limit=1)) == 3)
    assert [action["kind"] for action in api.list_items("orders", at=f"{at} 08:00", section="孟庙-临颍")] == [
        "block"
    ]
    assert api.call("orders/network")["lines"] == NETWORK.lines
    [finding] = api.call("orders/check", {"text": DRAFT, "issued_at": at})["findings"]
    assert finding["order"]["command"]["number"] == "101"

    [conflict] = api.list_items("orders/conflicts", at=at)
    assert (conflict["code"], conflict["orders"][0]["revokes"]) == ("unmatched_cancellation", "77")
    assert api.list_items("orders/conflicts", state="expired") == [conflict]
    validate_message("conflict.v1", conflict)
    wait_until(lambda: conflict in kafka.read_records("commands.conflicts", 1))
    for field, value in (("at", "soon"), ("kind", "halt"), ("cursor", "x")):
        status, error = api.request("orders", **{field: value})
        assert (status, error["field"]) == (400, field)
