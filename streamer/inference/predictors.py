"""A task's models, in the form in which the pipeline batches and caches them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Any, Concatenate

from msgspec import Meta

UnitFloat = Annotated[float, Meta(ge=0, le=1)]


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictor[PreparedT, PredictionT]:
    """A prediction may depend only on `version` and its input, because the cache key has nothing else."""

    name: str
    version: str
    prediction_type: Any  # PredictionT with its constraints. A cached value that does not match is a miss.
    # None, one or many for each request. Its arguments are the request and the predictions of `dependencies`.
    get_inputs: Callable[Concatenate[PreparedT, ...], Sequence[str]]
    predict: Callable[[Sequence[str]], list[PredictionT]]  # one for each input; it chooses the batch sizes
    dependencies: Sequence[Predictor[PreparedT, Any]] = ()  # earlier predictors of the same task


class Predictions:
    """One request's predictions. The cache shares them between requests, so they must not be modified."""

    __slots__ = ("_values",)

    def __init__(self, values: Mapping[Predictor[Any, Any], Sequence[Any]]) -> None:
        self._values = values

    def __getitem__[PredictionT](self, predictor: Predictor[Any, PredictionT]) -> Sequence[PredictionT]:
        return self._values[predictor]


def predict_uncached(predictor: Predictor[Any, Any], inputs: Sequence[str]) -> Sequence[Any]:
    return predictor.predict(inputs)


def predict_batch[PreparedT](
    predictors: Sequence[Predictor[PreparedT, Any]],
    requests: Sequence[PreparedT],
    predict: Callable[[Predictor[Any, Any], Sequence[str]], Sequence[Any]] = predict_uncached,
) -> list[Predictions]:
    """Calls `predict` once for each predictor, with the inputs of all `requests`."""
    values: list[dict[Predictor[Any, Any], Sequence[Any]]] = [{} for _ in requests]
    for predictor in predictors:
        dependency_values = ([each[dependency] for each in values] for dependency in predictor.dependencies)
        inputs = list(map(predictor.get_inputs, requests, *dependency_values, strict=True))
        predictions, end = predict(predictor, list(chain.from_iterable(inputs))), 0
        for request_values, request_inputs in zip(values, inputs, strict=True):
            start, end = end, end + len(request_inputs)
            request_values[predictor] = predictions[start:end]
    return list(map(Predictions, values))
