"""Aligns a labelled command's values with the tokens of its text, to build a training example."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date
from itertools import product
from typing import Any, NoReturn

from streamer.tasks.commands.examples import ParserExample, build_example
from streamer.tasks.commands.labels import LabelledCommand
from streamer.tasks.commands.mark_alignment import align_marks
from streamer.tasks.commands.preprocessing.delexicalization import DelexicalizedInput, delexicalize
from streamer.tasks.commands.preprocessing.document import parse_document
from streamer.tasks.commands.preprocessing.layout import parse_layout
from streamer.tasks.commands.preprocessing.lexer import Lexer
from streamer.tasks.commands.preprocessing.marks import MARK_TYPES
from streamer.tasks.commands.preprocessing.passage import build_passage
from streamer.tasks.commands.records.actions import LIST_PARSERS, VALUE_PARSERS
from streamer.tasks.commands.records.flag_wording import FLAG_WORDING
from streamer.tasks.commands.records.grammar import MARK, MARKED_VALUES, UNSUPPORTED, Clause
from streamer.tasks.commands.records.plan import LIST_KEYS, NAME_KEYS, SINGLE_VALUE_FIELDS
from streamer.tasks.commands.records.qualifiers import FLAG_FIELDS, OTHER_TRACK
from streamer.tasks.commands.schema import PASSENGER_KINDS, ActionFields
from streamer.tasks.commands.values.date_expressions import DateExpression, expand_dates
from streamer.tasks.commands.values.listings import normalize_place_name
from streamer.tasks.commands.values.measures import parse_direction, parse_margin_meters, parse_post_meters
from streamer.tasks.commands.values.scope import parse_duration_days
from streamer.tasks.commands.values.stock import parse_stock
from streamer.tasks.commands.values.trains import expand_trains
from streamer.text.normalization import normalize_characters


def align_command(command: LabelledCommand, lexer: Lexer) -> ParserExample:
    """Raises ValueError, naming the field, if a labelled value does not occur in the text."""
    text, issued_on = command.request.text, command.request.issued_on
    document, layout = parse_document(text, lexer, issued_on), parse_layout(text)
    if not document.items or layout.is_whole_command():
        raise ValueError("the text is a whole command; give each of its items a row of its own")
    # The actions of a short list are labelled together, so its items form one example.
    is_list = len(document.items) > 1
    passage = (
        build_passage(layout.text, [(layout.body_start, len(text))]) if is_list else document.items[0].passage
    )
    delexicalized = delexicalize(lexer.tokenize(passage.text))
    issued_on = issued_on or document.date
    clauses = [_align_action(action, delexicalized, issued_on) for action in command.actions]
    for action, clause in zip(command.actions, clauses, strict=True):
        clause.fields |= _align_flags(action, passage.text)
        if marks := align_marks(action, clause, delexicalized, passage.text):
            clause.fields[MARK] = marks
    return build_example(delexicalized, [Clause(UNSUPPORTED)] if command.is_unsupported else clauses)


def _align_action(action: ActionFields, delexicalized: DelexicalizedInput, issued_on: date | None) -> Clause:
    fields: dict[str, list[str]] = {}
    values: dict[str, Any] = dict(action)
    for key, field, parse_values in (
        ("trains", "train", expand_trains),
        *((key, field, LIST_PARSERS[key]) for field, key in LIST_KEYS.items()),
    ):
        if key in values:
            texts = _get_token_texts(delexicalized, field)
            candidates = {symbol: set(parse_values(text)) for symbol, text in texts.items()}
            fields[field] = _find_covering_symbols(set(values[key]), candidates) or _raise_missing_value(
                key, values[key]
            )
    if days := action.get("dates") or ("revokes_date" in action and [action["revokes_date"]]):
        fields |= _align_dates(days, delexicalized, issued_on)
    for field, name_key in NAME_KEYS.items():
        if name_key in action:
            name = action[name_key]
            fields[field] = _align_name(delexicalized, name) or _raise_missing_value(name_key, name)
    if "stock" in action:
        fields["stock"] = _find_first_symbol(
            delexicalized, "stock", parse_stock, (action["stock"], action.get("units", []))
        ) or _raise_missing_value("stock` with its `units", action["stock"])
    if "direction" in values:
        fields |= _align_direction(values.pop("direction"), delexicalized)
    posts = values.get("km_from_m"), values.get("km_to_m")
    if margin_post := _find_first_symbol(delexicalized, "post", _parse_margin_range, posts):
        fields["post"] = margin_post
        del values["km_from_m"], values["km_to_m"]
    for key, field, _ in SINGLE_VALUE_FIELDS:
        if key in values:
            found = _find_first_symbol(
                delexicalized, MARKED_VALUES.get(field, field), VALUE_PARSERS[key], values[key]
            ) or _raise_missing_value(key, values[key])
            fields.setdefault(field, []).extend(found)
    return Clause(action["of"], fields, action["kind"]) if "of" in action else Clause(action["kind"], fields)


def _align_direction(direction: str, delexicalized: DelexicalizedInput) -> dict[str, list[str]]:
    """The direction is written, or is the other track of a written one (邻线), or is both (双线)."""
    if symbols := _find_first_symbol(delexicalized, "direction", parse_direction, direction):
        return {"direction": symbols}
    text = "".join(token.text for token in delexicalized.tokens)
    if direction == "both" and FLAG_WORDING["both_tracks"].search(text):
        return {"both_tracks": []}
    symbols = _find_first_symbol(delexicalized, "direction", parse_direction, OTHER_TRACK.get(direction))
    if not (symbols and FLAG_WORDING["adjacent"].search(text)):
        _raise_missing_value("direction", direction)
    return {"direction": symbols, "adjacent": []}


def _parse_margin_range(text: str) -> tuple[int, int] | None:
    post, margin = parse_post_meters(text), parse_margin_meters(text)
    return (max(0, post - margin), post + margin) if margin else None


def _align_flags(action: ActionFields, text: str) -> dict[str, list[str]]:
    flags: dict[str, list[str]] = {"excepted": []} if "excepted" in action else {}
    for flag, (key, value) in FLAG_FIELDS.items():
        if key == "direction" or action.get(key) != value:
            continue
        if FLAG_WORDING[flag].search(text):
            flags[flag] = []
        elif flag != "receipt" and not (
            flag == "further_order" and action.get("of", action["kind"]) in PASSENGER_KINDS
        ):
            # The expander derives a passenger order's open end from X日起, and 即时起 needs no flag.
            _raise_missing_value(key, value)
    return flags


def _raise_missing_value(key: str, value: object) -> NoReturn:
    raise ValueError(f"the text does not give the labelled `{key}`, {value}")


def _get_token_texts(delexicalized: DelexicalizedInput, token_type: str) -> dict[str, str]:
    pairs = zip(delexicalized.symbols, delexicalized.tokens, strict=True)
    return {symbol: token.text for symbol, token in pairs if token.type == token_type}


def _find_first_symbol(
    delexicalized: DelexicalizedInput, token_type: str, parse_value: Callable[[str], object], value: object
) -> list[str]:
    return [
        symbol
        for symbol, text in _get_token_texts(delexicalized, token_type).items()
        if parse_value(text) == value
    ][:1]


def _find_covering_symbols[T](expected: set[T], candidates: Mapping[str, set[T]]) -> list[str]:
    """Returns the symbols, in text order, whose values together equal `expected`; or an empty list."""
    selected_symbols: list[str] = []
    found: set[T] = set()
    for symbol, values in candidates.items():
        if values == expected and not selected_symbols:
            return [symbol]
        if values <= expected and values - found:
            selected_symbols.append(symbol)
            found |= values
    return selected_symbols if found == expected else []


def _align_dates(
    days: list[str], delexicalized: DelexicalizedInput, issued_on: date | None
) -> dict[str, list[str]]:
    texts, expected = _get_token_texts(delexicalized, "date"), set(days)
    durations = _get_token_texts(delexicalized, "duration")

    def expand(expression: DateExpression) -> set[str]:
        return set(expand_dates(expression, issued_on)[0])

    for is_next_day, is_alternate in product((False, True), repeat=2):
        flags: dict[str, list[str]] = {
            name: []
            for name, is_set in (("next_day", is_next_day), ("alternate_days", is_alternate))
            if is_set
        }
        plain = {symbol: DateExpression((text,), is_alternate, is_next_day) for symbol, text in texts.items()}
        if symbols := _find_covering_symbols(
            expected, {symbol: expand(each) for symbol, each in plain.items()}
        ):
            return {"date": symbols, **flags}
        for fields, expression in _list_modified_dates(plain, durations):
            if expand_dates(expression, issued_on, may_be_distant=True) == (sorted(expected), []):
                return fields | flags
    _raise_missing_value(
        "dates", f"from {min(expected)}" + ("" if issued_on else "; the row may need `issued_at`")
    )


def _list_modified_dates(
    plain: dict[str, DateExpression], durations: dict[str, str]
) -> Iterator[tuple[dict[str, list[str]], DateExpression]]:
    """Yields each way to extend or reduce one of the `plain` dates, with the clause fields that say so."""
    for symbol, expression in plain.items():
        forms = [({"date": [symbol]}, expression)]
        forms += [
            (
                {"date": [symbol], "duration": [duration]},
                expression._replace(duration_days=parse_duration_days(text)),
            )
            for duration, text in durations.items()
        ]
        forms += [
            (
                {"date": [symbol], "through": [last]},
                expression._replace(texts=(f"{expression.texts[0]}至{end.texts[0]}",)),
            )
            for last, end in plain.items()
            if last != symbol
        ]
        yield from forms
        yield {"date": [symbol], "overnight": []}, expression._replace(is_overnight=True)
        for (fields, form), (excluded, other) in product(forms, plain.items()):
            yield fields | {"without": [excluded]}, form._replace(excluded_text=other.texts[0])


def _align_name(delexicalized: DelexicalizedInput, name: str) -> list[str]:
    name = normalize_place_name(normalize_characters(name).upper())
    for first in range(len(delexicalized.tokens)):
        token_text = ""
        for last in range(first, len(delexicalized.tokens)):
            if delexicalized.tokens[last].type in MARK_TYPES:
                if last == first:
                    break
                continue
            token_text += delexicalized.tokens[last].text
            if normalize_place_name(token_text) == name:
                return delexicalized.symbols[first : last + 1]
            if not name.startswith(token_text):
                break
    return []
