"""One accident, through the real worker, models, Kafka, server and example pager."""

import subprocess
import sys
from pathlib import Path

from tests.message_schemas import validate_message

PAGER = Path(__file__).parents[2] / "examples" / "alert.py"
REPORTS = [
    "3月5日8时10分，K1234次旅客列车在京广线K248+300处脱轨1辆，造成2人死亡。",
    "续报：现场又发现8人死亡。",
    "续报：现场又发现8人死亡。",  # a resend
    "续报：救援正在进行。",
    "续报：又有1人经抢救无效死亡。",
    "终报：线路已开通，列车恢复正常运行。",
    "经核实，此前报告的事故系误报，现予撤销。",
]


def test_seven_reports_page_once_for_each_change_of_grade(
    kafka, spawn_worker, start_server, wait_until, monkeypatch
):
    kafka.create_topic("incidents.raw")
    spawn_worker(tasks="incidents", console=False)
    api = start_server(tasks="incidents")

    def send_report(index):
        report = {
            "id": "豫-7",
            "text": REPORTS[index],
            "issued_at": f"2026-03-05T{[9, 10, 10, 11, 12, 13, 14][index]:02}:00",
        }
        kafka.send_messages("incidents.raw", report)

    for index in range(6):
        send_report(index)
    (incident,) = wait_until(
        lambda: [each for each in api.list_items("incidents") if each["report_count"] == 5]
    )
    assert (incident["grade"], incident["toll"]["deaths"], incident["key"]) == ("major", 11, "豫-7")
    assert incident["trains"] == ["K1234"]

    send_report(6)
    kafka.send_messages("incidents.raw", b'{"text": "cut short')
    changes = kafka.read_records("incidents.changes", 3)
    assert [
        (each["change"], each["previous_grade"], each["grade"], each["toll"]["deaths"]) for each in changes
    ] == [
        ("opened", "none", "general_a", 2),
        ("escalated", "general_a", "major", 10),
        ("withdrawn", "major", "none", 11),
    ]
    for change in changes:
        validate_message("incident-change.v1", change)
    timeline = api.list_items(f"incidents/{incident['id']}/reports", limit=2)
    assert [each["text"] for each in timeline] == REPORTS
    assert [each["toll"]["deaths"] for each in timeline] == [2, 10, 10, 10, 11, 11, 11]
    assert [each["change"] or each["ignored"] for each in timeline] == [
        *("opened", "escalated", "resend", None, None, None, "withdrawn")
    ]
    wait_until(lambda: api.call("status")["counts"]["alerts"].get("ungraded"))
    assert [each["alert"]["level"] for each in api.list_items("alerts")] == ["major", "ungraded"]

    monkeypatch.setenv("RAILSTREAM_TOPIC_PREFIX", kafka.prefix)
    page_count = len(changes) + len(kafka.read_messages("alerts.ungraded"))
    with subprocess.Popen([sys.executable, PAGER, kafka.address], stdout=subprocess.PIPE, text=True) as pager:
        try:
            pages = [pager.stdout.readline() for _ in range(page_count)]
        finally:
            pager.terminate()
    assert pager.returncode == 0
    assert [page.split(" (")[0].strip() for page in pages if "ungraded" not in page] == [
        "豫-7 opened: none -> general_a, deaths: 2",
        "豫-7 escalated: general_a -> major, deaths: 10",
        "豫-7 withdrawn: major -> none, deaths: 11",
    ]
    assert any("ungraded (to check: broken_json" in page for page in pages)
