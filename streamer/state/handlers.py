"""The interface of a component that derives state from one task's records."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from streamer.state.database import Transaction
from streamer.state.records import StoredRecord


class RecordHandler(Protocol):
    @property
    def task(self) -> str: ...

    @property
    def topic(self) -> str:
        """The topic that it publishes to."""

    def apply_records(self, transaction: Transaction, records: Sequence[StoredRecord]) -> None:
        """`records` have distinct ids. One that is not new replaces all that was derived from its id."""

    def finish_rebuild(self, transaction: Transaction, published: Iterable[dict[str, Any]]) -> None:
        """Publishes what holds now and is missing from `published`, the messages on `topic`."""
