"""Slices that are computed ahead of their publication, in this process and in child processes."""

import os
import signal
from contextlib import closing
from dataclasses import replace
from threading import Event

import orjson
import pytest

from streamer.errors import Fault
from streamer.pipeline.messages import InputMessage
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.router import OutputRouter
from streamer.pipeline.settings import Settings
from streamer.tasks.registry import load_task
from streamer.worker.child_pipeline import ChildPipeline
from streamer.worker.supervisor import PipelineSupervisor


def build_messages(*values):
    return [
        InputMessage(
            value.encode(), {"topic": "raw", "partition": 0, "offset": offset}, timestamp=18 * 10**11
        )
        for offset, value in enumerate(values)
    ]


def list_results(supervisor, messages):
    return [result for each in supervisor.process_slices(messages) for result in each.results]


@pytest.fixture
def word_supervisor(create_word_task):
    """Each message is a slice of its own."""
    task, settings = create_word_task(), Settings()
    task.spec = replace(task.spec, slice_bytes=1)
    with closing(PipelineSupervisor(Pipeline(task, settings), settings)) as supervisor:
        yield supervisor


def test_exactly_one_slice_is_computed_ahead(word_supervisor, wait_until):
    batches = word_supervisor.task.predicted_batches
    with closing(word_supervisor.process_slices(build_messages("a", "b", "c", "d"))) as slices:
        assert [each.record["words"] for each in next(slices).results] == [["A"]]
        wait_until(lambda: ["b"] in batches)
    assert batches == [["a"], ["b"]]
    assert [each.record["words"] for each in list_results(word_supervisor, build_messages("e", "f"))] == [
        ["E"],
        ["F"],
    ]


@pytest.mark.parametrize("finish", [next, lambda slices: slices.close()], ids=["consumed", "discarded"])
def test_a_fault_in_a_later_slice_is_raised_after_the_earlier_results(word_supervisor, finish):
    has_failed = Event()

    def fail_after_first_batch(_):
        if word_supervisor.task.predicted_batches:
            has_failed.set()
            raise RuntimeError("device lost")

    word_supervisor.task.before_predict = fail_after_first_batch
    slices = word_supervisor.process_slices(build_messages("a", "b"))
    assert next(slices).results[0].record["status"] == "ok"
    assert has_failed.wait(60)
    with pytest.raises(Fault, match="device lost"):
        finish(slices)


def test_child_processes_give_the_same_outputs_in_the_same_order():
    settings = Settings(tasks="incidents", processes=2)
    task = load_task("incidents", settings)
    reports = [
        orjson.dumps({"id": number, "text": f"货物列车脱轨，造成{number % 9 + 1}人死亡。", "meta": "x" * 500})
        for number in range(60)
    ]
    messages = build_messages(
        *map(bytes.decode, reports), "{cut", "机车挤坏道岔。", f'{{"text": " ", "meta": [{10**400}]}}'
    )
    router = OutputRouter("incidents", settings.topic_names)
    expected = Pipeline(task, settings).process(messages)
    with closing(PipelineSupervisor(Pipeline(task, settings), settings)) as supervisor:
        supervisor.warm_up()
        slices = list(supervisor.process_slices(messages))
    actual = [result for each in slices for result in each.results]
    assert len(slices) > 2
    assert list(map(router.route, actual)) == list(map(router.route, expected))
    assert str(10**400).encode() in router.route(actual[-1])[-1].value
    assert sum(each.statistics.lookups.total() for each in slices) >= 61


def test_a_frozen_child_is_replaced_and_a_dead_one_is_a_fault():
    settings = Settings(tasks="hazards", processes=2)
    messages = build_messages("钢轨断裂", "吊弦松动")
    with closing(
        PipelineSupervisor(Pipeline(load_task("hazards", settings), settings), settings)
    ) as supervisor:
        supervisor.warm_up()
        first, second = supervisor._pipelines
        frozen_process, call = first.pipeline._process, first._thread.call
        first._thread.call = lambda function, _: call(function, 0.1)  # its replacement has the full timeout
        frozen_process.send_signal(signal.SIGSTOP)
        assert all(each.record["status"] != "error" for each in list_results(supervisor, messages))
        assert frozen_process.poll() == -signal.SIGKILL
        os.kill(second.pipeline._process.pid, signal.SIGKILL)
        with pytest.raises(Fault, match="process of the hazards task exited with status -9"):
            list_results(supervisor, messages)


def test_a_child_that_loads_another_model_is_a_fault(create_word_task):
    with (
        closing(ChildPipeline(create_word_task("hazards"), Settings())) as child,
        pytest.raises(Fault, match="files of the hazards task changed"),
    ):
        child.run_self_test()
