"""Thresholded pseudo-labels: the teacher's predictions replace similar labels, and label unlabelled rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from model_export.evaluation.rouge import compute_bigram_recall
from model_export.evaluation.runner import predict_symbols
from streamer.errors import InvalidInputError
from streamer.tasks.commands.examples import ParserExample
from streamer.tasks.commands.records.grammar import MAX_OUTPUT_TOKENS, parse_clauses
from streamer.tasks.commands.task import CommandTask
from streamer.tasks.spec import TaskRequest

MIN_PROBABILITY = 0.9  # an unlabelled row has no label to compute ROUGE-2 against


@dataclass(frozen=True)
class PseudoLabeller:
    teacher: CommandTask
    threshold: float  # ROUGE-2 from 0 to 1; at 0 every prediction is used

    def __call__(self, examples: list[ParserExample]) -> list[ParserExample]:
        predictions = predict_symbols(self.teacher, (example.source for example in examples))
        return [
            self._select_label(example, prediction)
            for example, prediction in zip(examples, predictions, strict=True)
        ]

    def _select_label(self, example: ParserExample, prediction: list[str]) -> ParserExample:
        # Boundary tokens are added because an empty label would otherwise match any prediction.
        is_similar = (
            compute_bigram_recall([(["^", *example.target, "$"], ["^", *prediction, "$"])]) >= self.threshold
        )
        return (
            ParserExample(example.source, prediction)
            if is_similar and len(prediction) < MAX_OUTPUT_TOKENS
            else example
        )


@dataclass
class UnlabelledCommands:
    requests: Sequence[TaskRequest] = ()
    labelled_requests: Sequence[TaskRequest] = ()  # their shapes are excluded, so held-out rows stay unseen
    pseudo_label_count: int = 0  # set by `assign_labels`: the requests of which a shape was labelled

    def assign_labels(self, teacher: CommandTask) -> list[ParserExample]:
        """Returns one example per shape whose prediction is well formed and reaches MIN_PROBABILITY."""
        shapes_by_request = [_list_shapes(teacher, request) for request in self.requests]
        labelled_shapes = [_list_shapes(teacher, request) for request in self.labelled_requests]
        shapes = sorted(set().union(*shapes_by_request).difference(*labelled_shapes))
        examples = {}
        for shape, (symbols, probability) in zip(shapes, teacher.predict(shapes), strict=True):
            target = symbols.split()
            _, is_well_formed = parse_clauses(target)
            if probability >= MIN_PROBABILITY and is_well_formed and len(target) < MAX_OUTPUT_TOKENS:
                examples[shape] = ParserExample(shape.split(" "), target)
        self.pseudo_label_count = sum(not examples.keys().isdisjoint(each) for each in shapes_by_request)
        return list(examples.values())


def _list_shapes(task: CommandTask, request: TaskRequest) -> Sequence[str]:
    with suppress(InvalidInputError):
        return task.preprocess_request(request).model_inputs
    return []


def mix_examples(
    labelled: Sequence[ParserExample], pseudo_labelled: Sequence[ParserExample]
) -> list[ParserExample]:
    """Repeats `labelled` until it is at least half of the result, so that it is not displaced."""
    return [*labelled] * (1 + len(pseudo_labelled) // max(1, len(labelled))) + [*pseudo_labelled]
