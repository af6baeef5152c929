"""Publishes results, and commits their offsets only when the broker has confirmed their outputs."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import orjson
from confluent_kafka import KafkaError

from streamer.errors import Fault, InvalidInputError
from streamer.kafka.assignment import ExpiredRange
from streamer.kafka.batch import ConsumedBatch
from streamer.kafka.errors import TOO_LARGE
from streamer.kafka.producer import BatchProducer
from streamer.pipeline.messages import InputMessage, OutputMessage
from streamer.pipeline.processor import MessageResult, reject_message
from streamer.pipeline.records import build_error_record, build_ungraded_notice
from streamer.pipeline.reduction import iterate_reduced_outputs
from streamer.pipeline.router import OutputRouter
from streamer.pipeline.topics import Topics
from streamer.schema.envelope import Record, Source
from streamer.tasks.registry import TASKS
from streamer.worker.rejections import RejectionClassifier, describe_rejection

log = logging.getLogger(__name__)

# The same message may succeed when it is read again, so its dead letter cannot wait until then.
_UNREPEATABLE_CAUSES = ("processing_failed", "processing_timeout", "output_too_large", "output_rejected")


@dataclass
class _DeliveryPlan:
    batch: ConsumedBatch
    outputs: list[OutputMessage] = field(default_factory=list)
    results: list[MessageResult] = field(default_factory=list)  # the source of each output
    deferrable_topics: set[str] = field(default_factory=set)


class ResultPublisher:
    def __init__(self, task: str, topics: Topics, producer: BatchProducer, group: str) -> None:
        self.producer = producer
        self._router = OutputRouter(task, topics, group)
        self._task, self._topics = task, topics
        self._raises_alerts = TASKS[task].alerts is not None
        self._record_topic = topics.outputs[task]
        self._rejections = RejectionClassifier()

    def publish(
        self, results: Sequence[MessageResult], batch: ConsumedBatch, expired: Sequence[ExpiredRange] = ()
    ) -> list[Record]:
        """`results` are for the batch's next messages. Returns their records, except those read again."""
        assignment = batch.assignment
        new_results = results
        if assignment.has_deferred_outputs():
            new_results = [each for each in results if not assignment.is_published(each.message.source)]
        try:
            # 1. Notices of expired input, before any offset passes that input.
            for notice in map(self._build_expiry_notice, expired if self._raises_alerts else ()):
                if not self._send_output(notice, batch):
                    raise Fault(f"{notice.topic} rejected a notice of expired input. Check its settings.")
            # 2. Every output, confirmed by the broker or deferred in the checkpoint.
            error_results = self._deliver_results(results, batch)
            # 3. Dead letters for rejected records: only now, when no topic has turned out to reject all.
            self._deliver_results(list(error_results.values()), batch)
            # 4. The offsets.
            self.producer.commit(batch, len(results))
        except Exception:
            self.producer.discard()
            raise
        records = [error_results.get(id(result), result).record for result in new_results]
        for record in records:
            if record["status"] == "error":
                log_fields = {"cause": record["cause"], **record["source"]}
                log.warning(
                    "Dead-lettered %(topic)s:%(partition)s:%(offset)s: %(cause)s",
                    log_fields,
                    extra=log_fields,
                )
        return records

    def _build_expiry_notice(self, expired: ExpiredRange) -> OutputMessage:
        source: Source = {
            "topic": expired.topic,
            "partition": expired.partition,
            "offset": expired.first_offset,
        }
        message = InputMessage(b"", source)
        detail = f"{expired.offset_count} messages from this offset were deleted before they were read"
        notice = build_ungraded_notice(
            build_error_record(message, {}, InvalidInputError("input_expired", detail))
        )
        return OutputMessage(
            self._topics.ungraded,
            orjson.dumps(notice),
            message.default_id.encode(),
            self._router.group_headers,
        )

    def _deliver_results(
        self, results: Sequence[MessageResult], batch: ConsumedBatch
    ) -> dict[int, MessageResult]:
        """Returns an error result for each result that a topic rejected, by the `id` of that result."""
        delivery = self._route_results(results, batch)
        outputs = delivery.outputs
        error_results: dict[int, MessageResult] = {}
        first_accepted_index = 0
        for index, error in self._send_outputs(delivery, range(len(outputs))):
            self._rejections.record_accepted(output.topic for output in outputs[first_accepted_index:index])
            first_accepted_index = index + 1
            result = delivery.results[index]
            if error_result := self._handle_rejection(result, outputs[index], error, batch):
                error_results.setdefault(id(result), error_result)
        self._rejections.record_accepted({output.topic for output in outputs[first_accepted_index:]})
        return error_results

    def _route_results(self, results: Sequence[MessageResult], batch: ConsumedBatch) -> _DeliveryPlan:
        delivery, required_topics = _DeliveryPlan(batch), set[str]()
        is_rereading = batch.assignment.has_deferred_outputs()
        for result in results:
            outputs = self._router.route(result)
            if result.record.get("cause") in _UNREPEATABLE_CAUSES:
                required_topics.update(output.topic for output in outputs)
            elif is_rereading:
                source = result.message.source
                outputs = [each for each in outputs if not batch.assignment.is_written(source, each.topic)]
            delivery.outputs += outputs
            delivery.results += [result] * len(outputs)
        if self._raises_alerts:
            delivery.deferrable_topics = {output.topic for output in delivery.outputs} - required_topics
        return delivery

    def _send_outputs(
        self, delivery: _DeliveryPlan, indexes: Sequence[int]
    ) -> Iterator[tuple[int, KafkaError]]:
        """One output makes the broker reject a whole request. Bisection finds such outputs, in order."""
        while indexes := _defer_offline_outputs(delivery, indexes):
            outputs = [delivery.outputs[index] for index in indexes]
            result = self.producer.send(outputs, delivery.batch, delivery.deferrable_topics)
            if result.is_complete():
                return
            if result.rejected and len(indexes) == 1:
                yield indexes[0], result.rejected[0]
                return
            retry_indexes, retry_keys = [], set()
            for position, output in enumerate(outputs):
                # Later outputs for the same key are resent even if written, so that the latest is last.
                has_failed = position in result.rejected or position in result.unsent
                if self.producer.is_atomic or has_failed or (output.topic, output.key) in retry_keys:
                    retry_indexes.append(indexes[position])
                    if output.key is not None:
                        retry_keys.add((output.topic, output.key))
            split_index = len(retry_indexes) // 2 if result.rejected else 0
            yield from self._send_outputs(delivery, retry_indexes[:split_index])
            indexes = retry_indexes[split_index:]

    def _send_output(self, output: OutputMessage, batch: ConsumedBatch) -> bool:
        while (result := self.producer.send([output], batch)).unsent:
            pass  # `send` has waited for the topic
        return not result.rejected

    def _handle_rejection(
        self, result: MessageResult, output: OutputMessage, error: KafkaError, batch: ConsumedBatch
    ) -> MessageResult | None:
        """Returns the error result, if the message must be dead-lettered."""
        source = result.message.default_id
        if result.record["status"] == "error":
            log.warning("%s rejected %s; trying a reduced form", output.topic, source)
            is_dead_letter = output.topic == self._topics.dead_letter
            reduced_outputs = (
                self._router.reduce_dead_letter(result, output)
                if is_dead_letter
                else iterate_reduced_outputs(output)
            )
            if not any(self._send_output(reduced_output, batch) for reduced_output in reduced_outputs):
                raise Fault(f"{output.topic} rejects every form of {source}. Check its settings.")
            return None
        can_reduce = self._raises_alerts and error.code() in TOO_LARGE
        if can_reduce and any(
            self._send_output(reduced_output, batch) for reduced_output in iterate_reduced_outputs(output)
        ):
            log.warning("%s rejected %s as too large, and accepted a reduced form", output.topic, source)
            self._rejections.record_accepted([output.topic])
            # A dead letter keeps what the task's record topic lacks.
            is_record = output.topic == self._record_topic
            return (
                reject_message(result.message, describe_rejection(output, error), self._task)
                if is_record
                else None
            )
        return reject_message(
            result.message, self._rejections.classify_rejection(source, output, error), self._task
        )


def _defer_offline_outputs(delivery: _DeliveryPlan, indexes: Sequence[int]) -> Sequence[int]:
    """Returns the indexes of the other outputs."""
    assignment = delivery.batch.assignment
    if not (offline_topics := delivery.deferrable_topics.intersection(assignment.offline_topics)):
        return indexes
    remaining = []
    for index in indexes:
        if (topic := delivery.outputs[index].topic) in offline_topics:
            assignment.defer_output(delivery.results[index].message.source, topic)
        else:
            remaining.append(index)
    return remaining
