"""The probable events of a text, in the form that both models give and the cache stores."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamer.tasks.incidents.events import NOT_REAL, ROUTINE

_MIN_PROBABILITY = 0.01

EventProbabilities = dict[str, float]  # by event, in descending order


def select_probable_events(
    probabilities: NDArray[np.floating], events: Sequence[str]
) -> list[EventProbabilities]:
    """`probabilities` has a row for each text, and a column for each of `events`."""
    rounded = probabilities.astype(np.float64).round(3)
    is_kept = rounded >= _MIN_PROBABILITY
    # The tagger can overrule `not_real`, so the best accident is always listed.
    is_accident = np.array([event not in (NOT_REAL, ROUTINE) for event in events])
    is_kept[np.arange(len(rounded)), np.where(is_accident, probabilities, -1).argmax(axis=1)] = True
    rows, columns = is_kept.nonzero()
    kept_probabilities = rounded[rows, columns]
    order = np.argsort(-kept_probabilities, kind="stable")
    predictions: list[EventProbabilities] = [{} for _ in rounded]
    for row, column, probability in zip(
        *(array[order].tolist() for array in (rows, columns, kept_probabilities)), strict=True
    ):
        predictions[row][events[column]] = probability
    return predictions


def average_events(
    first: EventProbabilities, second: EventProbabilities, second_weight: float
) -> EventProbabilities:
    averages = {
        event: (1 - second_weight) * first.get(event, 0) + second_weight * second.get(event, 0)
        for event in first | second
    }
    return dict(sorted(averages.items(), key=lambda pair: -pair[1]))
