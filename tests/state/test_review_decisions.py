from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import msgspec
import pytest

from streamer.server.routes import correction_import, reviews, training_export
from streamer.state.database import load_counts, open_database
from streamer.state.errors import ApiError
from streamer.state.paging import PageQuery
from streamer.state.records import format_position
from tests.message_schemas import validate_message
from tests.stored_state import StoredState, build_incident_record

COMMAND = "2月30日郑州东开G1901次停运。"
SUSPENSION = {"kind": "suspend", "trains": ["G1901"], "from": "郑州东"}
REPORT = "货物列车脱轨，造成3人死亡。"


@pytest.fixture
def state():
    with closing(open_database("sqlite://")) as database:
        yield StoredState(database)


def list_queue(state, review_state):
    page = reviews.list_reviews(state.build_call(), reviews.ReviewQuery(state=review_state))
    return [entry["id"] for entry in page["items"]]


def export_rows(state, task):
    return training_export.list_training_rows(state.build_call(), task, PageQuery())


def import_entries(state, *entries, reviewer="张三"):
    body = msgspec.convert({"entries": entries}, correction_import.ImportRequest)
    results = correction_import.import_corrections(state.build_call(reviewer), body)["results"]
    return [result.get("code", result["outcome"]) for result in results]


def test_correction_is_published_reopened_edited_exported_and_withdrawn(database):
    state = StoredState(database)
    record_id = state.store_text("commands", COMMAND)
    original = state.get_record(record_id)["original"]
    assert (list_queue(state, "open"), original["status"]) == ([record_id], "review")

    state.decide(record_id, "correct", actions=[SUSPENSION | {"trains": ["G1902"]}])
    assert (list_queue(state, "open"), list_queue(state, "done")) == ([], [record_id])
    reopened = state.decide(record_id, "reopen", reviewer="李四")
    assert (reopened["state"], reopened["record"]["actions"][0]["trains"]) == ("open", ["G1902"])
    state.decide(record_id, "correct", reviewer="李四", actions=[SUSPENSION])
    (row,) = export_rows(state, "commands")["items"]
    assert (row["text"], row["actions"][0]["trains"]) == (COMMAND, ["G1901"])

    withdrawn = state.decide(record_id, "withdraw")
    assert (withdrawn["record"], withdrawn["state"], export_rows(state, "commands")["items"]) == (
        original,
        "open",
        [],
    )
    published = state.list_outputs("commands.parsed")
    assert [(each["revision"], each["status"], each["reviewed"]["by"], each["id"]) for each in published] == [
        (2, "ok", "张三", original["id"]),
        (4, "ok", "李四", original["id"]),
        (5, "review", "张三", original["id"]),
    ]
    decisions = state.list_outputs("review.decisions")
    assert [each["decision"] for each in decisions] == ["correct", "reopen", "correct", "withdraw"]
    for message in published + decisions:
        validate_message(message["schema"], message)
    with database.read() as connection:
        counts = load_counts(connection)
    assert (counts["reviews.commands.open"], counts["reviews.commands.done"]) == (1, 0)


def test_only_one_of_several_simultaneous_decisions_is_accepted(database):
    state = StoredState(database)
    record_id = state.store_record(build_incident_record(1, deaths=3, review=["x: y"]), "text\0")

    def try_decision(reviewer):
        try:
            return state.decide(record_id, "confirm", 1, reviewer)["last_decision"]["decision"]
        except ApiError as error:
            return error.code.code

    with ThreadPoolExecutor(4) as executor:
        assert sorted(executor.map(try_decision, "abcd")) == ["confirm", *["version_conflict"] * 3]
    assert len(state.list_outputs("alerts.relatively-major")) == 1


def test_redelivery_or_another_model_does_not_undo_a_decision(state):
    record = build_incident_record(1, deaths=3, review=["x: y"])
    record_id = state.store_record(record, "text")
    state.store_record(record | {"status": "ok", "review": [], "model": "new"})
    assert (list_queue(state, "open"), state.get_record(record_id)["text"]) == ([], "text")
    state.decide(record_id, "correct", grade="major")
    for redelivered in (record, *state.list_outputs("incidents.graded")):
        state.store_record(redelivered)
    assert (state.get_incident()["grade"], state.get_record(record_id)["version"]) == ("major", 2)


def test_decisions_on_a_report_regrade_its_incident(state):
    record_id = state.store_text("incidents", REPORT, key=b"k")
    record = state.decide(record_id, "correct", facts=[{"name": "deaths", "value": 30}])["record"]
    assert (record["grade"], record["max_grade"]) == ("especially_major", "especially_major")
    assert "30" in record["basis"]["rule"]
    assert len(export_rows(state, "incidents")["skipped"]) == 1  # the text has no 30

    state.decide(record_id, "correct", item="D2")
    state.store_record(build_incident_record(20), "closing report", key=b"k")
    assert (state.get_incident()["grade"], state.get_incident()["toll"]) == ("general_d", {})
    state.decide(record_id, "withdraw")
    state.decide(record_id, "dismiss")
    assert [grade for _, grade in state.list_changes()] == [
        *("relatively_major", "especially_major", "general_d", "relatively_major", "none")
    ]


def test_grade_that_a_reviewer_raised_survives_a_follow_up(state):
    state.decide(
        state.store_record(build_incident_record(1, "train_fire"), "first"), "correct", grade="major"
    )
    state.store_record(build_incident_record(2, deaths="+1"), "second")
    assert state.get_incident()["grade"] == "major"


def test_confirming_or_correcting_both_copies_of_a_resend_counts_it_once(state):
    record_ids = [state.store_record(build_incident_record(1, deaths="+8"), "more") for _ in range(2)]
    for record_id in record_ids:
        state.decide(record_id, "confirm")
    assert state.get_incident()["toll"] == {"deaths": 8}
    for record_id in reversed(record_ids):
        state.decide(record_id, "correct", facts=[{"name": "deaths", "value": 6, "relation": "addition"}])
        assert state.get_incident()["toll"] == {"deaths": 6}


def test_dead_lettered_report_can_be_graded_but_not_confirmed(state):
    record = build_incident_record(1, review=["too_deep: x"])
    notice = {
        name: record[name] for name in ("id", "status", "review", "confidence", "reported_at", "source")
    }
    record_id = state.store_record(notice | {"schema": "ungraded.v1", "cause": "too_deep", "model": None})
    assert (state.get_incident()["alert"]["level"], list_queue(state, "open")) == ("ungraded", [record_id])
    with pytest.raises(ApiError, match="invalid_transition"):
        state.decide(record_id, "confirm")
    state.decide(record_id, "correct", grade="major")
    validate_message("incident.v1", *state.list_outputs("alerts.major"))
    assert state.list_changes() == [("opened", "major")]


def test_corrected_hazard_takes_the_department_of_its_label(state):
    fastener, catenary = (
        state.store_text("hazards", text) for text in ("轨枕扣件松动。", "接触网吊弦折断。")
    )
    expected = state.get_record(catenary)["record"]
    assert state.get_record(fastener)["record"]["department"] != expected["department"]
    assert (
        state.decide(fastener, "correct", label=expected["label"])["record"]["department"]
        == expected["department"]
    )
    assert export_rows(state, "hazards")["items"][0]["label"] == expected["label"]


def test_invalid_correction_names_its_field_and_changes_nothing(state):
    command, report = state.store_text("commands", COMMAND), state.store_text("incidents", REPORT)
    for record_id, fields, expected_field in [
        (command, {"actions": [SUSPENSION | {"trains": "G1"}]}, "actions.0.trains"),
        (command, {"actions": [SUSPENSION, {"kind": "fly"}]}, "actions.1.kind"),
        (command, {"actions": [{"trains": ["G1"]}]}, "actions.0.kind"),
        (command, {"actions": [SUSPENSION | {"dates": ["2026-02-30"]}]}, "actions.0.dates.0"),
        (command, {"actions": [SUSPENSION | {"train": "G1"}]}, "actions.0.train"),
        (command, {"actions": [{"kind": "block", "start_time": "25:70"}]}, "actions.0.start_time"),
        (command, {"actions": [{"kind": "block", "km_from_m": 2**63}]}, "actions.0.km_from_m"),
        (command, {"issued_at": "yesterday"}, "issued_at"),
        (command, {"status": "ok"}, "status"),
        (report, {"grade": "huge"}, "grade"),
        (report, {"grade": "major", "item": "D2"}, "item"),
        (report, {"item": "Z9"}, "item"),
        (report, {"facts": [{"name": "deaths", "value": "many"}]}, "facts.0.value"),
        (report, {"facts": [{"name": "dead", "value": 1}]}, "facts.0.name"),
    ]:
        with pytest.raises(ApiError, match="invalid_record") as error:
            state.decide(record_id, "correct", **fields)
        assert error.value.field == expected_field
    for decision in ("reopen", "withdraw"):
        with pytest.raises(ApiError, match="invalid_transition"):
            state.decide(report, decision)
    assert state.list_outputs("review.decisions") == []


def test_browser_corrections_are_imported_once_and_never_overwrite_a_decision(state):
    def build_entry(record_id, **row):
        source = record_id and format_position(state.get_record(record_id)["original"])
        return {
            "task": "incidents",
            "source": source,
            "row": {"schema": "correction.v1", "text": REPORT, **row},
        }

    undecided, decided = (state.store_text("incidents", REPORT, key) for key in (b"1", b"2"))
    state.decide(decided, "confirm", reviewer="李四")
    entries = [
        build_entry(undecided, grade="major", item=None),
        build_entry(decided, grade="major", item=None),
        build_entry(None, grade="general_d", item="D2"),
        build_entry(None, grade="huge"),
    ]
    assert import_entries(state, *entries) == ["imported", "version_conflict", "imported", "not_trainable"]
    assert import_entries(state, *entries) == ["unchanged", "version_conflict", "unchanged", "not_trainable"]
    grades = sorted(row["grade"] for row in export_rows(state, "incidents")["items"])
    assert grades == ["general_d", "major", "relatively_major"]
    assert len(state.list_incidents()) == 2  # the row without a source is no incident


def test_imported_item_replaces_only_that_item_of_a_command(state):
    items = ["3月5日郑州东开G1901次停运。", "3月6日洛阳龙门开G3190次停运。"]
    text = f"调度命令\n2026年3月1日 第501号\n1、{items[0]}\n2、{items[1]}"
    record_id = state.store_text("commands", text)
    original = state.get_record(record_id)["original"]
    actions = [original["actions"][0] | {"kind": "resume"}, original["actions"][1]]
    correction = {"text": text, "issued_at": "2026-03-01", "actions": actions, "changed": [1]}
    (row,) = state.build_call().trial_runner.convert_correction("commands", correction)
    entry = {"task": "commands", "source": format_position(original), "row": row}
    assert import_entries(state, entry, entry) == ["imported", "unchanged"]
    assert [each["kind"] for each in state.get_record(record_id)["record"]["actions"]] == [
        "resume",
        "suspend",
    ]
    assert len(export_rows(state, "commands")["items"]) == 2


def test_reviewed_record_keeps_its_meta_exactly(state):
    meta = {"ticket": 10**25 + 1, "desk": ["甲"]}
    state.decide(state.store_record(build_incident_record(1, deaths=3) | {"meta": meta}), "confirm")
    assert state.list_outputs("incidents.graded")[0]["meta"] == meta


def test_confirming_a_repeated_first_report_does_not_undo_later_ones(state):
    state.store_record(build_incident_record(1, "train_fire", deaths=2), "first")
    state.store_record(build_incident_record(2, deaths="+8"), "more")
    state.decide(state.store_record(build_incident_record(3, "train_fire", deaths=2), "first"), "confirm")
    assert state.get_incident()["toll"] == {"deaths": 10}
