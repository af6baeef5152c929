"""The parser's training example: a delexicalized source and its target symbols."""

from dataclasses import dataclass

from streamer.tasks.commands.preprocessing.delexicalization import DelexicalizedInput, get_symbol_type
from streamer.tasks.commands.records import grammar
from streamer.tasks.commands.records.grammar import Clause


@dataclass(frozen=True, slots=True)
class ParserExample:
    source: list[str]
    target: list[str]


def build_example(delexicalized: DelexicalizedInput, clauses: list[Clause]) -> ParserExample:
    """Values of ACCOUNTED_TYPES that no clause uses are labelled as background."""
    if not delexicalized.is_within_limits:
        raise ValueError("the text is longer than the model reads at once; label its items separately")
    background = build_background(delexicalized.symbols, grammar.serialize_clauses(clauses))
    target = grammar.serialize_clauses([*clauses, background] if background.fields else clauses)
    if len(target) >= grammar.MAX_OUTPUT_TOKENS:
        raise ValueError("the text orders more than the model writes at once; label its items separately")
    return ParserExample(delexicalized.symbols, target)


def build_background(source: list[str], action_symbols: list[str]) -> Clause:
    """Lists the values of ACCOUNTED_TYPES in `source` that are not in `action_symbols`."""
    background, used = Clause(grammar.BACKGROUND), set(action_symbols)
    for symbol in dict.fromkeys(source):
        if symbol not in used and (value_type := get_symbol_type(symbol)) in grammar.ACCOUNTED_TYPES:
            background.fields.setdefault(grammar.FIELD_OF_TYPE[value_type], []).append(symbol)
    return background
