"""Converts generated text with annotated spans into a training example."""

from model_export.commands.corpus.rendering import AnnotatedText
from streamer.tasks.commands.examples import ParserExample, build_example
from streamer.tasks.commands.preprocessing.delexicalization import delexicalize
from streamer.tasks.commands.preprocessing.lexer import Lexer
from streamer.tasks.commands.preprocessing.marks import MARK_TYPES
from streamer.tasks.commands.preprocessing.passage import OffsetRange, build_passage
from streamer.tasks.commands.records import grammar
from streamer.tasks.commands.records.grammar import Clause
from streamer.text.normalization import normalize_characters

_NAME_TYPES = {"place", "unknown", "word", "org", "n", "code", *MARK_TYPES}


def build_example_from_spans(annotated: AnnotatedText, lexer: Lexer) -> ParserExample:
    """Raises ValueError if the lexer's tokens do not align with the annotated spans."""
    passage = build_passage(normalize_characters(annotated.text), [(0, len(annotated.text))])
    delexicalized = delexicalize(lexer.tokenize(passage.text))
    token_spans = [
        passage.get_source_span(token.start, max(token.end, token.start + 1))
        for token in delexicalized.tokens
    ]
    # A mark shares its offset with the next token, which takes precedence here.
    token_at = {offset: index for index, span in enumerate(token_spans) for offset in range(*span)}

    def find_symbols(field: str, spans: list[OffsetRange]) -> list[str]:
        if field == grammar.MARK:
            return [
                delexicalized.symbols[index]
                for index, token in enumerate(delexicalized.tokens)
                if token.type in MARK_TYPES
                and any(
                    start < token_spans[index][0] + len(token.text) and token_spans[index][0] < end
                    for start, end in spans
                )
            ]
        found: list[str] = []
        for start, end in spans:
            indices = sorted({token_at[offset] for offset in range(start, end) if offset in token_at})
            tokens = [delexicalized.tokens[index] for index in indices]
            if field in grammar.NAME_FIELDS:
                token_text = annotated.text[token_spans[indices[0]][0] : token_spans[indices[-1]][1]]
                if (
                    token_text.removesuffix("站") != annotated.text[start:end]
                    or {t.type for t in tokens} - _NAME_TYPES
                ):
                    raise ValueError(f"{field} {annotated.text[start:end]} is read as {tokens}")
                return delexicalized.symbols[indices[0] : indices[-1] + 1]
            expected_type = grammar.MARKED_VALUES.get(field, field)
            if not any(token.type == expected_type for token in tokens) or {t.type for t in tokens} - {
                expected_type,
                "word",
            }:
                raise ValueError(f"{field} {annotated.text[start:end]} is read as {tokens}")
            found += [
                delexicalized.symbols[index]
                for index in indices
                if delexicalized.tokens[index].type == expected_type
            ]
        return list(dict.fromkeys(found))

    clauses = [
        Clause(
            action.kind,
            {
                field: symbols
                for field, spans in action.fields.items()
                if (symbols := find_symbols(field, spans)) or field != grammar.MARK
            },
            action.modality,
        )
        for action in annotated.actions
    ]
    owners: dict[int, tuple[OffsetRange, Clause]] = {}
    for clause, action in zip(list(clauses), annotated.actions, strict=True):
        for span in action.fields.get("train", ())[:1]:
            # The lexer chains G1次、G2次 into one value, which then cannot be split between actions.
            first_span, owner = owners.setdefault(token_at[span[0]], (span, clause))
            if first_span != span and (owner.kind, owner.modality) != (clause.kind, clause.modality):
                raise ValueError("one chain of trains is in actions of two kinds")
            if first_span != span:
                clauses = [other for other in clauses if other is not clause]
        if "through" in clause.fields and clause.fields["through"] == clause.fields["date"]:
            del clause.fields["through"]  # the lexer took the whole range as one date
    return build_example(delexicalized, clauses)
