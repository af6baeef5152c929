"""Builds an action from its plan, by parsing the selected tokens and recording their spans."""

from collections.abc import Callable, Mapping
from datetime import date
from functools import lru_cache

from streamer.schema.envelope import Span
from streamer.schema.review_reasons import ReviewReason
from streamer.tasks.commands.preprocessing.lexer import Token
from streamer.tasks.commands.preprocessing.passage import Passage
from streamer.tasks.commands.records.plan import ActionKey, IntegerKey, ListKey, PlannedAction, TextKey
from streamer.tasks.commands.records.qualifiers import add_qualifiers
from streamer.tasks.commands.schema import Action, ActionDetails
from streamer.tasks.commands.values import listings, measures, scope, stock, trains
from streamer.tasks.commands.values.date_expressions import DateExpression, expand_dates

_TEXT_PARSERS: dict[TextKey, Callable[[str], str]] = {
    "from": listings.normalize_place_name,
    "to": listings.normalize_place_name,
    "previous_stock": lambda text: stock.parse_stock(text)[0],
    "start_time": measures.parse_time_of_day,
    "end_time": measures.parse_time_of_day,
    "start_train": lambda text: trains.expand_trains(text)[0],
    "revokes": str,
    "revokes_issuer": listings.normalize_place_name,
    "revokes_item": lambda text: text.strip("第项条"),
}
_INTEGER_PARSERS: dict[IntegerKey, Callable[[str], int]] = {
    "km_from_m": measures.parse_post_meters,
    "km_to_m": measures.parse_post_meters,
    "speed_kmh": measures.parse_speed_kmh,
    "nth_train": scope.parse_nth_train,
}
LIST_PARSERS: dict[ListKey, Callable[[str], list[str]]] = {
    "tracks": scope.parse_tracks,
    "switches": scope.parse_switches,
}
# The parser of each single-valued key.
VALUE_PARSERS: Mapping[ActionKey, Callable[[str], object]] = dict(
    [*_TEXT_PARSERS.items(), *_INTEGER_PARSERS.items(), ("direction", measures.parse_direction)]
)
_MAX_CACHED_DATE_CHARACTERS = 24  # a longer expression can expand to thousands of dates
_MAX_CACHED_TRAIN_CHARACTERS = 100


class ActionBuilder:
    def __init__(self, cache_entries: int) -> None:
        """Dates, trains and units recur in many commands, so `cache_entries` of each are memoized."""
        self._parse_stock_cached = lru_cache(cache_entries)(stock.parse_stock)
        self._parse_trains_cached = lru_cache(cache_entries)(trains.parse_trains)
        self._expand_dates_cached = lru_cache(cache_entries)(expand_dates)

    def build_action(
        self,
        planned: PlannedAction,
        passage: Passage,
        tokens: list[Token],
        issued_on: date | None,
        review_reasons: list[ReviewReason],
    ) -> Action:
        """Appends a reason to `review_reasons` for each invalid train number or date."""
        details: ActionDetails = {}
        spans: dict[str, list[Span]] = {}
        for key, token_ranges in planned.token_ranges.items():
            texts, key_spans = [], []
            for first, last in token_ranges:
                start, end = tokens[first].start, tokens[last].end
                texts.append(passage.text[start:end])
                key_spans.append(passage.get_source_span(start, end))
            spans[key] = key_spans
            match key:
                case "trains":
                    is_cacheable = len(text := "-".join(texts)) <= _MAX_CACHED_TRAIN_CHARACTERS
                    parse_trains = self._parse_trains_cached if is_cacheable else trains.parse_trains
                    numbers, train_reasons = parse_trains(text)
                    details[key] = numbers.copy()
                    review_reasons += train_reasons
                case "dates" | "revokes_date":
                    if not (
                        iso_dates := self._resolve_dates(planned, texts, tokens, issued_on, review_reasons)
                    ):
                        del spans[key]
                    elif key == "dates":
                        details[key] = iso_dates.copy()
                    else:
                        details[key] = iso_dates[0]
                case "stock":
                    details[key], units = self._parse_stock_cached(texts[0])
                    if units:
                        details["units"], spans["units"] = units.copy(), key_spans
                case "direction":
                    details[key] = measures.parse_direction(texts[0])
                case "tracks" | "switches":
                    details[key] = list(
                        dict.fromkeys(name for text in texts for name in LIST_PARSERS[key](text))
                    )
                case "km_from_m" | "km_to_m" | "speed_kmh" | "nth_train":
                    details[key] = _INTEGER_PARSERS[key](texts[0])
                case _:
                    details[key] = _TEXT_PARSERS[key](texts[0])
        action: Action = {"kind": planned.kind, **details, "spans": spans, "status": "ok", "review": []}
        if "km_from_m" in details:
            _apply_margin(
                action,
                [
                    tokens[ranges[0][0]].text
                    for key, ranges in planned.token_ranges.items()
                    if key.startswith("km_")
                ],
            )
        if planned.flags or planned.modality or planned.is_open_ended or "start_train" in details:
            review_reasons += add_qualifiers(action, planned, passage, tokens)
        return action

    def _resolve_dates(
        self,
        planned: PlannedAction,
        texts: list[str],
        tokens: list[Token],
        issued_on: date | None,
        review_reasons: list[ReviewReason],
    ) -> list[str]:
        modifiers = {name: tokens[index].text for name, index in planned.date_modifiers.items()}
        if "through" in modifiers:
            texts[-1] += f"至{modifiers['through']}"
        expression = DateExpression(
            tuple(texts),
            "alternate_days" in planned.flags,
            "next_day" in planned.flags,
            scope.parse_duration_days(modifiers["duration"]) if "duration" in modifiers else 0,
            "overnight" in planned.flags and "daily" not in planned.flags,  # each date has its own night
            modifiers.get("without", ""),
        )
        is_cacheable = sum(map(len, texts)) <= _MAX_CACHED_DATE_CHARACTERS
        expand = self._expand_dates_cached if is_cacheable else expand_dates
        iso_dates, date_reasons = expand(expression, issued_on, planned.kind in ("revoke", "amend"))
        review_reasons += date_reasons
        return iso_dates


def _apply_margin(action: Action, post_texts: list[str]) -> None:
    """`K98+200前后各1km` is the section from 97200 to 99200."""
    if margin := max(map(measures.parse_margin_meters, post_texts)):
        posts = action["km_from_m"], action.get("km_to_m", action["km_from_m"])
        action["km_from_m"], action["km_to_m"] = max(0, min(posts) - margin), max(posts) + margin
        action["spans"].setdefault("km_to_m", action["spans"]["km_from_m"])
