"""The page of a real worker, in Chromium."""

import pytest
from playwright.sync_api import expect

from streamer.console.server import serve_console
from streamer.pipeline.settings import Settings
from tests.console.page_actions import (
    check_layout,
    click_button,
    download_training_rows,
    get_field_message,
    sign_in,
    submit_text,
)

DERAILMENT = "一列货物列车在区间运行时脱轨8辆，造成3人死亡、2人重伤，直接经济损失约620万元。"


@pytest.fixture
def worker_page(open_page, worker_url):
    return open_page(worker_url)


def save_in_browser(page):
    click_button(page, "Save correction")
    expect(page.locator(".editor")).to_have_count(0)
    expect(page.locator(".record .badge.ok").last).to_have_text("Saved in this browser")


def download_from_browser(page, task):
    return download_training_rows(page, page.locator(f"#corrections-{task}").get_by_text("Download"), task)


def test_spans_are_marked_markup_is_escaped_and_the_language_switches(worker_page):
    page = worker_page
    submit_text(
        page, "因𠮷祥站施工，2026年3月5日洛阳龙门开G3190/87次停运。请各站做好退票<img src=x>。", "commands"
    )
    expect(page.locator('.marked [data-field="dates"]')).to_have_text("2026年3月5日")
    expect(page.locator('.marked [data-field="trains"]')).to_contain_text("G3190/87")
    expect(page.locator(".fields", has_text="G3187")).to_contain_text("TrainsG3190, G3187")
    expect(page.locator(".fields").last).to_contain_text("Remarks请各站做好退票<img src=x>")
    expect(page.locator("img")).to_have_count(0)
    page.click("#language")
    click_button(page, "解析")
    expect(page.locator(".fields", has_text="G3187")).to_contain_text("车次G3190")
    page.reload()
    submit_text(page, "2026年2月30日G1次停运。")
    reason = page.locator('.problems [data-code="impossible_date"]')
    expect(reason).to_contain_text("日期不合理2026年2月30日")
    expect(reason).to_contain_text("请向发令人核实")
    expect(page.locator(".marked .flagged").first).to_have_text("2026年2月30日")
    check_layout(page, "try")


def test_a_worker_lists_alerts_by_grade_and_keeps_a_correction_of_their_facts(worker_page, shared_kafka):
    page = worker_page
    shared_kafka.send_messages("incidents.raw", {"id": "derailment", "text": DERAILMENT}, b'{"text": ')
    page.click("nav >> text=Alerts")
    expect(page.locator(".entry .grade")).to_have_text(["Relatively major", "Ungraded"])
    page.click(".entry >> text=derailment")
    expect(page.locator('.marked [data-field="deaths"]')).to_contain_text("3")
    click_button(page, "Correct")
    page.select_option("[name=grade]", "general_b")
    page.select_option("[name=item]", "B1")
    page.locator("fieldset", has=page.locator('option:checked[value="loss_yuan"]')).get_by_text(
        "Remove"
    ).click()
    click_button(page, "+ Add a fact")
    fact = page.locator("fieldset[name=facts]").last
    fact.get_by_label("Fact").select_option("loss_yuan")
    fact.get_by_label("Value").fill("620万元")
    click_button(fact, "Use selection")
    expect(fact).to_contain_text("No words are selected")
    page.locator('.marked [data-field="loss_yuan"]').select_text()
    click_button(fact, "Use selection")
    expect(fact).to_contain_text("→ 6200000")
    check_layout(page, "incident-editor")
    save_in_browser(page)
    expect(page.locator(".entry", has_text="derailment")).to_contain_text("Corrected")

    page.reload()  # saving again must not restore the model's values
    click_button(page, "Correct")
    save_in_browser(page)
    (row,) = download_from_browser(page, "incidents")
    assert (row["grade"], row["item"], row["text"]) == ("general_b", "B1", DERAILMENT)
    loss = row["facts"][-1]
    assert (loss["value"], DERAILMENT[slice(*loss["span"])]) == (6_200_000, loss["text"])
    assert "620万" in loss["text"]


def test_an_editor_shows_errors_beside_fields_and_keeps_unsaved_edits(worker_page):
    page, text = worker_page, "2026年3月5日8:30起G3190/87次在K248+300处限速45km/h。"
    submit_text(page, text, "commands")
    click_button(page, "Correct")
    page.fill('[name="actions.0.trains"]', "G3190/87")
    page.fill('[name="actions.0.dates"]', "2026年2月30日")
    page.fill('[name="actions.0.km_from_m"]', "248公里半")
    click_button(page, "Save correction")
    expect(page.locator('[name="actions.0.dates"]')).to_be_focused()
    expect(get_field_message(page, "actions.0.dates")).to_contain_text("does not exist")
    expect(get_field_message(page, "actions.0.km_from_m")).to_have_text("Not understood — e.g. K248+300")
    expect(get_field_message(page, "actions.0.trains")).to_have_text("→ G3190, G3187")
    check_layout(page, "command-editor")

    page.reload()
    page.click("form .primary")
    expect(page.locator('[name="actions.0.km_from_m"]')).to_have_value("248公里半")
    page.fill('[name="actions.0.dates"]', "2026年3月5日")
    page.fill('[name="actions.0.km_from_m"]', "K248+301")
    click_button(page, "Save correction")
    expect(page.locator(".record-footer")).to_contain_text("the text does not give the labelled `km_from_m`")
    page.fill('[name="actions.0.km_from_m"]', "k248+300")
    page.fill('[name="actions.0.start_time"]', "8:30")
    save_in_browser(page)
    (action,) = download_from_browser(page, "commands")[0]["actions"]
    expected = {"trains": ["G3190", "G3187"], "dates": ["2026-03-05"], "km_from_m": 248_300}
    assert action == {"kind": "speed_limit", **expected, "speed_kmh": 45, "start_time": "08:30"}


def test_each_displayed_value_parses_back_to_itself(worker_page):
    stops = [
        {"place": "北京南", "depart": "08:00"},
        {"place": "德州东", "pass": "09:00"},
        {"place": "济南西", "arrive": "09:30", "depart": "09:32", "track": "3"},
        {"place": "南京南", "arrive": "11:20"},
    ]
    action = {
        **{"trains": ["0G288", "1551"], "dates": ["2026-02-28", "2026-03-01", "2026-03-05"]},
        **{
            "km_from_m": 30,
            "km_to_m": 248_300,
            "speed_kmh": 45,
            "tracks": ["3", "Ⅱ"],
            "switches": ["5", "7"],
        },
        **{"stock": "CR400BF-A", "units": ["5757", "5864"], "route": ["京沪线", "徐州"], "capacity": 556},
        **{"nth_train": 2, "revokes": "0024", "revokes_date": "2026-03-01", "end_time": "24:00", "item": 12},
        "consist": [{"type": "ZY", "count": 1, "seats": 28}, {"type": "ZE", "count": 6}],
        "timetable": [{"trains": ["G1", "G2"], "stops": stops}, {"trains": [], "stops": stops[:1]}],
    }
    parse_displayed = """async (action) => {
        const { formatField } = await import("./formats.js");
        const { requestApi } = await import("./api.js");
        const written = {};
        for (const [name, value] of Object.entries(action)) written[name] = formatField(name, value);
        const draft = { children: { actions: [{ base: { kind: "add" }, written }] } };
        return requestApi("parse/commands", { body: { text: "", draft } });
    }"""
    result = worker_page.evaluate(parse_displayed, action)
    assert result["errors"] == {}
    assert {name: result["fields"]["actions"][0][name] for name in action} == action


def test_a_finding_can_be_given_a_new_label(worker_page):
    submit_text(worker_page, "食堂的燃气报警器没有通电。", "hazards")
    click_button(worker_page, "Correct")
    worker_page.fill("[name=label]", "后勤")
    save_in_browser(worker_page)
    assert [row["label"] for row in download_from_browser(worker_page, "hazards")] == ["后勤"]


def test_a_worker_asks_for_its_token_and_edits_a_summary_without_brokers(
    open_page, summarisers, find_free_ports
):
    brokers = f"127.0.0.1:{find_free_ports(1)[0]}"
    settings = Settings(models=summarisers, console_port=0, console_token="x" * 16, brokers=brokers)
    with serve_console(settings) as url:
        page = open_page(url)
        sign_in(page, "y" * 16)
        expect(page.locator("#sign-in")).to_contain_text("The token is missing or wrong")
        sign_in(page, "x" * 16)
        submit_text(page, "照片见附件。调查认为事故源于轴承过热。", "reports")
        expect(page.locator('.marked mark[data-field="part"]')).to_have_text("轴承")
        click_button(page, "Correct")
        expect(page.locator("[name=summary]")).to_have_value("调查认为事故源于轴承过热。")
        page.fill("[name=summary]", "轴承过热。")
        save_in_browser(page)
        assert [row["summary"] for row in download_from_browser(page, "reports")] == ["轴承过热。"]
        expect(page.locator("#outage")).to_contain_text("may be out of date")
        page.goto("about:blank")


def test_a_task_without_an_editor_or_a_translation_is_displayed(worker_page, worker_url):
    page = worker_page
    choices = page.request.get(f"{worker_url}api/choices").json()
    choices["tasks"].append("tally")
    task_info = {"columns": ["facts", "actions"], "example": "甲乙", "accepts_corrections": True}
    choices["task_info"]["tally"] = task_info
    # Its field names are those of other schemas, with other types.
    record = {"schema": "tally.v1", "status": "ok", "review": [], "facts": 2, "actions": ["甲", "乙"]}
    page.route("**/api/choices", lambda route: route.fulfill(json=choices))
    page.route("**/api/try/tally", lambda route: route.fulfill(json=record))
    page.reload()
    page.select_option("[name=task]", label="tally")
    click_button(page, "Example")
    expect(page.locator(".marked")).to_have_text("甲乙")
    expect(page.locator(".fields")).to_have_text("facts2actions甲, 乙")
    expect(page.get_by_role("button", name="Correct")).to_have_count(0)
