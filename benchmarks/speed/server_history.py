"""Fills the server's database with three years of generated records, through its own ingestion code."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import batched, chain, count
from random import Random
from typing import Any

import orjson

from streamer.console.trials import TrialRunner
from streamer.server.handlers import build_handlers
from streamer.server.log_reader import MAX_BATCH_MESSAGES
from streamer.state.database import Database
from streamer.state.ingestion import ConsumedMessage, Ingester
from streamer.state.settings import ServerSettings
from streamer.state.tables import outbox
from streamer.text.date_formats import CHINA

FIRST_DAY, DAY_COUNT = datetime(2023, 1, 1, tzinfo=CHINA), 1095
STATIONS = [
    f"{first}{second}"
    for first in "安白长德丰高华金临南平清荣沙泰文新永"
    for second in "城川阳州山河原宁岭桥湖林"
]
TRAINS = [f"{prefix}{number}" for prefix in "GDK" for number in range(1, 2000)]
REPORTS = [
    "28004次货物列车在区间脱轨2辆，造成1人死亡。",
    "夜间调车作业时，机车挤坏12号道岔，无人员伤亡。",
    "K1234次旅客列车脱轨1辆，伤亡不详。",
]
FOLLOW_UP = "续报：又有2人死亡。"
type Entry = tuple[str, bytes | None, str, dict[str, Any]]  # the task, the key, the text and the record


def fill_database(database: Database, action_count: int, incident_count: int) -> None:
    settings, random = ServerSettings(), Random(17)
    ingester, runner = Ingester(settings, build_handlers(settings)), TrialRunner(settings)
    entries = chain(
        _generate_commands(runner, random, action_count), _generate_incidents(runner, random, incident_count)
    )
    for batch in batched(enumerate(entries), MAX_BATCH_MESSAGES, strict=False):
        messages = []
        for offset, (task, key, text, record) in batch:
            source = {"topic": settings.topic_names.inputs[task], "partition": 0, "offset": offset}
            value = orjson.dumps({"text": text, "issued_at": record["reported_at"]})
            output = orjson.dumps(record | {"id": offset, "source": source})
            messages.append(ConsumedMessage(str(source["topic"]), 0, offset, key, value, 0))
            messages.append(ConsumedMessage(settings.topic_names.outputs[task], 0, offset, key, output, 0))
        with database.write() as transaction:
            ingester.store_messages(transaction, list(filter(None, map(ingester.parse_message, messages))))
    with database.write() as transaction:
        transaction.connection.execute(outbox.delete())
        if transaction.connection.dialect.name == "postgresql":  # as autovacuum would have done by now
            transaction.connection.exec_driver_sql("ANALYZE")


def _get_time(fraction: float) -> datetime:
    return FIRST_DAY + timedelta(minutes=int(fraction * DAY_COUNT * 1440))


def _generate_commands(runner: TrialRunner, random: Random, action_count: int) -> Iterator[Entry]:
    """Nine actions in ten concern one train on one date. The rest start or end a limit or a block."""
    text = "2023年1月2日安城开G1次停运。"
    template = orjson.loads(runner.process_text("commands", text, "2023-01-01"))
    generated_count = 0
    for number in count():
        if generated_count >= action_count:
            return
        issued_at = _get_time(generated_count / action_count)
        index = random.randrange(len(STATIONS) - 1)
        section = {
            "from": STATIONS[index],
            "to": STATIONS[index + 1],
            "direction": random.choice(["up", "down"]),
        }
        if number % 3:
            date = (issued_at + timedelta(days=random.randint(1, 10))).date().isoformat()
            kinds = random.choices(["suspend", "add", "change_stock"], k=9)
            commands = [
                [
                    {
                        "kind": kind,
                        "trains": [random.choice(TRAINS)],
                        "dates": [date],
                        "from": STATIONS[index],
                    }
                    for kind in kinds
                ]
            ]
        elif number % 2:
            commands = [[{"kind": "block", **section}], [{"kind": "reopen", **section}]]
        else:
            commands = [
                [{"kind": "speed_limit", "speed_kmh": 45, **section}],
                [{"kind": "lift_speed_limit", **section}],
            ]
        for hours, actions in enumerate(commands):
            time = (issued_at + timedelta(hours=hours)).isoformat(timespec="milliseconds")
            fields = {"actions": [{**each, "spans": {}, "status": "ok", "review": []} for each in actions]}
            yield (
                "commands",
                None,
                text * len(actions),
                template | fields | {"issued_at": time, "reported_at": time},
            )
            generated_count += len(actions)


def _generate_incidents(runner: TrialRunner, random: Random, incident_count: int) -> Iterator[Entry]:
    """One in four has a follow-up."""
    records = {
        text: orjson.loads(runner.process_text("incidents", text, None)) for text in (*REPORTS, FOLLOW_UP)
    }
    for number in range(incident_count):
        for hours, text in enumerate([random.choice(REPORTS), *[FOLLOW_UP] * (number % 4 == 0)]):
            time = (_get_time(number / incident_count) + timedelta(hours=hours)).isoformat(
                timespec="milliseconds"
            )
            yield "incidents", b"h%d" % number, text, records[text] | {"reported_at": time}
