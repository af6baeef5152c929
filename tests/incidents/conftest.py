from datetime import date

import pytest

from model_export.incidents.corpus.written_reports import parse_written_report
from model_export.incidents.evaluation import grade_text
from model_export.incidents.reader.examples import convert_to_tags, convert_written_report
from streamer.inference.predictors import Predictions
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.registry import load_task
from streamer.tasks.spec import TaskRequest


@pytest.fixture(scope="session")
def incident_task():
    return load_task("incidents", PipelineSettings())


@pytest.fixture(scope="session")
def grade_report(incident_task):
    return lambda text: grade_text(incident_task, text)


@pytest.fixture(scope="session")
def grade_labelled(incident_task):
    """Grades a text in the corpus's notation, with its labels in place of the models' predictions."""

    def grade_marked_text(
        marked_text,
        event="train_collision",
        kind="r",
        edit_example=None,
        task=incident_task,
        tagger_event=None,
    ):
        written = parse_written_report(f"{event} {kind} N {marked_text}")
        example = convert_written_report(written)
        if edit_example:
            edit_example(example)
        prepared = task.preprocess_request(TaskRequest(written.text, date(2026, 3, 6)))
        tags = [convert_to_tags(example)]
        tags[0].events = {tagger_event or event: 1.0}
        event_inputs = task.event_predictor.get_inputs(prepared, tags)
        predictions = {task.tag_predictor: tags, task.event_predictor: [{event: 1.0}] * len(event_inputs)}
        return task.postprocess_predictions(prepared, Predictions(predictions))

    return grade_marked_text
