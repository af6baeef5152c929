from contextlib import closing
from itertools import batched, chain
from pathlib import Path
from random import Random

import orjson
import pytest

from streamer.server.routes import incidents
from streamer.state.database import load_counts, open_database
from streamer.state.errors import ApiError
from streamer.state.incidents.history import IncidentState, apply_report
from streamer.state.incidents.regrading import RANKS
from streamer.state.incidents.reports import Report, read_fields
from tests.stored_state import HANDLERS, TRIAL_RUNNER, StoredState, build_incident_record, build_messages

HELD_OUT_REPORTS = Path(__file__).parents[2] / "benchmarks/held_out/incidents.jsonl"
DERAILMENT = {"event": "train_derailment", "train": "passenger", "passenger_derailed": 1, "line": "other"}
DOUBT = {"review": ["maybe_real: x"]}


@pytest.fixture
def state():
    with closing(open_database("sqlite://")) as database:
        yield StoredState(database)


def store_reports(state, *reports):
    """Each report is the arguments of a record, and optionally its `text`."""
    for hour, report in enumerate(map(dict, reports), 1):
        text = report.pop("text", f"report {hour}")
        state.store_record(build_incident_record(hour, **report), text)
    return state.get_incident()


def acknowledge_alert(state, incident):
    body = incidents.Acknowledgement(incident["alert"]["version"])
    return incidents.acknowledge_alert(state.build_call(), incident["id"], body)


def test_totals_replace_additions_add_and_silence_keeps(state):
    incident = store_reports(
        state, DERAILMENT | {"deaths": 2}, {"deaths": "+8"}, {"serious_injuries": 4}, {"deaths": 9}, {}
    )
    assert incident["toll"] == {"passenger_derailed": 1, "deaths": 9, "serious_injuries": 4}
    assert state.list_changes() == [
        ("opened", "general_a"),
        ("escalated", "major"),
        ("fell", "relatively_major"),
    ]


@pytest.mark.parametrize(
    ("reports", "expected_grade"),
    [
        # The follow-up's figure takes the class of the train, and the line, from the first report.
        ([DERAILMENT, {"derailed": 2}], "relatively_major"),
        ([DERAILMENT | {"line": "busy"}, {"interruption_minutes": 400, "line": "other"}], "relatively_major"),
        ([{"event": "stock_failure", "train": "passenger"}, {"delay_minutes": 70}], "general_d"),
        ([{"event": "shunting_derailment", "derailed": 1}, {"serious_injuries": 0}], "general_d"),
        # A full report replaces the event, unless it is in doubt.
        ([{"event": "train_collision"}, {"event": "shunting_derailment"}], "general_d"),
        ([{"event": "train_collision"}, {"event": "shunting_derailment", "review": ["x: y"]}], "general_c"),
        # After a retraction, only a report with a grade opens it again.
        ([{"deaths": 9}, {"retraction": True}, {}], "none"),
        ([{"deaths": 9}, {"retraction": True}, {"deaths": "+1"}], "major"),
        ([{"deaths": 9}, {"retraction": True}, {"event": "shunting_derailment"}], "general_d"),
        ([{"deaths": 3}, {"casualties": 0, "text": "更正：无人员伤亡。"}], "none"),
    ],
)
def test_grade_follows_all_reports(state, reports, expected_grade):
    assert store_reports(state, *reports)["grade"] == expected_grade


def test_denial_of_casualties_that_is_no_correction_keeps_the_toll_and_asks_for_review(state):
    incident = store_reports(state, {"deaths": 3}, {"casualties": 0, "text": "救援中无人员伤亡。"})
    assert (incident["toll"], incident["status"]) == ({"deaths": 3}, "review")


@pytest.mark.parametrize(
    ("report", "expected_change"),
    [
        ({"deaths": 1}, ("fell", "general_b")),
        ({"event": "train_fire", "deaths": 1}, ("fell", "general_b")),
        ({"casualties": 0, "text": "更正：无人员伤亡。"}, ("fell", "none")),
        ({"retraction": True}, ("withdrawn", "none")),
    ],
)
def test_doubtful_report_lowers_nothing_until_it_is_confirmed(state, report, expected_change):
    state.store_record(build_incident_record(1, deaths=12), "first")
    arguments = {name: value for name, value in report.items() if name != "text"}
    record_id = state.store_record(build_incident_record(2, **arguments, **DOUBT), report.get("text", "next"))
    state.store_record(build_incident_record(3), "final")
    incident = state.get_incident()
    assert (incident["state"], incident["toll"], incident["status"]) == ("open", {"deaths": 12}, "review")
    assert DOUBT["review"][0] in incident["review"]
    assert state.list_changes() == [("opened", "major")]

    state.decide(record_id, "confirm")
    assert (state.list_changes()[1:], state.get_incident()["status"]) == ([expected_change], "ok")
    state.decide(record_id, "withdraw")
    assert state.get_incident()["grade"] == "major"


def test_doubtful_report_raises_one_figure_and_keeps_another(state):
    incident = store_reports(
        state, {"deaths": 2, "serious_injuries": 5}, {"deaths": 10, "serious_injuries": 1, **DOUBT}
    )
    assert (incident["grade"], incident["toll"]) == ("major", {"deaths": 10, "serious_injuries": 5})


def test_confirming_a_resend_applies_the_doubtful_report(state):
    state.store_record(build_incident_record(1, deaths=12), "first")
    for hour in (2, 3):
        record = build_incident_record(hour, retraction=True, **DOUBT)
        record_id = state.store_record(record, "retraction", has_issued_at=False)
    state.decide(record_id, "confirm")
    assert state.get_incident()["state"] == "withdrawn"


def test_doubtful_reports_never_lower_the_toll_or_the_grade():
    random, regrader = Random(17), HANDLERS["incidents"].regrader
    events = [None, None, "train_derailment", "shunting_derailment", "train_collision"]
    choices = {
        "deaths": [0, 2, 12, "+1"],
        "casualties": [0],
        "derailed": [1, 3, 20],
        "interruption_minutes": [30, 400],
        "line": ["busy", "other"],
        "train": ["passenger", "freight"],
    }
    for _ in range(300):
        current = confirmed = IncidentState()
        for hour in range(6):
            facts = {name: random.choice(choices[name]) for name in random.sample(list(choices), 3)}
            facts = {"retraction": True} if random.random() < 0.1 else facts
            report = Report(record_id="", sort_key=(hour, 0, 0), digest="", is_correction=hour == 4)
            read_fields(report, build_incident_record(hour, random.choice(events), **facts))
            report.review = random.choice([[], DOUBT["review"]])
            previous, current = current, apply_report(current, report, regrader)
            if not report.review:
                confirmed = apply_report(confirmed, report, regrader)
            for minimum in (confirmed, previous) if report.review else (confirmed,):
                if not minimum.is_withdrawn:
                    assert not current.is_withdrawn
                    assert RANKS[current.grade] >= RANKS[minimum.grade]
                    assert current.toll.get("deaths", 0) >= minimum.toll.get("deaths", 0)


def test_doubt_stays_until_a_report_gives_the_toll(state):
    record = build_incident_record(0, "train_fire", review=["casualties_unknown: x"])
    state.store_record(record | {"max_grade": "especially_major"}, "first")
    assert store_reports(state, {"loss_yuan": 1})["max_grade"] == "especially_major"
    incident = store_reports(state, {}, {"deaths": 1})
    assert (incident["max_grade"], incident["status"]) == (incident["grade"], "ok")


@pytest.mark.parametrize(("has_issued_at", "expected_deaths"), [(False, 3), (True, 4)])
def test_same_addition_counts_again_only_with_another_time_of_issue(state, has_issued_at, expected_deaths):
    for hour, deaths, text in [(1, 2, "first"), (2, "+1", "more"), (3, "+1", "more"), (4, 2, "first")]:
        record = build_incident_record(hour, "train_fire" if text == "first" else None, deaths=deaths)
        state.store_record(record, text, has_issued_at=has_issued_at)
    assert state.get_incident()["toll"] == {"deaths": expected_deaths}


def test_reports_without_a_key_are_joined_only_if_they_are_resends(state):
    for hour, text in [(1, "one"), (2, "one"), (3, "two")]:
        state.store_record(build_incident_record(hour, "train_fire"), text, key=None, has_issued_at=False)
    assert [change for change, _ in state.list_changes()] == ["opened", "opened"]


def test_records_of_release_0_1_are_joined_by_id_and_ordered_by_their_inputs(state):
    def store_old_record(hour, **arguments):
        record = build_incident_record(hour, **arguments)
        input_message = build_messages(record, f"text {hour}", key=None)[0]
        for name in ("reported_at", "max_grade", "follow_up", "retraction"):
            del record[name]
        for fact in record["facts"]:
            del fact["relation"]
        state.store_messages([input_message, *build_messages(record, key=None)])

    store_old_record(2, deaths=12)
    store_old_record(1, event="train_fire", deaths=1)
    store_old_record(3)
    incident = state.get_incident()
    assert (incident["key"], incident["grade"], incident["report_count"]) == ("a", "major", 3)


@pytest.mark.parametrize("seed", range(12))
def test_state_does_not_depend_on_order_batching_or_redelivery(seed):
    random = Random(seed)
    choices = [{"deaths": "+3"}, {"deaths": 2}, {"deaths": 12}, {}, {"retraction": True}, DERAILMENT]
    indexes = [random.randrange(len(choices)) for _ in range(8)]
    deliveries = [
        build_messages(build_incident_record(hour, **choices[index]), str(index), has_issued_at=seed % 2)
        for hour, index in enumerate(indexes)
    ]
    shuffled = random.sample(deliveries * 2, 2 * len(deliveries))
    shuffled_batches = [list(chain(*each)) for each in batched(shuffled, 4, strict=True)]
    results = []
    for batches in (deliveries, shuffled_batches):
        with closing(open_database("sqlite://")) as database:
            state = StoredState(database)
            for batch in batches:
                state.store_messages(batch)
            incident = state.get_incident() | {"alert": None}
            assert [("", "none"), *state.list_changes()][-1][1] == incident["grade"]
            results.append(incident)
    assert results[0] == results[1]


def test_text_that_arrives_after_its_record_is_attached(state):
    input_message, record_message = build_messages(build_incident_record(1, deaths=3), "late")
    state.store_messages([record_message])
    state.store_messages([input_message])
    assert (state.get_incident()["excerpt"], len(state.list_changes())) == ("late", 1)


def test_alert_stays_ahead_of_minor_ones_until_acknowledged_and_returns_on_escalation(database):
    state = StoredState(database)
    state.store_record(build_incident_record(1, deaths=12))
    minor_records = [build_incident_record(2, "shunting_derailment") for _ in range(60)]
    state.store_messages([build_messages(record, key=None)[0] for record in minor_records])

    def get_first_alert():
        return incidents.list_alerts(state.build_call(), incidents.AlertQuery(limit=1))["items"][0]

    stale_view = get_first_alert()
    assert stale_view["grade"] == "major"
    assert acknowledge_alert(state, stale_view)["alert"]["acknowledged"]["by"] == "张三"
    state.store_record(build_incident_record(3, deaths="+1"))
    assert get_first_alert()["grade"] == "general_d"

    state.store_record(build_incident_record(4, deaths=35))
    state.store_record(build_incident_record(5, retraction=True))
    assert (get_first_alert()["state"], get_first_alert()["alert"]["level"]) == (
        "withdrawn",
        "especially_major",
    )
    with pytest.raises(ApiError, match="version_conflict"):
        acknowledge_alert(state, stale_view)
    with database.read() as connection:
        counts = {
            name: value for name, value in load_counts(connection).items() if "alerts" in name and value
        }
    assert counts == {"alerts.general_d": 60, "alerts.especially_major": 1}


def test_regrading_one_report_agrees_with_the_worker():
    """Otherwise the server's facts and the worker's have diverged, and a running toll would be misgraded."""
    regrader, grades = HANDLERS["incidents"].regrader, set()
    for row in map(orjson.loads, HELD_OUT_REPORTS.read_bytes().splitlines()):
        record = orjson.loads(TRIAL_RUNNER.process_text("incidents", row["text"], None))
        report = Report(record_id="", sort_key=(0, 0, 0), digest="")
        read_fields(report, record)
        assert regrader.grade_report(report) == report.grading, row["text"]
        grades.add(record["grade"])
    assert len(grades) >= 6
