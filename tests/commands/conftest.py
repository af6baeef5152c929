from datetime import date
from random import Random

import pytest

from model_export.commands.corpus.examples import build_example_from_spans
from model_export.commands.corpus.generator import CommandGenerator
from streamer.inference.predictors import Predictions
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.commands.preprocessing.vocabulary import Vocabulary
from streamer.tasks.commands.task import ParserOutput
from streamer.tasks.registry import find_model, load_task
from streamer.tasks.spec import TaskRequest


@pytest.fixture(scope="session")
def lexer():
    return Vocabulary.load(find_model("commands", None).path).lexer


@pytest.fixture(scope="session")
def command_task():
    return load_task("commands", PipelineSettings())


@pytest.fixture(scope="session")
def parse_command(command_task):
    """Runs the starter model, or injects `symbols` and `probability` as its prediction."""

    def run_task(text, issued_on=date(2026, 3, 1), *, received_on=None, symbols=None, probability=1.0):
        prepared = command_task.preprocess_request(TaskRequest(text, issued_on, received_on))
        outputs = (
            [ParserOutput(symbols, probability)] if symbols else command_task.predict(prepared.model_inputs)
        )
        return command_task.postprocess_predictions(prepared, Predictions({command_task.predictor: outputs}))

    return run_task


@pytest.fixture(scope="session")
def examples(lexer):
    generator, random, generated = CommandGenerator(), Random(7), []
    for _ in range(1500):
        try:
            generated.append(build_example_from_spans(generator.generate_item(random), lexer))
        except ValueError:
            continue
    return generated
