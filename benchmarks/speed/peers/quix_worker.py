"""Quix Streams with CTranslate2. Arguments: BROKERS PREFIX BATCH_TOKENS [shape-cache]"""

import sys
from collections.abc import Sequence
from typing import Any

from quixstreams import Application
from quixstreams.sinks import BatchingSink, SinkBatch

from benchmarks.speed.peers.ctranslate2_parser import CTranslate2Parser
from benchmarks.speed.peers.records import RecordBuilder
from streamer.pipeline.settings import PipelineSettings


class InputCachingParser(CTranslate2Parser):
    def __init__(self, batch_tokens: int, settings: PipelineSettings) -> None:
        super().__init__(batch_tokens, settings)
        self._predictions: dict[str, Any] = {}

    def predict(self, model_inputs: Sequence[str]) -> list[Any]:
        missing = [
            model_input for model_input in dict.fromkeys(model_inputs) if model_input not in self._predictions
        ]
        self._predictions.update(zip(missing, super().predict(missing), strict=True))
        return [self._predictions[model_input] for model_input in model_inputs]


class ParsingSink(BatchingSink):
    """A sink is how Quix delivers a batch. It commits once `write` returns."""

    def __init__(self, app: Application, record_builder: RecordBuilder) -> None:
        super().__init__()
        self._producer, self._record_builder = app.get_producer(), record_builder

    def write(self, batch: SinkBatch) -> None:
        for topic, record in self._record_builder.build_outputs(
            [(item.value, item.offset, item.timestamp) for item in batch]
        ):
            self._producer.produce(topic, record)
        self._producer.flush()


def main(brokers: str, prefix: str, batch_tokens: str, *shape_cache: str) -> None:
    parser = (InputCachingParser if shape_cache else CTranslate2Parser)(int(batch_tokens), PipelineSettings())
    app = Application(
        brokers,
        consumer_group=prefix,
        auto_offset_reset="earliest",
        commit_every=4096,
        commit_interval=0.02,
        consumer_poll_timeout=0.005,
        consumer_extra_config={"fetch.wait.max.ms": 100, "fetch.queue.backoff.ms": 10},
        producer_extra_config={"socket.nagle.disable": True},
        use_changelog_topics=False,
        loglevel="WARNING",
    )
    raw = app.topic(f"{prefix}.commands.raw", value_deserializer="bytes")
    app.dataframe(raw).sink(ParsingSink(app, RecordBuilder(parser, prefix)))
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
