"""The tasks as a library, with no Kafka. The records are those that the worker would publish.

>>> with CommandParser() as parser:
...     parser.parse(["3月5日洛阳龙门开G3190/87次停运。"], issued_at="2026-03-01")[0]["actions"][0]["trains"]
['G3190', 'G3187']
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from threading import Lock
from typing import TYPE_CHECKING, Any, ClassVar, Self

import orjson

from streamer.errors import Fault, SetupError
from streamer.formats.readers.rows import batch_messages, build_message
from streamer.pipeline import settings as composed_settings
from streamer.pipeline.aliases import is_empty, resolve_aliases
from streamer.pipeline.processor import Pipeline
from streamer.schema.envelope import ErrorRecord, Input
from streamer.tasks.commands.schema import CommandRecord
from streamer.tasks.hazards.schema import HazardRecord
from streamer.tasks.incidents.schema import IncidentRecord
from streamer.tasks.literature.schema import LiteratureRecord
from streamer.tasks.registry import load_task
from streamer.tasks.reports.schema import ReportRecord

__all__ = [
    "CommandParser",
    "CommandRecord",
    "ErrorRecord",
    "Fault",
    "HazardClassifier",
    "HazardRecord",
    "IncidentGrader",
    "IncidentRecord",
    "Input",
    "LiteratureRecord",
    "LiteratureSummariser",
    "PipelineSettings",
    "ReportRecord",
    "ReportSummariser",
    "SetupError",
]

if TYPE_CHECKING:
    from streamer.tasks.hazards.spec import HazardSettings
    from streamer.tasks.incidents.spec import IncidentSettings

    @dataclass(frozen=True, kw_only=True)
    class PipelineSettings(composed_settings.PipelineSettings, IncidentSettings, HazardSettings):
        """Declares the task-specific options for type checkers. At run time they are composed dynamically."""
else:
    PipelineSettings = composed_settings.PipelineSettings

Texts = Iterable[str | Input]


class _TaskClient:
    _task_name: ClassVar[str]

    def __init__(self, settings: PipelineSettings | None = None) -> None:
        """Loads the model, or raises SetupError. Reuse the instance: it caches predictions and is thread-
        safe.
        """
        settings = settings or PipelineSettings()
        self._pipeline = Pipeline(load_task(self._task_name, settings), settings)
        self._lock = Lock()

    def close(self) -> None:
        """Flushes pending writes to Redis."""
        self._pipeline.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _process_texts(self, texts: Texts, issued_at: date | str | None = None) -> list[Any]:
        if isinstance(texts, str | bytes | Mapping):
            raise TypeError("`texts` must be a list of texts, such as [text].")
        rows = (self._build_row(each, issued_at) for each in texts)
        records = []
        messages = (build_message(row, {"item": number}) for number, row in enumerate(rows, 1))
        for batch in batch_messages(messages):
            with self._lock:
                records += [orjson.loads(result.serialized) for result in self._pipeline.process(batch)]
        return records

    def _build_row(self, item: str | Input, issued_at: date | str | None) -> dict[str, Any]:
        row: dict[str, Any] = dict(item) if isinstance(item, Mapping) else {"text": item}
        if issued_at is None:
            return row
        # A date in the row, under any alias, takes precedence over `issued_at`.
        fields = {key: value for key, value in row.items() if isinstance(key, str)}
        has_issue_date = not is_empty(resolve_aliases(fields, self._task_name).get("issued_at"))
        return row if has_issue_date else {**row, "issued_at": issued_at}


class CommandParser(_TaskClient):
    """Turns dispatching commands into actions."""

    _task_name = "commands"

    def parse(
        self, texts: Texts, *, issued_at: date | str | None = None
    ) -> list[CommandRecord | ErrorRecord]:
        """Returns one record per text, in order. `issued_at` is the default issue date of the texts."""
        return self._process_texts(texts, issued_at=issued_at)


class IncidentGrader(_TaskClient):
    """Grades incident reports by the accident rules."""

    _task_name = "incidents"

    def grade(self, texts: Texts) -> list[IncidentRecord | ErrorRecord]:
        """Returns one record per text, in order."""
        return self._process_texts(texts)


class HazardClassifier(_TaskClient):
    """Assigns a label and a department to inspection findings."""

    _task_name = "hazards"

    def classify(self, texts: Texts) -> list[HazardRecord | ErrorRecord]:
        """Returns one record per text, in order."""
        return self._process_texts(texts)


class ReportSummariser(_TaskClient):
    """Selects a report's key sentences and tags its entities. Requires a model in `settings.models`."""

    _task_name = "reports"

    def summarise(self, texts: Texts) -> list[ReportRecord | ErrorRecord]:
        """Returns one record per text, in order."""
        return self._process_texts(texts)


class LiteratureSummariser(_TaskClient):
    """Generates a one-line summary of an abstract. Requires a model in `settings.models`."""

    _task_name = "literature"

    def summarise(self, texts: Texts) -> list[LiteratureRecord | ErrorRecord]:
        """Returns one record per text, in order."""
        return self._process_texts(texts)
