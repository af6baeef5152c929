"""The grammar of the parser model's output sequences.

    [prohibit] [suspend] <negation:0> <train:0> <date:0> [from] <place:0> [background] <train:1> <condition:0>

A kind starts an action, and a modal kind may precede it. A placeholder's type determines its field, except
after a marker such as [from], whose value may also be words copied from the input. A mark in an action is
a word that makes the action modal or gives its exception. [background] lists the values of no action and
the harmless marks. [unsupported] says that the text orders something that no action can hold.
"""

from dataclasses import dataclass, field

from streamer.tasks.commands.preprocessing.delexicalization import get_symbol_type
from streamer.tasks.commands.preprocessing.marks import MARK_TYPES
from streamer.tasks.commands.schema import ACTION_KINDS, MODAL_KINDS

MAX_OUTPUT_TOKENS = 200
BACKGROUND, UNSUPPORTED = "background", "unsupported"
MARK = "mark"
_VALUE_TYPES = (
    *("train", "date", "duration", "stock", "direction", "post", "track", "switch", "nth", "speed"),
    *("number", "item"),
)
FIELD_OF_TYPE = {**{name: name for name in _VALUE_TYPES}, **dict.fromkeys(MARK_TYPES, MARK)}
MARKED_VALUES = {
    **{"previous": "stock", "start": "time", "end": "time", "start_train": "train"},
    **{"through": "date", "without": "date"},
}
NAME_FIELDS = ("from", "to", "issuer")
TRAIN_CLASSES = ("passenger", "freight", "multiple_unit")
FLAGS = (
    *("next_day", "alternate_days", "overnight", "adjacent", "both_tracks", *TRAIN_CLASSES),
    *("receipt", "further_order", "daily", "excepted"),
)
FIELD_ORDER = (
    *(MARK, "train", "date", "through", "duration", "without", "next_day", "alternate_days", "overnight"),
    *("from", "to", "stock", "previous", "direction", "adjacent", "both_tracks", "post", "track", "switch"),
    *(*TRAIN_CLASSES, "nth", "speed", "receipt", "start_train", "start", "end", "further_order", "daily"),
    *("excepted", "number", "item", "issuer"),
)
# Every value of these types must be in an action or in the background.
ACCOUNTED_TYPES = (
    "train",
    "date",
    "post",
    "speed",
    "direction",
    "track",
    "switch",
    "nth",
    "duration",
    *MARK_TYPES,
)
_CLAUSE_KINDS = (*ACTION_KINDS, BACKGROUND, UNSUPPORTED)
MARKERS = tuple(f"[{name}]" for name in (*_CLAUSE_KINDS, *MARKED_VALUES, *NAME_FIELDS, *FLAGS))

_MARKER_NAMES = {marker: marker[1:-1] for marker in MARKERS}
_TYPED_FIELDS = frozenset(FIELD_OF_TYPE.values())


@dataclass
class Clause:
    """One action, or the background, with symbols as its field values."""

    kind: str
    fields: dict[str, list[str]] = field(default_factory=dict)
    modality: str | None = None  # one of MODAL_KINDS; `kind` is then the action's `of`


def serialize_clauses(clauses: list[Clause]) -> list[str]:
    symbols = []
    for clause in clauses:
        symbols += [f"[{kind}]" for kind in (clause.modality, clause.kind) if kind]
        for name in FIELD_ORDER:
            if name in clause.fields:
                symbols += [] if name in _TYPED_FIELDS else [f"[{name}]"]
                symbols += clause.fields[name]
    return symbols


def parse_clauses(symbols: list[str]) -> tuple[list[Clause], bool]:
    """Returns the clauses, and whether all of `symbols` conform to the grammar."""
    clauses: list[Clause] = []
    open_field, modality, well_formed = None, None, True
    for symbol in symbols:
        marker, value_type = _MARKER_NAMES.get(symbol), get_symbol_type(symbol)
        if marker in MODAL_KINDS:
            well_formed &= modality is None
            modality = marker
        elif marker in _CLAUSE_KINDS:
            is_action = marker in ACTION_KINDS and marker != "amend"
            well_formed &= is_action or modality is None
            clauses.append(Clause(str(marker), {}, modality if is_action else None))
            open_field = modality = None
        elif not clauses or modality:
            well_formed = False
        elif marker:
            well_formed &= marker not in clauses[-1].fields
            clauses[-1].fields[marker] = []
            open_field = marker
        elif open_field and MARKED_VALUES.get(open_field) == value_type:
            clauses[-1].fields[open_field].append(symbol)
            open_field = None
        elif open_field in NAME_FIELDS and value_type not in _VALUE_TYPES:
            clauses[-1].fields[open_field].append(symbol)
        elif value_type in FIELD_OF_TYPE:
            clauses[-1].fields.setdefault(FIELD_OF_TYPE[value_type], []).append(symbol)
            open_field = None
        else:
            well_formed = False
    has_all_values = all(
        value or name in FLAGS for clause in clauses for name, value in clause.fields.items()
    )
    return clauses, well_formed and has_all_values and modality is None
