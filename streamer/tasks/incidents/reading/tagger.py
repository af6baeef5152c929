"""Runs the tagger, which gives each character a role and a scope. Digits are masked in its input."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from streamer.config.groups import DeviceConfig
from streamer.inference.batching import batch_by_padded_tokens, pad_sequences
from streamer.inference.model_directory import ModelDirectory
from streamer.inference.predictors import UnitFloat
from streamer.inference.sessions import get_batch_token_budget, open_session
from streamer.tasks.incidents.event_probabilities import select_probable_events
from streamer.tasks.incidents.reading.roles import Relation, ReportKind, Role

GRAPH_FILE, CHARACTERS_FILE = "reader.onnx", "characters.txt"
PADDING_ID, UNKNOWN_ID = 0, 1
WINDOW_LENGTH = 500
SCOPE_LEVELS = 10
# A less probable label is not a doubt.
MIN_ALTERNATIVE_PROBABILITY = 0.15
_CPU_BATCH_TOKENS = 2048
_DIGIT_MASK = str.maketrans("0123456789", "3" * 10)
_BOUNDARIES = ("。", ";", ",")

RoleIndex = Annotated[int, Meta(ge=0, lt=len(Role))]
RelationIndex = Annotated[int, Meta(ge=0, lt=len(Relation))]
Index = Annotated[int, Meta(ge=0, lt=WINDOW_LENGTH)]
# Offset; best role other than HARMLESS, and its probability; probability of HARMLESS; second role, if it is
# probable enough; lowest, best and highest probable relation; implied count.
TokenTag = tuple[
    Index, RoleIndex, UnitFloat, UnitFloat, RoleIndex, RelationIndex, RelationIndex, RelationIndex, Index
]


class WindowTags(Struct, array_like=True):
    tokens: list[TokenTag]  # only those that may have a role
    scope: Annotated[str, Meta(pattern="^[0-9]+$")]  # for each character, 0 (in scope) to 9 (out of scope)
    kinds: Annotated[list[UnitFloat], Meta(min_length=len(ReportKind), max_length=len(ReportKind))]
    events: dict[str, UnitFloat] = {}  # empty unless the model directory lists `reader_events`

    @property
    def report_probability(self) -> float:
        return self.kinds[ReportKind.REPORT] + self.kinds[ReportKind.FOLLOW_UP]


def mask_digits(text: str) -> str:
    """The lexer reads the values, so reports that differ only in their digits share a prediction."""
    return text.translate(_DIGIT_MASK)


def split_windows(text: str) -> Iterator[str]:
    """Yields all of `text` in windows of at most WINDOW_LENGTH, split between sentences if possible."""
    start = 0
    while (remaining_length := len(text) - start) > WINDOW_LENGTH:
        limit = start + min(WINDOW_LENGTH, (remaining_length + 1) // 2 + WINDOW_LENGTH // 5)
        ends = (text.rfind(boundary, limit - WINDOW_LENGTH // 3, limit) + 1 for boundary in _BOUNDARIES)
        end = next(filter(None, ends), limit)
        yield text[start:end]
        start = end
    yield text[start:] or " "


class CharacterVocabulary:
    def __init__(self, characters: str) -> None:
        self.characters = characters
        self._ids = np.full(0x10000, UNKNOWN_ID, dtype=np.int64)
        self._ids[list(map(ord, characters))] = np.arange(len(characters)) + UNKNOWN_ID + 1

    def encode(self, text: str) -> NDArray[np.int64]:
        code_points = np.frombuffer(text.encode("utf-32-le", "replace"), dtype=np.uint32)
        return self._ids[np.minimum(code_points, 0xFFFF)]


class MentionTagger:
    def __init__(self, directory: ModelDirectory, device_config: DeviceConfig) -> None:
        self._vocabulary = CharacterVocabulary((directory.path / CHARACTERS_FILE).read_text(encoding="utf-8"))
        self._events: list[str] = directory.config.get("reader_events", [])
        self._session = open_session(directory.path / GRAPH_FILE, device_config)
        self._budget = get_batch_token_budget(self._session, _CPU_BATCH_TOKENS)

    def predict(self, windows: Sequence[str]) -> list[WindowTags]:
        predictions: dict[int, WindowTags] = {}
        for batch in batch_by_padded_tokens(list(map(len, windows)), self._budget):
            tags = self._tag_batch([windows[index] for index in batch])
            predictions.update(zip(batch, tags, strict=True))
        return [predictions[index] for index in range(len(windows))]

    def _tag_batch(self, windows: Sequence[str]) -> list[WindowTags]:
        rows = list(map(self._vocabulary.encode, windows))
        lengths = np.array(list(map(len, rows)), dtype=np.int32)
        inputs = {"characters": np.ascontiguousarray(pad_sequences(rows, PADDING_ID).T), "lengths": lengths}
        outputs = self._session.run(None, inputs)
        if not self._events:
            return decode_outputs(lengths, *outputs)
        tags = decode_outputs(lengths, *outputs[:-1])
        for each, events in zip(tags, select_probable_events(outputs[-1], self._events), strict=True):
            each.events = events
        return tags


def decode_outputs(
    lengths: NDArray[np.int32],
    roles: NDArray[np.float32],
    relations: NDArray[np.float32],
    counts: NDArray[np.float32],
    scopes: NDArray[np.float32],
    kinds: NDArray[np.float32],
) -> list[WindowTags]:
    """The arguments after `lengths` are probabilities. All but `kinds` are indexed by offset, then row."""
    is_tagged = (roles[..., Role.HARMLESS].T <= 1 - MIN_ALTERNATIVE_PROBABILITY) & (
        np.arange(len(roles)) < lengths[:, None]
    )
    rows, offsets = is_tagged.nonzero()
    token_roles, token_relations = roles[offsets, rows].astype(np.float64).round(2), relations[offsets, rows]
    token_indices = np.arange(len(rows))
    harmless = token_roles[:, Role.HARMLESS].copy()
    token_roles[:, Role.HARMLESS] = 0
    best_roles = token_roles.argmax(1)
    best_probabilities = token_roles[token_indices, best_roles]
    token_roles[token_indices, best_roles] = 0
    is_probable = token_relations >= MIN_ALTERNATIVE_PROBABILITY
    columns = (
        offsets,
        best_roles,
        best_probabilities,
        harmless,
        token_roles.argmax(1) * (token_roles.max(1) >= MIN_ALTERNATIVE_PROBABILITY),
        is_probable.argmax(1),
        token_relations.argmax(1),
        len(Relation) - 1 - is_probable[:, ::-1].argmax(1),
        counts[offsets, rows].argmax(1),
    )
    tokens = list(zip(*(column.tolist() for column in columns), strict=True))
    ends = is_tagged.sum(1).cumsum().tolist()
    levels = (np.minimum(scopes.T * SCOPE_LEVELS, SCOPE_LEVELS - 1) + ord("0")).astype(np.uint8)
    return [
        WindowTags(tokens[start:end], row_levels[:length].tobytes().decode(), row_kinds)
        for start, end, row_levels, length, row_kinds in zip(
            [0, *ends], ends, levels, lengths, kinds.astype(np.float64).round(2).tolist(), strict=False
        )
    ]
