"""Lists the clauses that no action holds."""

from collections.abc import Iterator

from streamer.tasks.commands.preprocessing.lexer import Token
from streamer.tasks.commands.preprocessing.passage import Passage
from streamer.tasks.commands.records.wording import TokenRange
from streamer.tasks.commands.schema import Action, Remark


def find_remarks(
    source_text: str,
    passage: Passage,
    tokens: list[Token],
    candidates: list[TokenRange],
    actions: list[Action],
) -> Iterator[Remark]:
    """`candidates` have no token that the model selected, but may have a field that a pattern extracted."""
    held_starts = {span[0] for action in actions for spans in action["spans"].values() for span in spans}
    for first, last in candidates:
        start, end = span = passage.get_source_span(tokens[first].start, tokens[last].end)
        if not any(start <= offset < end for offset in held_starts):
            yield {"text": source_text[start:end], "span": span}
