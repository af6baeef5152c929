"""Publishes an incident report: python produce.py BROKERS INCIDENT_NUMBER TEXT"""

import json
import os
import sys
from datetime import UTC, datetime

from confluent_kafka import Producer

TOPIC = os.environ.get("RAILSTREAM_TOPIC_PREFIX", "rail") + ".incidents.raw"

brokers, incident_id, text = sys.argv[1:]
# librdkafka's default partitioner is CRC32. Java's and `railstream send`'s is murmur2, and every producer
# must use the same one, or one incident's reports reach two partitions and lose their order.
producer = Producer(
    {"bootstrap.servers": brokers, "enable.idempotence": True, "partitioner": "murmur2_random"}
)
errors = []
producer.produce(
    TOPIC,
    key=incident_id,  # every report of one incident has the same key, so that the latest stays last
    value=json.dumps(
        {
            "id": incident_id,
            "text": text,
            "issued_at": datetime.now(UTC).isoformat(),
            "meta": {"incident": incident_id},
        }
    ),
    on_delivery=lambda error, _: errors.append(error),
)
if producer.flush(30) or errors[0]:
    sys.exit(f"Not delivered: {errors[0] if errors else 'no broker responded'}")
