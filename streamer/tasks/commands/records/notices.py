"""Recognizes a list item that only asks staff to do something, such as 各站做好退票工作."""

from streamer.tasks.commands.preprocessing.document import DocumentItem
from streamer.tasks.commands.preprocessing.marks import MARK_TYPES
from streamer.tasks.commands.records.order_words import ORDER_VERB
from streamer.tasks.commands.records.plan import ExtractionPlan
from streamer.tasks.commands.records.wording import KnownWording, list_mark_contexts

_MIN_NOTICE_LENGTH = 6  # a shorter item may be truncated
_NOTICE_TOKEN_TYPES = frozenset(("word", "unknown", "n", "org", *MARK_TYPES))


def is_notice(item: DocumentItem, plan: ExtractionPlan, wording: KnownWording) -> bool:
    """`plan` is for the only part of `item`, and has no action.

    The model does not see the other items, so it cannot tell whether a mark modifies them. Each mark must
    therefore have its own predicate, even in a context that was harmless in training.
    """
    tokens, start = item.parts[0].tokens, len(item.heading)
    clauses = [clause for clause in plan.clauses if tokens[clause.indices[0]].start >= start]
    return (
        sum(len(clause.text) for clause in clauses) >= _MIN_NOTICE_LENGTH
        and all(token.type in _NOTICE_TOKEN_TYPES for token in tokens if token.start >= start)
        and not any(
            ORDER_VERB.search(clause.text)
            or any(list_mark_contexts(clause, plan.harmless_indices))
            or wording.has_unfamiliar_words(clause)
            for clause in clauses
        )
    )
