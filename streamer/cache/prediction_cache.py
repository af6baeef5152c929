"""Looks predictions up in process, then in Redis, and runs the predictor for the rest."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import msgspec
from cachetools import LRUCache

from streamer.cache.statistics import StageStatistics
from streamer.config.groups import CacheSettings
from streamer.inference.predictors import Predictor

if TYPE_CHECKING:
    from streamer.cache.redis_store import RedisStore

_ENTRY_CHARACTERS = 500  # a long input has a large prediction, so it counts as several entries


class PredictionCache:
    """Not thread-safe."""

    def __init__(self, settings: CacheSettings) -> None:
        self.statistics = StageStatistics()
        self._local: LRUCache[str, tuple[Any, int]] = LRUCache(settings.cache_entries, itemgetter(1))
        self._shared: RedisStore | None = None
        if settings.redis_url:
            from streamer.cache import redis_store  # the client is slow to import

            self._shared = redis_store.RedisStore(settings)

    def get_predictions[PredictionT](
        self, predictor: Predictor[Any, PredictionT], inputs: Sequence[str]
    ) -> list[PredictionT]:
        """One for each of `inputs`. The predictor sees each distinct input once at most."""
        prefix = f"{predictor.version}:{predictor.name}:"
        with self.statistics.time_stage("cache"):
            keys = {
                text: prefix + blake2b(text.encode(), digest_size=16).hexdigest()
                for text in dict.fromkeys(inputs)
            }
            predictions = {key: self._local[key][0] for key in keys.values() if key in self._local}
            missing = {key: text for text, key in keys.items() if key not in predictions}
        self.statistics.lookups["memory"] += len(inputs) - len(missing)  # repeats within the batch too
        if missing:
            new_predictions = self._fetch_or_predict(predictor, missing)
            predictions.update(new_predictions)
            for key, prediction in new_predictions.items():
                if (weight := 1 + len(missing[key]) // _ENTRY_CHARACTERS) <= self._local.maxsize:
                    self._local[key] = prediction, weight
        return [predictions[keys[text]] for text in inputs]

    def close(self) -> None:
        if self._shared:
            self._shared.close()

    def _fetch_or_predict(self, predictor: Predictor[Any, Any], inputs: dict[str, str]) -> dict[str, Any]:
        fetched = {}
        with self.statistics.time_stage("cache"):
            for key, value in (self._shared.get_values(list(inputs)) if self._shared else {}).items():
                with suppress(msgspec.ValidationError):
                    fetched[key] = msgspec.convert(value, predictor.prediction_type)
        missing = {key: text for key, text in inputs.items() if key not in fetched}
        self.statistics.lookups.update(redis=len(fetched), miss=len(missing))
        if not missing:
            return fetched
        with self.statistics.time_stage("infer"):
            predicted = dict(zip(missing, predictor.predict(list(missing.values())), strict=True))
        if self._shared:
            self._shared.put_values(msgspec.to_builtins(predicted))
        return fetched | predicted
