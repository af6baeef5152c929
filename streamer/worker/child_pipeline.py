"""Runs a task's pipeline in a child process, so that one task can use several cores.

The parent and the child exchange MessagePack over a socket pair.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import orjson
from msgspec import msgpack

from streamer.cache.statistics import StageStatistics
from streamer.errors import Fault, SetupError
from streamer.pipeline.messages import InputMessage
from streamer.pipeline.processor import MessageResult, Pipeline
from streamer.pipeline.settings import Settings
from streamer.tasks.protocol import AnyTask


class _EncodedResult(NamedTuple):
    serialized: bytes
    sender_id: str | int | None
    # Only for a record with `meta`, whose numbers would be rounded if `serialized` were parsed.
    record_without_meta: bytes | None = None
    meta: bytes = b""


class ChildPipeline:
    """Has the methods of `Pipeline`. The child starts at once, and `run_self_test` waits for its models."""

    def __init__(self, task: AnyTask, settings: Settings) -> None:
        self.task, self.statistics = task, StageStatistics()
        self._connection, child_connection = Pipe()
        with child_connection:
            descriptor = child_connection.fileno()
            # The child exits when its stdin closes, which also happens if this process is killed.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "streamer.cli.pipeline_process", str(descriptor)],
                stdin=subprocess.PIPE,
                pass_fds=[descriptor],
                process_group=0,  # Ctrl-C must drain the worker, and not interrupt its children
            )
        values = {each.name: getattr(settings, each.name) for each in fields(settings)}
        self._connection.send_bytes(
            msgpack.encode([task.spec.name, _identify_task(task), values], enc_hook=os.fspath)
        )

    def process(self, messages: Sequence[InputMessage]) -> list[MessageResult]:
        request = [(each.value, each.source, each.key, each.timestamp, each.encoding) for each in messages]
        results, seconds, lookups = self._call_child(request)
        self.statistics.add_counts(seconds, lookups)
        return [
            _decode_result(message, _EncodedResult(*result))
            for message, result in zip(messages, results, strict=True)
        ]

    def run_self_test(self) -> None:
        self._call_child(None)

    def close(self) -> None:
        """Ends the child, even in the middle of a call."""
        self._process.kill()
        self._process.communicate()

    def _call_child(self, request: object) -> Any:
        try:
            self._connection.send_bytes(msgpack.encode(request))
            fault, response = msgpack.decode(self._connection.recv_bytes())
        except EOFError, OSError:
            raise Fault(
                f"A process of the {self.task.spec.name} task exited with status {self._process.wait()}."
            ) from None
        if fault:
            raise Fault(fault)
        return response


def _identify_task(task: AnyTask) -> Mapping[str, str]:
    return {"model": task.model_version, **task.resource_hashes}


def _encode_result(result: MessageResult) -> _EncodedResult:
    if "meta" not in result.record:
        return _EncodedResult(result.serialized, result.sender_id)
    record = dict(result.record)
    meta = orjson.dumps(record.pop("meta"))
    return _EncodedResult(
        result.serialized, result.sender_id, orjson.dumps(record, option=orjson.OPT_SERIALIZE_NUMPY), meta
    )


def _decode_result(message: InputMessage, result: _EncodedResult) -> MessageResult:
    record = orjson.loads(result.record_without_meta or result.serialized)
    if result.meta:
        record["meta"] = orjson.Fragment(result.meta)
    return MessageResult(message, record, result.serialized, result.sender_id)


def _handle_request(pipeline: Pipeline, request: list[Any] | None) -> object:
    if request is None:
        pipeline.run_self_test()
        return None
    messages = [
        InputMessage(value, source, key, timestamp=timestamp, encoding=encoding)
        for value, source, key, timestamp, encoding in request
    ]
    results = list(map(_encode_result, pipeline.process(messages)))
    statistics = pipeline.statistics.drain()
    return results, statistics.seconds, statistics.lookups


def serve_parent(connection: Connection, load_task: Callable[[str, Settings], AnyTask]) -> None:
    """Runs in the child. Each response is a fault's text or None, and a value."""
    try:
        name, identity, values = msgpack.decode(connection.recv_bytes())
        task = load_task(name, settings := Settings(**values))
        if _identify_task(task) != identity:
            raise Fault(f"The files of the {name} task changed while one of its processes was starting.")
        pipeline = Pipeline(task, settings)
        while True:
            response = _handle_request(pipeline, msgpack.decode(connection.recv_bytes()))
            connection.send_bytes(msgpack.encode([None, response]))
    except (Fault, SetupError) as error:
        while True:  # the parent reads only after it has sent a request
            connection.send_bytes(msgpack.encode([str(error), None]))
            connection.recv_bytes()
