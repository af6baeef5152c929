"""The page of `railstream server` in Chromium. Its records come from a real worker, through Kafka."""

import json
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from streamer.server.service import run_server
from streamer.state.reviewers import add_reviewer
from streamer.state.settings import ServerSettings
from tests.console.page_actions import (
    PHONE,
    check_layout,
    click_button,
    download_training_rows,
    get_field_message,
    sign_in,
    submit_text,
)
from tests.polling import wait_for_condition

NETWORK = """line,station,km,tracks,speed
京广线,新郑,K720+000,2,160
京广线,长葛,K740+000,2,160
京广线,许昌,K760+000,2,160
京广线,临颍,K790+000,2,160
京广线,漯河,K820+000,2,160
"""


@pytest.fixture(scope="module")
def server(shared_kafka, worker_url, tmp_path_factory):
    directory = tmp_path_factory.mktemp("server")
    (directory / "network.csv").write_text(NETWORK, encoding="utf-8")
    settings = ServerSettings(
        brokers=shared_kafka.address,
        topic_prefix=shared_kafka.prefix,
        group=shared_kafka.prefix,
        topic_partitions=1,
        tasks="commands,incidents,hazards",
        database_url=f"sqlite:///{directory}/state.db",
        network=directory / "network.csv",
        server_port=0,
    )
    with run_server(settings) as running:
        roles = {"李敏": "review", "王强": "review", "visitor": "read"}
        tokens = {name: add_reviewer(running.database, name, role) for name, role in roles.items()}
        yield SimpleNamespace(url=running.url, tokens=tokens)


@pytest.fixture
def open_as(open_page, server):
    def open_view(name, view, **options):
        page = open_page(f"{server.url.rstrip('/')}/#/{view}", **options)
        sign_in(page, server.tokens[name])
        expect(page.locator("nav a")).to_have_count(5)
        return page

    return open_view


def send_report(kafka, key, time, text):
    kafka.send_messages("incidents.raw", {"text": text, "issued_at": f"2026-03-05T{time}"}, key=key)


def test_alerts_are_ordered_by_grade_and_stay_until_acknowledged(open_as, shared_kafka):
    send_report(shared_kafka, "a", "08:10", "K512次旅客列车在许昌至临颍间脱轨3辆，造成4人死亡、6人重伤。")
    shared_kafka.send_messages(
        "incidents.raw", *({"id": index, "text": "调车作业时挤坏道岔，无人员伤亡。"} for index in range(55))
    )
    page, reader_page = (
        open_as("李敏", "alerts"),
        open_as("visitor", "alerts", viewport=PHONE, locale="zh-CN"),
    )
    expect(page.locator('.tile[data-grade="general_d"] strong')).to_have_text("55")
    expect(page).to_have_title("(56) Relatively major · railstream")
    entries = page.locator(".entry")
    expect(entries.first).to_contain_text("Relatively major")
    colors = entries.evaluate_all("nodes => nodes.map((node) => getComputedStyle(node).borderLeftColor)")
    assert (len(colors), len(set(colors))) == (50, 2)
    click_button(page, "Load more")
    expect(entries).to_have_count(56)
    expect(reader_page.locator(".entry").first).to_contain_text("较大事故")
    expect(reader_page.locator(".entry button")).to_have_count(0)

    entries.first.click()
    click_button(page.locator(".detail-pane"), "Acknowledge")
    expect(page.locator(".detail-pane")).to_contain_text("Acknowledged by 李敏")
    expect(reader_page.locator("nav .count").first).to_have_text("55")

    send_report(shared_kafka, "a", "09:40", "续报：又有8人经抢救无效死亡。")
    expect(reader_page.locator(".entry").first).to_contain_text("重大事故")
    expect(page.locator('.toll [data-name="deaths"] dd')).to_have_text("12")
    expect(page.locator(".timeline time")).to_have_text(["2026-03-05 08:10", "2026-03-05 09:40"])
    expect(page.locator(".timeline > li").last).to_contain_text("EscalatedMajor")
    expect(page.locator('.timeline [data-field="deaths"]').last).to_contain_text("8")
    check_layout(page, "incident")
    check_layout(reader_page, "alerts")


def test_reviewers_share_the_queue_and_cannot_overwrite_each_other(open_as, shared_kafka):
    text = "2026年2月30日<b>G3190/87次停运。"
    shared_kafka.send_messages("commands.raw", {"id": "slip", "text": text, "issued_at": "2026-02-25"})
    page, other_page = open_as("李敏", "review"), open_as("王强", "review", viewport=PHONE)
    for each in (page, other_page):
        each.locator(".entry", has_text="<b>G3190").click()
        expect(each.locator(".problems")).to_contain_text("Ask the issuer for the right value.")
    check_layout(page, "review")
    click_button(other_page, "Correct")
    other_page.fill('[name="actions.0.dates"]', "3月1日")
    click_button(page, "Correct")
    page.fill('[name="actions.0.dates"]', "2026年2月28日")
    page.fill("[name=comment]", "已电话核实")
    click_button(page, "Save correction")
    expect(page.locator(".history li")).to_contain_text(["Corrected · 李敏"])

    click_button(other_page, "Save correction")
    expect(other_page.locator(".record-footer")).to_contain_text("Nothing was saved.")
    expect(other_page.locator(".history")).to_contain_text("已电话核实")
    expect(other_page.locator('.fields [data-name="dates"]')).to_contain_text("2026-02-28")
    expect(get_field_message(other_page, "actions.0.dates")).to_have_text("→ 2026-03-01")
    check_layout(other_page, "conflict")
    click_button(other_page, "Continue with my edits")
    click_button(other_page, "Save correction")
    expect(page.locator('.fields [data-name="dates"]')).to_contain_text("2026-03-01")

    click_button(page, "Reopen")
    expect(page.locator(".entry", has_text="<b>G3190")).to_contain_text("Reopened · 李敏")
    click_button(page, "Withdraw the decision")
    expect(page.locator(".history li")).to_have_count(4)

    def list_revisions():
        records = [each for each in shared_kafka.read_records("commands.parsed") if each["id"] == "slip"]
        return [(each["status"], each["actions"][0].get("dates")) for each in records]

    expected = [("review", None), ("ok", ["2026-02-28"]), ("ok", ["2026-03-01"]), ("review", None)]
    wait_for_condition(lambda: list_revisions() == expected)


def test_a_correction_from_a_workers_console_is_imported_and_exported(
    open_page, open_as, worker_url, shared_kafka, tmp_path
):
    text = "The canteen's gas alarm has no power."
    shared_kafka.send_messages("hazards.raw", {"id": "canteen", "text": text})
    worker_page = open_page(f"{worker_url}#/review")
    worker_page.click(".entry >> text=canteen")
    click_button(worker_page, "Correct")
    worker_page.fill("[name=label]", "后勤")
    click_button(worker_page, "Save correction")
    with worker_page.expect_download() as download:
        click_button(worker_page, "Download for the server")
    path = tmp_path / "corrections.jsonl"
    invalid_entry = {"task": "incidents", "source": None, "row": {"text": "挤岔", "grade": "huge"}}
    path.write_bytes(download.value.path().read_bytes() + json.dumps(invalid_entry).encode())
    worker_page.close()

    page = open_as("李敏", "review")
    expect(page.locator(".entry", has_text=text)).to_be_visible()
    click_button(page, "Export and import")
    page.set_input_files("[type=file]", path)
    expect(page.locator("dialog")).to_contain_text("Imported: 1. Unchanged: 0. Rejected: 1.")
    expect(page.locator("dialog .problems")).to_contain_text("挤岔")
    check_layout(page, "import")
    page.select_option("dialog [name=task]", "hazards")
    rows = download_training_rows(page, page.get_by_text("Export training rows"), "hazards")
    assert [(row["text"], row["label"]) for row in rows] == [(text, "后勤")]
    click_button(page, "Close")
    page.get_by_role("button", name="Done").click()
    expect(page.locator(".entry", has_text=text)).to_contain_text("Corrected · 李敏")


def get_drawn_range(page, style):
    """The restriction's ends as fractional station indices, and its side of the line."""
    stations = page.locator("figure .station-name").evaluate_all(
        "nodes => nodes.map((node) => +node.getAttribute('x'))"
    )
    line = page.locator(f'.restriction[data-style="{style}"]')
    x1, x2, y = (float(line.get_attribute(name)) for name in ("x1", "x2", "y1"))
    return *(
        round((x - stations[0]) / (stations[1] - stations[0]), 2) for x in (x1, x2)
    ), "down" if y < 0 else "up"


def test_the_register_draws_the_orders_of_a_moment_and_a_draft_is_checked_against_them(open_as, shared_kafka):
    for time, text in [
        ("08:00", "自接令时起至另有命令时止，京广线许昌站至临颍站间下行线封锁。"),
        ("08:05", "自接令时起至另有命令时止，京广线新郑站至长葛站间上行线K725+000至K735+000处限速60km/h。"),
        ("10:00", "自接令时起，京广线许昌站至临颍站间下行线开通。"),
    ]:
        shared_kafka.send_messages("commands.raw", {"text": text, "issued_at": f"2026-04-02T{time}"})
    page = open_as("visitor", "register")
    page.fill("[name=at]", "2026-04-02T09:30")
    expect(page.locator(".notice")).to_have_text("This is the register at 2026-04-02 09:30, not now.")
    expect(page.locator("svg .label text")).to_have_text(["60 km/h", "Block"])
    assert [get_drawn_range(page, style) for style in ("limit", "block")] == [
        (0.25, 0.75, "up"),
        (2, 3, "down"),
    ]
    page.locator("svg .label").first.click()
    expect(page.locator("tr.selected")).to_contain_text("京广线 新郑–长葛 up K725+000–K735+000")
    check_layout(page, "register")
    click_button(page, "+1 h")
    expect(page.locator("svg .label text")).to_have_text(["60 km/h"])
    page.fill("[name=station]", "漯河")
    expect(page.locator("tbody tr")).to_have_count(0)

    page.click("nav >> text=Check")
    page.fill("[name=issued_at]", "2026-04-02T09:00")
    submit_text(page, "自接令时起，京广线新郑站至长葛站间上行线K730+000至K745+000处限速80km/h。")
    finding = page.locator('[data-code="conflicting_speeds"]')
    expect(finding).to_contain_text("80km/h")
    expect(finding.locator(".order")).to_contain_text("60 km/h")
    expect(page.locator('[data-code="post_outside_section"]')).to_contain_text("K740+000")
    check_layout(page, "check")
    page.fill("[name=text]", "自接令时起，京广线临颍站至漯河站间上行线限速80km/h。")
    expect(page.locator(".verdict")).to_have_count(0)
    click_button(page, "Check the draft")
    expect(page.locator(".verdict")).to_have_text("No contradiction was found.")


def test_orders_outside_the_network_form_rows_of_the_stations_that_they_name(open_page, server):
    orders = [
        {"kind": "block", "from": "乙", "to": "丙"},
        {"kind": "speed_limit", "from": "乙", "to": "甲", "line": "甲丙线"},
        {"kind": "works", "from": "丙"},
        {"kind": "block", "from": "乙", "to": "丁"},
        {"kind": "speed_limit", "km_from_m": 5200, "km_to_m": 6000},
        {"kind": "prohibit", "of": "block", "from": "戊", "to": "己"},
    ]
    build_rows = """async (orders) => (await import("./diagram-layout.js")).buildRows([], orders)
        .map((row) => [row.stations.map(({ name }) => name).join(" "), row.bars.map(({ range }) => range)])"""
    assert open_page(server.url).evaluate(build_rows, orders) == [
        ["甲 乙 丙", [[1, 2], [0, 1], [2, 2]]],
        ["乙 丁", [[0, 1]]],
        ["K5+200 K6+000", [[0, 1]]],
    ]


def test_a_hung_server_a_stale_feed_and_a_rejected_token_are_shown(open_page, server):
    page = open_page("about:blank")
    page.clock.install()
    page.goto(server.url)
    sign_in(page, "wrong")
    expect(page.locator("#sign-in")).to_contain_text("ask the administrator for a new one")
    sign_in(page, server.tokens["visitor"])
    expect(page.locator("#connection")).to_contain_text("Live")

    # The page's clock is simulated, so the 10 s do not depend on this machine's speed.
    held_routes = []
    page.route("**/api/status", lambda route: held_routes.append(route))
    wait_for_condition(lambda: page.title() and held_routes)
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 7)
    assert "The server is not responding" in page.locator("#outage").text_content()
    check_layout(page, "outage")

    status = held_routes[0].fetch().json()
    page.clock.resume()
    page.route("**/api/status", lambda route: route.fulfill(json=status))
    held_routes[0].fulfill(json=status)
    expect(page.locator("#outage")).to_be_empty()
    status["feed"]["is_stale"] = True
    expect(page.locator("#outage")).to_contain_text("not receiving from Kafka")
    page.route("**/api/status", lambda route: route.fulfill(status=401, json={"code": "unauthorized"}))
    expect(page.locator("#token")).to_be_visible()
