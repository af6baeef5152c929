from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from streamer.pipeline.processor import Pipeline
from streamer.pipeline.settings import Settings
from streamer.worker.service import Worker


class RunningWorker:
    def __init__(self, tasks, settings):
        self.stopping = Event()
        worker = Worker(settings, [Pipeline(task, settings) for task in tasks], self.stopping)
        self.health, self.metrics = worker.health, worker.metrics
        self.future = ThreadPoolExecutor(1).submit(worker.run)
        self.future.add_done_callback(lambda future: future.result())  # logs a fault, to explain a timeout

    def get_metric(self, name, **labels):
        return self.metrics.registry.get_sample_value(f"railstream_{name}", labels)

    def stop(self):
        self.stopping.set()
        self.future.result(90)


@pytest.fixture
def start_worker(kafka):
    workers = []

    def start(*tasks, **overrides):
        overrides = {"topic_partitions": 1, "group": kafka.prefix, **overrides}
        settings = Settings(brokers=kafka.address, topic_prefix=kafka.prefix, **overrides)
        workers.append(RunningWorker(tasks, settings))
        return workers[-1]

    yield start
    for worker in workers:
        worker.stopping.set()
    for worker in workers:
        worker.future.exception(90)


@pytest.fixture
def block_predictor():
    """Blocks a task's predictor on the input `word` until the returned event is set."""
    release_events = []

    def install(task, word="slow"):
        release_event = Event()
        release_event.blocked = Event()

        def before_predict(words):
            if word in words:
                release_event.blocked.set()
                release_event.wait(90)

        task.before_predict = before_predict
        release_events.append(release_event)
        return release_event

    yield install
    for release_event in release_events:
        release_event.set()
