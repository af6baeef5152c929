"""Pages someone when a serious incident opens, changes grade or is withdrawn: python alert.py BROKERS

It needs `railstream server`. Without one, subscribe to rail.alerts.GRADE, which has each report.
"""

import json
import os
import signal
import sys
from contextlib import closing, suppress
from typing import Any

from confluent_kafka import Consumer

TOPIC_PREFIX = os.environ.get("RAILSTREAM_TOPIC_PREFIX", "rail")
PAGED_GRADES = {"especially_major", "major", "relatively_major", "general_a"}


def send_page(text: str) -> None:
    """Call your paging system here."""
    print(text, flush=True)


def handle_change(change: dict[str, Any]) -> None:
    """After a crash, a change can be redelivered with the same `incident_id` and `sequence`."""
    # Whoever was paged also learns that the incident fell or was withdrawn.
    if PAGED_GRADES & {change["grade"], change["previous_grade"]}:
        deaths = change["toll"].get("deaths", "none reported")
        send_page(
            f"{change['id']} {change['change']}: {change['previous_grade']} -> {change['grade']}, "
            f"deaths: {deaths}{describe_doubts(change)}"
        )


def describe_doubts(message: dict[str, Any]) -> str:
    return f" (to check: {'; '.join(message['review'])})" if message["review"] else ""


signal.signal(
    signal.SIGTERM, signal.default_int_handler
)  # as Ctrl-C does, so that the consumer leaves its group
config = {
    "bootstrap.servers": sys.argv[1],
    "group.id": f"{TOPIC_PREFIX}.pager",
    "auto.offset.reset": "earliest",
    "enable.auto.commit": False,
}
with closing(Consumer(config)) as consumer, suppress(KeyboardInterrupt):
    # Always include `ungraded`: a report that could not be graded may be the most severe.
    consumer.subscribe([f"{TOPIC_PREFIX}.incidents.changes", f"{TOPIC_PREFIX}.alerts.ungraded"])
    while True:
        if (message := consumer.poll(1)) is None:
            continue
        if message.error():
            print(message.error(), file=sys.stderr)
            continue
        content = json.loads(message.value() or b"")
        if content["schema"] == "incident-change.v1":
            handle_change(content)
        else:
            send_page(f"{content['id']}: ungraded{describe_doubts(content)}")
        consumer.commit(message, asynchronous=False)  # commit after paging, so that a crash loses no alert
