"""The extracted facts, and the uncertainties that each give alternative values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.incidents.facts.totals import Total
from streamer.tasks.incidents.reading.mentions import Mention
from streamer.tasks.incidents.reading.trains import FREIGHT, PASSENGER

# The figures that a rule can set a minimum for.
MEASURES = (
    "deaths",
    "serious_injuries",
    "loss_yuan",
    "passenger_derailed",
    "freight_derailed",
    "interruption_minutes",
    "both_tracks_minutes",
    "passenger_delay_minutes",
    "freight_delay_minutes",
    "outage_minutes",
    "coaches_detached",
    "coaches_scrapped",
    "coaches_heavily_damaged",
    "locomotives_heavily_damaged",
    "locomotives_moderately_damaged",
    "unit_cars_moderately_damaged",
)
# The settings that a rule can ask for. The first value holds where the report is silent.
SETTINGS = {
    "line": ("other", "busy"),
    "train": (FREIGHT, PASSENGER),
    "track": ("main", "siding"),
    "catenary": ("in_place", "removed"),
    "connection": ("none", "busy_trunk"),
}
# If one of these is unknown, `max_grade` assumes the worst.
_UNBOUNDED_MEASURES = ("deaths", "serious_injuries", "passenger_derailed", "freight_derailed")
# The server finds this text in stored records, and resolves the doubt with its running toll.
ADDITION_DETAIL = "adds to a figure from an earlier report"

FactValues = dict[str, float | str]


@dataclass(slots=True)
class ExtractedFact:
    name: str
    value: float | str
    start: int
    end: int
    mentions: Sequence[Mention] = ()  # the figures that make up `value`
    is_addition: bool = False


@dataclass(slots=True)
class FactUncertainty:
    """Causes review only if the grade would be different with `values` or `event`."""

    reason: ReviewReason
    values: FactValues = field(default_factory=dict)
    event: str | None = None
    lowers: bool = False  # a lower alternative, which `max_grade` ignores
    # An open-ended loss or duration would allow every grade. It raises `max_grade` to the next one only.
    is_open_ended: bool = False


@dataclass
class ReportFindings:
    facts: list[ExtractedFact] = field(default_factory=list)
    values: FactValues = field(default_factory=dict)
    uncertainties: list[FactUncertainty] = field(default_factory=list)
    states_casualties: bool = False  # even if only to say that there were none
    mentions_derailment: bool = False
    mentions_delay: bool = False
    mentions_person: bool = False

    def add_setting(self, name: str, value: str, start: int, end: int) -> None:
        self.facts.append(ExtractedFact(name, value, start, end))
        self.values[name] = value

    def add_total(self, name: str, total: Total, unknown_code: ReviewCode, *, measure: str = "") -> None:
        """Records the fact and its uncertainties. `measure` is the rule table's name, if not `name`."""
        measure = measure or name
        if total.mentions and (total.value or all(each.quantity.high < inf for each in total.mentions)):
            self.facts.append(
                ExtractedFact(name, total.value, total.start, total.end, total.mentions, total.is_addition)
            )
            self.values[measure] = max(total.value, self.get_measure(measure))
        if total.high == inf:
            self.add_uncertainty(ReviewReason(unknown_code), **{measure: inf})
        elif total.high > total.value:
            reason = ReviewReason(ReviewCode.FIGURE_UNCERTAIN, f"{name} may be up to {total.high:.0f}")
            self.add_uncertainty(reason, **{measure: total.high})
        if total.low < total.value:
            reason = ReviewReason(ReviewCode.FIGURE_UNCERTAIN, f"{name} may be only {total.low:.0f}")
            self.add_lower_alternative(reason, **{measure: total.low})
        if total.is_addition:
            reason = ReviewReason(ReviewCode.FIGURE_UNCERTAIN, f"{name} {ADDITION_DETAIL}")
            self.uncertainties.append(FactUncertainty(reason, {measure: inf}, is_open_ended=True))

    def add_train_total(self, name: str, train: str | None, total: Total, unknown_code: ReviewCode) -> None:
        """A train of unknown class is taken for freight, whose thresholds are the higher."""
        if train:
            self.add_total(f"{train}_{name}", total, unknown_code)
            return
        self.add_total(name, total, unknown_code, measure=f"{FREIGHT}_{name}")
        self.add_uncertainty(
            ReviewReason(ReviewCode.TRAIN_CLASS_UNKNOWN), **{f"{PASSENGER}_{name}": total.high}
        )

    def get_measure(self, name: str) -> float:
        return float(self.values.get(name, 0))

    def add_uncertainty(self, reason: ReviewReason, **values: float | str) -> None:
        is_open_ended = any(
            value == inf and name not in _UNBOUNDED_MEASURES for name, value in values.items()
        )
        self.uncertainties.append(FactUncertainty(reason, values, is_open_ended=is_open_ended))

    def add_lower_alternative(self, reason: ReviewReason, **values: float | str) -> None:
        self.uncertainties.append(FactUncertainty(reason, values, lowers=True))
