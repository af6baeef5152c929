"""Builds command records, and reads a register in a form that tests can compare."""

from itertools import pairwise

from streamer.state.orders.network import Network
from streamer.state.orders.queries import build_filter
from streamer.state.orders.times import parse_moment
from streamer.state.records import StoredRecord, build_record_row, compute_record_id
from streamer.state.tables import records as records_table

STATION_POSTS = {"许昌": 760_000, "临颍": 785_000, "孟庙": 808_000, "漯河": 815_000}
NETWORK = Network(
    [
        {
            "name": "京广线",
            "stations": [
                {"name": name, "km_m": post, "track_count": 2, "speed_kmh": 160}
                for name, post in STATION_POSTS.items()
            ],
        }
    ]
)
SECTIONS = list(pairwise(STATION_POSTS))
NO_NETWORK = Network()


def expand_time(time):
    """`05 09:00` is that day and time in March 2026, and `05` is the day alone."""
    return time and "2026-03-" + time.replace(" ", "T") + "+08:00" * (" " in time)


def build_record(number, issued_at, *actions, **fields):
    return {
        "id": str(number),
        "schema": "command.v1",
        "status": "ok",
        "header": None,
        "issued_at": expand_time(issued_at),
        "actions": [{"spans": {}, **action} for action in actions],
        "review": [],
        "confidence": 1.0,
        "model": "test",
        "source": {"topic": f"raw {issued_at}", "partition": 0, "offset": number},
        **fields,
    }


def build_action(kind, section=SECTIONS[0], **fields):
    return {"kind": kind, **dict(zip(("from", "to"), section, strict=False)), **fields}


def list_actions(index, time, network=NO_NETWORK, **filters):
    order_filter = build_filter(parse_moment(expand_time(time)), network, **filters)
    return [action for _, actions in index.iterate_actions(order_filter) for action in actions]


def summarize_actions(index, time, *keys, **filters):
    """One sorted string for each action: its kind, the values of `keys`, and its doubts after `?`."""
    return sorted(
        " ".join(
            [
                action["kind"],
                *(_format_value(action[key]) for key in keys if key in action),
                *(f"?{doubt['code']}" for doubt in action["doubts"]),
            ]
        )
        for action in list_actions(index, time, **filters)
    )


def _format_value(value):
    return "/".join(value) if isinstance(value, list) else str(value)


def store_records(database, handler, records, **fields):
    """Does what the consumer does for a batch."""
    stored = [
        StoredRecord(
            id=compute_record_id(record),
            task="commands",
            key=None,
            original=record,
            reported_at_ms=0,
            **fields,
        )
        for record in records
    ]
    with database.write() as transaction:
        transaction.upsert_rows(records_table, [build_record_row(each) for each in stored])
        handler.apply_records(transaction, stored)
