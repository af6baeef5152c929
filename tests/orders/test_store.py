"""The register in SQLite and PostgreSQL: it equals that of a file, whatever the order of arrival."""

from contextlib import closing
from random import Random

import orjson
import pytest
from sqlalchemy import select

from streamer.state.database import open_database
from streamer.state.orders.conflicts import MAX_COMPARED_ORDERS, find_conflicts
from streamer.state.orders.handler import OrderHandler
from streamer.state.orders.index import Lookup, MemoryIndex
from streamer.state.orders.record_file import build_index
from streamer.state.orders.records import build_orders
from streamer.state.orders.register import Update, compute_update
from streamer.state.orders.store import DatabaseIndex
from streamer.state.tables import outbox
from tests.orders.builders import (
    NETWORK,
    NO_NETWORK,
    SECTIONS,
    build_action,
    build_record,
    list_actions,
    store_records,
    summarize_actions,
)

BLOCK = build_record(101, "05 08:00", build_action("block"))
EXTRA_TRAIN = build_record(103, "05 11:00", build_action("add", trains=["57001"]))
REOPENING = build_record(102, "05 10:00", build_action("reopen"))
TRACK_KINDS = [
    "block",
    "reopen",
    "speed_limit",
] * 2 + "lift_speed_limit works extend_works power_on add".split()


def generate_action(random):
    def choose_fields(**choices):
        return {key: random.choice(values) for key, values in choices.items() if random.random() < 0.3}

    dates = [
        [f"2026-03-{day:02}" for day in range(first, first + count)] for first in (5, 6) for count in (1, 3)
    ]
    trains = [["G1"], ["G1", "G2"], ["G2"]]
    if (choice := random.random()) < 0.2:
        fields = choose_fields(
            revokes_date=["2026-03-05", "2026-03-06"], revokes_item=["1", "2"], trains=trains
        )
        return {"kind": random.choice(["revoke", "amend"]), "revokes": str(random.randrange(6)), **fields}
    if choice < 0.35:
        kind = random.choice(["suspend", "resume", "roster"])
        return {
            "kind": kind,
            "trains": random.choice(trains),
            **choose_fields(dates=dates, ends=["further_order"]),
        }
    section = random.choice([*SECTIONS[:2], SECTIONS[0][::-1], ("许昌", "孟庙"), ()])
    action = build_action(random.choice(TRACK_KINDS), section, speed_kmh=random.choice([45, 80]))
    action |= choose_fields(
        direction=["up", "down"], dates=dates, start_time=["09:00", "23:00"], end_time=["02:00", "12:00"]
    )
    action |= choose_fields(km_from_m=[770_000, 772_000], item=[1, 2])
    if "km_from_m" in action:
        action["km_to_m"] = action["km_from_m"] + 3000
    if "dates" in action and random.random() < 0.3:
        action["daily"] = True
    if random.random() < 0.2:
        action |= {"kind": random.choice(["cancel", "prohibit", "conditional"]), "of": action["kind"]}
    return action


def generate_records(random, count):
    records = []
    for offset in range(count):
        day = f"{random.randrange(4, 8):02}"
        issued_at = random.choices([f"{day} {random.randrange(0, 24, 2):02}:00", day, None], [20, 3, 1])[0]
        actions = [generate_action(random) for _ in range(random.choice([1, 1, 2]))]
        status = random.choices(["ok", "review"], [6, 1])[0]
        records.append(
            build_record(random.randrange(6), issued_at, *actions, status=status, source={"line": offset})
        )
    return records


def read_conflicts(database):
    with database.read() as connection:
        return [
            orjson.loads(value) for value in connection.scalars(select(outbox.c.value).order_by(outbox.c.id))
        ]


def summarize_database(database, time, *keys):
    with database.read() as connection:
        return summarize_actions(DatabaseIndex(connection), time, *keys)


@pytest.mark.parametrize("seed", range(25))
def test_additions_and_removals_in_any_order_give_the_state_of_one_batch(seed):
    random = Random(seed)
    records = generate_records(random, 24)
    kept = [build_orders(record, NETWORK) for record in records[:20]]
    withdrawn = [build_orders(record, NETWORK) for record in records[20:]]
    steps = random.sample(kept + withdrawn + withdrawn, 28)
    orders = {}
    for step in steps:
        index = MemoryIndex(orders.values())
        removed = index.load_orders(order.id for order in step)
        update = compute_update(index, [] if removed else step, removed)
        orders = {key: order for key, order in orders.items() if key not in update.previous} | update.orders
    assert orders == build_index(records[:20], NETWORK).orders


@pytest.mark.parametrize("seed", range(15))
def test_records_under_review_never_shorten_a_restriction(seed):
    records = generate_records(Random(seed), 24)
    accepted = [record for record in records if record["status"] == "ok"]
    with_doubtful, without = build_index(records, NETWORK), build_index(accepted, NETWORK)
    for time in (f"{day:02} {hour:02}:00" for day in range(4, 10) for hour in (1, 11)):
        expected = {action["order_id"] for action in list_actions(without, time, kind="block")}
        assert expected <= {action["order_id"] for action in list_actions(with_doubtful, time, kind="block")}


def test_database_answers_as_a_file_does(database):
    random, handler = Random(7), OrderHandler("conflicts")
    records = generate_records(random, 60)
    for start in range(0, 60, 5):
        store_records(database, handler, records[start : start + 5])
        if start == 30:  # the orders that are already stored get their stations too
            with database.write() as transaction:
                handler.store_network(transaction, NETWORK)
    expected = build_index(records, NETWORK)
    with database.read() as connection:
        index = DatabaseIndex(connection)
        assert {order.id: order for order in index.load_orders(expected.orders)} == expected.orders
        for time in ("04 12:00", "05 09:00", "06 01:00", "07 23:30", "20 00:00"):
            for filters in (
                {},
                {"train": "G1/2"},
                {"station": "临颍"},
                {"section": "孟庙-许昌"},
                {"kind": "block"},
            ):
                assert list_actions(index, time, NETWORK, **filters) == list_actions(
                    expected, time, NETWORK, **filters
                )
    states = {message["id"]: message["state"] for message in read_conflicts(database)}
    expected_ids = find_conflicts(MemoryIndex(), Update(expected.orders), expected.orders.values())
    assert {key for key, state in states.items() if state == "open"} == {
        f"{key:016x}" for key in expected_ids
    }
    assert len(expected_ids) > 10 and "resolved" in states.values()


@pytest.fixture
def memory_database():
    with closing(open_database("sqlite://")) as opened:
        yield opened


def test_conflict_is_published_once_and_resolved_by_a_late_record(memory_database):
    handler = OrderHandler("conflicts")
    for record in (BLOCK, EXTRA_TRAIN, {**EXTRA_TRAIN, "source": {"line": 2}}, REOPENING):
        store_records(memory_database, handler, [record])
    opened, resolved = read_conflicts(memory_database)
    assert (resolved["id"], resolved["state"]) == (opened["id"], "resolved")
    assert (opened["state"], opened["code"]) == ("open", "train_into_blocked_section")
    assert [action["command"]["number"] for action in opened["orders"]] == ["103", "101"]


def test_cancellation_is_unmatched_until_its_target_arrives(memory_database):
    handler = OrderHandler("conflicts")
    for record in (REOPENING, BLOCK):
        store_records(memory_database, handler, [record])
    expected = [("unmatched_cancellation", "open"), ("unmatched_cancellation", "resolved")]
    assert [(each["code"], each["state"]) for each in read_conflicts(memory_database)] == expected


def test_decisions_replace_a_record_and_its_resend_takes_over(memory_database):
    handler, resend = OrderHandler("conflicts"), {**BLOCK, "source": {"line": 2}}
    doubtful = {**REOPENING, "status": "review"}
    store_records(memory_database, handler, [BLOCK, resend, doubtful])
    assert summarize_database(memory_database, "05 11:00") == ["block ?ending_under_review"]
    store_records(memory_database, handler, [doubtful], is_new=False, verdict="confirm", revised=REOPENING)
    assert summarize_database(memory_database, "05 11:00") == []
    store_records(memory_database, handler, [doubtful], is_new=False, verdict="dismiss")
    for record, expected in ((BLOCK, ["block"]), (resend, [])):
        store_records(memory_database, handler, [record], is_new=False, verdict="dismiss")
        assert summarize_database(memory_database, "05 11:00") == expected


def test_decision_on_one_copy_of_a_resent_record_applies_to_both(memory_database):
    handler, doubtful = OrderHandler("conflicts"), {**REOPENING, "status": "review"}
    resend = {**doubtful, "source": {"line": 2}}
    corrected = resend | {"status": "ok", "revision": 2, "reviewed": {"by": "li", "at": "2026-03-05T10:05"}}
    corrected["actions"] = [build_action("reopen", direction="up")]
    store_records(memory_database, handler, [BLOCK, doubtful, resend])
    store_records(memory_database, handler, [resend], is_new=False, verdict="correct", revised=corrected)
    from_file = build_index([corrected, BLOCK, doubtful, resend], NO_NETWORK)
    assert summarize_database(memory_database, "05 11:00", "direction") == ["block down"]
    assert summarize_actions(from_file, "05 11:00", "direction") == ["block down"]
    assert read_conflicts(memory_database) == []


def test_rebuild_publishes_only_the_differences(memory_database):
    handler = OrderHandler("conflicts")
    unmatched = build_record(104, "05 12:00", {"kind": "revoke", "revokes": "9"})
    store_records(memory_database, handler, [BLOCK, EXTRA_TRAIN, unmatched])
    published, missing = read_conflicts(memory_database)
    with memory_database.write() as transaction:
        handler.finish_rebuild(transaction, [published, {**published, "id": "obsolete"}])
    added = [(each["id"], each["state"]) for each in read_conflicts(memory_database)[2:]]
    assert added == [(missing["id"], "open"), ("obsolete", "resolved")]


def test_removed_network_restores_the_written_stations(memory_database):
    handler = OrderHandler("conflicts")
    store_records(
        memory_database,
        handler,
        [BLOCK, build_record(102, "05 10:00", build_action("reopen", ("许昌", "孟庙")))],
    )
    for network, expected in ((NETWORK, []), (NO_NETWORK, ["block"])):
        with memory_database.write() as transaction:
            handler.store_network(transaction, network)
        assert summarize_database(memory_database, "05 11:00") == expected


def test_late_record_is_not_compared_with_orders_after_its_dates(caplog):
    def build_train_orders(number, kind, date, **fields):
        record = build_record(number, None, {"kind": kind, "trains": ["G1"], "dates": [date]}, **fields)
        return build_orders(record, NO_NETWORK)

    stored = [
        order
        for number in range(MAX_COMPARED_ORDERS)
        for order in build_train_orders(number, "add", "2026-03-20", reported_at="2026-03-19T08:00+08:00")
    ]
    stored += build_train_orders(-1, "add", "2026-03-05", reported_at="2026-03-25T08:00+08:00")
    index = MemoryIndex(compute_update(MemoryIndex(), stored).orders.values())
    late_orders = build_train_orders(-2, "suspend", "2026-03-05", reported_at="2026-03-30T08:00+08:00")
    conflicts = find_conflicts(index, compute_update(index, late_orders), late_orders)
    assert [each.code.code for each in conflicts.values()] == ["train_runs_and_is_suspended"]
    assert not caplog.records


def test_unbounded_lookup_does_not_widen_the_others_in_its_batch(memory_database):
    suspension = build_record(1, "20 08:00", {"kind": "suspend", "trains": ["G1"]})
    store_records(memory_database, OrderHandler("conflicts"), [suspension])
    with memory_database.read() as connection:
        find_orders = DatabaseIndex(connection).find_orders
        assert len(find_orders([Lookup(["tG1"], ("suspend",))])) == 1
        assert not find_orders([Lookup(["tG1"], ("suspend",), max_since=0), Lookup(["tG2"], ("suspend",))])
