"""The paper's design: stock Faust, with transformers' `generate` on batches. Arguments: BROKERS PREFIX"""

import asyncio
import sys

import faust

from benchmarks.speed.peers.records import RecordBuilder
from benchmarks.speed.peers.transformers_parser import TransformersParser


async def main(brokers: str, prefix: str) -> None:
    app = faust.App(
        prefix,
        broker=f"kafka://{brokers}",
        value_serializer="raw",
        web_enabled=False,
        datadir=".cache/faust",
        topic_partitions=1,
        topic_disable_leader=True,
        processing_guarantee="at_least_once",
    )
    raw = app.topic(f"{prefix}.commands.raw")
    outputs = {name: app.topic(name) for name in (f"{prefix}.commands.parsed", f"{prefix}.review")}
    record_builder = RecordBuilder(TransformersParser(), prefix)

    @app.agent(raw)
    async def parse_commands(stream: faust.StreamT) -> None:
        async for events in stream.take_events(512, within=0.02):
            messages = [
                (each.value, each.message.offset, int(each.message.timestamp * 1000)) for each in events
            ]
            for topic, record in record_builder.build_outputs(messages):
                await outputs[topic].send(value=record)

    await app.start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
