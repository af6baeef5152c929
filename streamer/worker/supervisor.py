"""Runs a task's pipelines on the slices of a batch, ahead of the caller that publishes their results."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from queue import SimpleQueue
from typing import NamedTuple

from streamer.cache.statistics import StageStatistics
from streamer.pipeline.messages import InputMessage, slice_messages
from streamer.pipeline.processor import MessageResult, Pipeline
from streamer.pipeline.settings import Settings
from streamer.worker.child_pipeline import ChildPipeline
from streamer.worker.timeouts import TimedPipeline

_SLICES_PER_PROCESS = 4  # so that the processes finish a batch at about the same time
_MIN_SLICE_BYTES = 8 * 1024  # a smaller slice makes poor model batches


class SliceResult(NamedTuple):
    results: list[MessageResult]
    statistics: StageStatistics


class PipelineSupervisor:
    """Not thread-safe: one batch at a time. With several processes, `pipeline` only identifies the task."""

    def __init__(self, pipeline: Pipeline, settings: Settings) -> None:
        self.task = task = pipeline.task
        if settings.processes == 1:
            self._pipelines = [TimedPipeline(pipeline, partial(Pipeline, task, settings), settings)]
        else:
            # None runs here, because every delivery report would wait for it to release the GIL.
            pipeline.close()
            create_child = partial(ChildPipeline, task, settings)
            self._pipelines = [
                TimedPipeline(create_child(), create_child, settings) for _ in range(settings.processes)
            ]
        self._idle_pipelines: SimpleQueue[TimedPipeline] = SimpleQueue()
        for each in self._pipelines:
            self._idle_pipelines.put(each)
        self._executor = ThreadPoolExecutor(len(self._pipelines), f"{task.spec.name}-slices")

    def warm_up(self) -> None:
        """Raises Fault if a pipeline fails on a known-good text."""
        for each in self._pipelines:
            each.pipeline.run_self_test()

    def process_slices(self, messages: Sequence[InputMessage]) -> Generator[SliceResult]:
        """Yields the results in the order of `messages`. Close the generator, even after an error."""
        slices = list(slice_messages(messages, self._compute_slice_bytes(messages)))
        if len(slices) == 1:
            yield self._process_slice(slices[0])
            return
        submissions = (self._executor.submit(self._process_slice, each) for each in slices)
        # Bounded, so that results do not accumulate while the broker is slow.
        pending = deque(islice(submissions, 2 * len(self._pipelines) - 1))
        try:
            while pending:
                result = pending.popleft().result()
                pending.extend(islice(submissions, 1))
                yield result
        finally:
            for running in [future for future in pending if not future.cancel()]:
                running.result()  # a fault in a discarded slice is still a fault

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        for each in self._pipelines:
            each.close()

    def _compute_slice_bytes(self, messages: Sequence[InputMessage]) -> int:
        max_bytes = self.task.spec.slice_bytes
        if len(self._pipelines) == 1:
            return max_bytes
        share = sum(len(each.value) for each in messages) // (_SLICES_PER_PROCESS * len(self._pipelines))
        return min(max_bytes, max(_MIN_SLICE_BYTES, share))

    def _process_slice(self, messages: Sequence[InputMessage]) -> SliceResult:
        timed_pipeline = self._idle_pipelines.get()
        try:
            results = timed_pipeline.process(messages)
            return SliceResult(results, timed_pipeline.pipeline.statistics.drain())
        finally:
            self._idle_pipelines.put(timed_pipeline)
