"""The components that derive state from records."""

from typing import cast

from streamer.state.handlers import RecordHandler
from streamer.state.incidents.handler import IncidentHandler
from streamer.state.orders.handler import OrderHandler
from streamer.state.settings import ServerSettings
from streamer.tasks.incidents.rule_table import DEFAULT_RULES, RuleTable
from streamer.tasks.incidents.spec import IncidentSettings


def build_handlers(settings: ServerSettings) -> dict[str, RecordHandler]:
    """By task."""
    rule_table = RuleTable(cast(IncidentSettings, settings).rules or DEFAULT_RULES)
    handlers: list[RecordHandler] = [
        IncidentHandler(rule_table, settings.topic_names.changes),
        OrderHandler(settings.topic_names.conflicts),
    ]
    return {handler.task: handler for handler in handlers}
