"""One task's pipeline: decode, preprocess, predict, postprocess. One result per message, in order."""

import logging
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from streamer.cache.prediction_cache import PredictionCache
from streamer.config.groups import CacheSettings
from streamer.errors import Fault, InvalidInputError
from streamer.inference.predictors import predict_batch
from streamer.pipeline.aliases import Fields
from streamer.pipeline.decoder import build_request, decode_message
from streamer.pipeline.issued_at import read_issue_time
from streamer.pipeline.keys import get_output_key
from streamer.pipeline.messages import InputMessage
from streamer.pipeline.records import build_error_record, build_record
from streamer.schema.envelope import Record
from streamer.tasks.protocol import AnyTask

log = logging.getLogger(__name__)

# This many different messages failing with no success between them is a fault, even if the self-test passes.
MAX_CONSECUTIVE_FAILURES = 20
# The self-test's text is short and may still fit in memory. A message up to this size must fit too.
MAX_ORDINARY_MESSAGE_BYTES = 64 * 1024
_OUT_OF_MEMORY_PHRASES = (
    "Failed to allocate memory",
    "bad_alloc",
    "out of memory",
)  # ONNX Runtime, C++, CUDA


class MessageResult(NamedTuple):
    message: InputMessage
    record: Record
    serialized: bytes
    sender_id: str | int | None = None  # never a row number or a generated id

    @property
    def key(self) -> bytes | None:
        """The Kafka key of every output but the dead letter."""
        return get_output_key(self.message.key, self.sender_id)


class Pipeline:
    """Not thread-safe: one batch at a time."""

    def __init__(self, task: AnyTask, settings: CacheSettings) -> None:
        self.task, self._name = task, task.spec.name
        self._cache = PredictionCache(settings)
        self.statistics = self._cache.statistics
        self._consecutive_failures: set[int] = set()

    def process(self, messages: Sequence[InputMessage]) -> list[MessageResult]:
        """Raises Fault for a failure that is not confined to particular messages."""
        try:
            return self._process_batch(messages)
        except Exception as error:
            log.warning("%s: %s; retrying the batch one message at a time", self._name, describe_error(error))
        self.run_self_test()
        return [self._process_message(message) for message in messages]

    def run_self_test(self) -> None:
        """Runs a known-good text through the models, bypassing the cache. This also warms them up."""
        task = self.task
        try:
            prepared = task.preprocess_request(task.spec.warm_up_request)
            task.postprocess_predictions(prepared, *predict_batch(task.predictors, [prepared]))
        except Exception as error:
            raise Fault(f"The {self._name} task fails on a known-good text: {error!r}") from error

    def close(self) -> None:
        self._cache.close()

    def _process_batch(self, messages: Sequence[InputMessage]) -> list[MessageResult]:
        task = self.task
        results: dict[int, MessageResult] = {}
        accepted, requests = [], []
        with self.statistics.time_stage("prepare"):
            for index, message in enumerate(messages):
                fields: Fields = {}
                try:
                    fields = decode_message(message, self._name)
                    issue_time = read_issue_time(fields, message.timestamp)
                    requests.append(task.preprocess_request(build_request(fields, issue_time)))
                except InvalidInputError as error:
                    results[index] = _build_result(
                        message, fields, build_error_record(message, fields, error)
                    )
                else:
                    accepted.append((index, fields, issue_time))

        batch_predictions = predict_batch(task.predictors, requests, self._cache.get_predictions)
        with self.statistics.time_stage("finish"):
            for (index, fields, issue_time), prepared, predictions in zip(
                accepted, requests, batch_predictions, strict=True
            ):
                task_result = task.postprocess_predictions(prepared, predictions)
                record = build_record(task, messages[index], fields, task_result, issue_time)
                results[index] = _build_result(messages[index], fields, record)
        if accepted:
            self._consecutive_failures.clear()
        return [results[index] for index in range(len(messages))]

    def _process_message(self, message: InputMessage) -> MessageResult:
        try:
            return self._process_batch([message])[0]
        except InvalidInputError as error:
            return reject_message(message, error, self._name)
        except Exception as error:
            description = describe_error(error)
            if len(message.value) <= MAX_ORDINARY_MESSAGE_BYTES and _is_out_of_memory(error):
                raise Fault(f"The {self._name} task is out of memory: {description}") from None
        self.run_self_test()
        self._consecutive_failures.add(hash(message.value))
        if len(self._consecutive_failures) >= MAX_CONSECUTIVE_FAILURES:
            raise Fault(
                f"The {self._name} task failed on {MAX_CONSECUTIVE_FAILURES} messages in a row: {description}"
            )
        failure = InvalidInputError("processing_failed", f"this message alone fails, with {description}")
        return reject_message(message, failure, self._name)


def reject_message(message: InputMessage, error: InvalidInputError, task: str) -> MessageResult:
    """The result for a message that failed after decoding."""
    fields: Fields = {}
    with suppress(InvalidInputError):
        fields = decode_message(message, task)
    return _build_result(message, fields, build_error_record(message, fields, error))


def _build_result(message: InputMessage, fields: Fields, record: Record) -> MessageResult:
    return MessageResult(
        message, record, orjson.dumps(record, option=orjson.OPT_SERIALIZE_NUMPY), fields.get("id")
    )


def _is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or any(phrase in str(error) for phrase in _OUT_OF_MEMORY_PHRASES)


def describe_error(error: Exception) -> str:
    """Type and source location only: an exception's message may quote the text."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
