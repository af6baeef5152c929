from http.client import HTTPConnection
from urllib.parse import urlsplit

import orjson
import pytest

from streamer.console import server
from streamer.console.server import serve_console
from streamer.errors import SetupError
from streamer.pipeline.settings import Settings

TOKEN = "0123456789abcdef"
JSON_HEADERS = {"Content-Type": "application/json"}


def start_console(**settings):
    return serve_console(Settings(**{"tasks": "commands,incidents", "console_port": 0, **settings}))


def send_request(console_url, path, body=None, headers=JSON_HEADERS):
    connection = HTTPConnection("127.0.0.1", urlsplit(console_url).port, timeout=120)
    content = body if isinstance(body, bytes) else body and orjson.dumps(body)
    connection.request("POST" if body else "GET", path, content, headers)
    with connection.getresponse() as response:
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        content = response.read().decode()
        return response.status, orjson.loads(content) if "json" in response.headers[
            "Content-Type"
        ] else content


@pytest.fixture(scope="module")
def console_url():
    with start_console() as console_url:
        yield console_url


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),  # through an SSH tunnel
        ({"Host": "[::1]:9465"}, 200),
        ({"Host": "rebound.example:9465"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_on_loopback_only_same_origin_requests_are_allowed(console_url, headers, status):
    assert send_request(console_url, "/api/choices", headers=headers)[0] == status


def test_invalid_requests_are_rejected_with_the_matching_status(console_url):
    assert (
        send_request(console_url, "/api/try/commands", {"text": "a"}, {"Content-Type": "text/plain"})[0]
        == 415
    )
    assert send_request(console_url, "/api/try/commands", {"text": 1})[0] == 400
    assert send_request(console_url, "/api/try/hazards", {"text": "a"})[0] == 404
    assert send_request(console_url, "/api/try/commands", {"text": "a" * 100_001})[0] == 422
    assert send_request(console_url, "/api/try/commands", {"text": "a" * 2_100_000})[0] == 413
    assert send_request(console_url, "/..%2Froutes.py")[0] == send_request(console_url, "/metrics")[0] == 404
    assert send_request(console_url, "/api/records/payroll/0/0")[0] == 404


@pytest.mark.parametrize("depth", [251, 254, 255, 1023, 1025, 100_000])
@pytest.mark.parametrize(("path", "key"), [("try/commands", "issued_at"), ("correct/incidents", "grade")])
def test_a_deeply_nested_request_is_rejected(console_url, path, key, depth):
    body = f'{{"text": "a", "{key}": {"[" * depth}{"]" * depth}}}'.encode()
    status, reason = send_request(console_url, f"/api/{path}", body)
    assert (status, reason["code"]) == (422, "too_deep")


def test_a_non_loopback_host_requires_a_token():
    for settings in ({"console_host": "0.0.0.0"}, {"console_host": ""}, {"console_token": "short"}):
        with pytest.raises(SetupError, match="RAILSTREAM_CONSOLE_TOKEN"), start_console(**settings):
            pass
    with start_console(console_token=TOKEN) as console_url:
        header_cases = [
            {},
            {"Authorization": "Bearer wrong"},
            {"Authorization": f"Bearer {TOKEN}", "Host": "desk.example"},
        ]
        assert [send_request(console_url, "/api/choices", headers=each)[0] for each in header_cases] == [
            401,
            401,
            200,
        ]


def test_a_busy_port_falls_back_only_if_it_is_the_default(console_url, monkeypatch):
    busy_port = urlsplit(console_url).port
    with pytest.raises(SetupError, match="--console-port"), start_console(console_port=busy_port):
        pass
    monkeypatch.setattr(server, "DEFAULT_CONSOLE_PORT", busy_port)
    with start_console(console_port=busy_port) as second:
        assert (second != console_url, send_request(second, "/")[0]) == (True, 200)


def test_a_multi_item_command_yields_only_its_changed_items(console_url):
    text = "调度命令\n2026年3月1日 第5号\n1、3月5日G1次停运。\n2、3月6日G2次停运。"
    actions = [
        {"kind": "suspend", "trains": [f"G{item}"], "dates": [f"2026-03-0{4 + item}"], "item": item}
        for item in (1, 2)
    ]
    correction = {"text": text, "issued_at": "2026-03-01", "actions": actions, "changed": [2]}
    status, (row,) = send_request(console_url, "/api/correct/commands", correction)
    assert (status, row["text"], row["actions"]) == (200, "3月6日G2次停运。", actions[1:])
    assert (
        send_request(console_url, "/api/correct/commands", correction | {"actions": [{"kind": "add"}]})[0]
        == 422
    )


def test_a_worker_shows_alerts_from_before_it_started(kafka, spawn_worker, wait_until):
    text = "货物列车脱轨，造成12人死亡。"
    kafka.create_topic("incidents.raw")
    kafka.send_messages("incidents.raw", text.encode("gb18030"))
    settings = {"tasks": "incidents", "topic_encoding": "gb18030"}
    first = spawn_worker(**settings, exactly_once=True, console=False)
    kafka.read_messages("alerts.major", 1)
    first.stop()
    assert not first.find_log_lines("console")

    second = spawn_worker(**settings)
    console_url = wait_until(lambda: second.find_log_lines("The console is at"))[0]["console"]
    (alert,) = send_request(console_url, "/api/feeds")[1]["alerts"]
    response = send_request(console_url, "/api/records/{topic}/{partition}/{offset}".format(**alert))[1]
    assert (alert["grade"], response["task"], response["text"]) == ("major", "incidents", text)
    second.stop()
    assert "脱轨" not in second.log_path.read_text()
