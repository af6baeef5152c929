"""Runs all checks independently. The server checks run concurrently with model loading."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from streamer.errors import Fault, SetupError
from streamer.operations.doctor.cache import check_redis
from streamer.operations.doctor.kafka import check_kafka
from streamer.operations.doctor.models import check_models, check_wheels
from streamer.operations.doctor.results import CheckResult
from streamer.operations.redaction import redact_secrets
from streamer.pipeline.settings import Settings


def run_checks(settings: Settings, timeout_s: float) -> Iterator[CheckResult]:
    def collect_results(subject: str, check: Iterator[CheckResult]) -> list[CheckResult]:
        results = []
        try:
            for result in check:
                results.append(result)
        except (SetupError, Fault, OSError) as error:
            results.append(CheckResult("FAIL", subject, str(error)))
        return [each._replace(text=redact_secrets(each.text, settings)) for each in results]

    with ThreadPoolExecutor(2) as executor:
        kafka_future = executor.submit(collect_results, "brokers", check_kafka(settings, timeout_s))
        redis_future = executor.submit(collect_results, "redis", check_redis(settings, timeout_s))
        yield check_wheels()
        yield from collect_results("settings", check_models(settings))
        yield from kafka_future.result()
        yield from redis_future.result()
