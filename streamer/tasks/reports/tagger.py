"""Runs the BERT-BiGRU-CRF tagger. One pass outputs the entities and the graph's initial node vectors."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamer.config.groups import DeviceConfig
from streamer.inference.batching import batch_by_padded_tokens, pad_sequences
from streamer.inference.sessions import get_batch_token_budget, open_device_session
from streamer.tasks.reports.document import ReportDocument

GRAPH_NAME, CHARACTERS_FILE = "tagger", "characters.txt"
PAD, UNKNOWN, BEGIN, STOP = range(4)
OUTSIDE = 0  # followed by a B tag and an I tag for each entity type
CPU_BATCH_TOKENS = 512
FloatArray = NDArray[np.float32]


class EntityMention(NamedTuple):
    start: int
    end: int
    type: str


@dataclass(frozen=True)
class TaggerOutput:
    mentions: list[EntityMention]  # in order
    entity_vectors: dict[str, FloatArray]  # by text: the mean over its mentions
    sentence_vectors: FloatArray


def build_character_ids(characters: str) -> dict[str, int]:
    ids = {character: index for index, character in enumerate(characters, STOP + 1)}
    return {character.upper(): index for character, index in ids.items()} | ids


def encode_passage(passage: str, ids: Mapping[str, int]) -> list[int]:
    return [BEGIN, *(ids.get(character, UNKNOWN) for character in passage), STOP]


class EntityTagger:
    def __init__(self, directory: Path, config: Mapping[str, Any], device_config: DeviceConfig) -> None:
        self._session = open_device_session(directory, GRAPH_NAME, device_config)
        self._budget = get_batch_token_budget(self._session, CPU_BATCH_TOKENS)
        self._ids = build_character_ids((directory / CHARACTERS_FILE).read_text(encoding="utf-8"))
        self._types: list[str] = config["types"]
        self._transitions = np.array(config["transitions"], np.float32)

    def tag(self, document: ReportDocument) -> TaggerOutput:
        passages, sentences = document.pack_passages(), np.array(document.sentences, order="F")
        rows = [encode_passage(document.text[start:end], self._ids) for start, end in passages]
        mentions: list[EntityMention] = []
        vector_sums: dict[str, FloatArray] = {}
        sentence_vectors: dict[int, FloatArray] = {}
        for batch in batch_by_padded_tokens(list(map(len, rows)), self._budget):
            ids = pad_sequences([rows[index] for index in batch], PAD)
            feed = {"tokens": ids, "mask": (ids != PAD).astype(np.int32)}
            for index, states, scores in zip(batch, *self._session.run(None, feed), strict=True):
                start, end = passages[index]
                local_spans = sentences[slice(*sentences[:, 0].searchsorted((start, end)))] - start
                scores = scores[1 : 1 + end - start]
                scores[local_spans[:, 0], 2::2] = -np.inf  # an entity cannot cross a sentence boundary
                states, tags = states[1:], decode_viterbi(scores, self._transitions)
                for local_start, local_end, entity_type in extract_mentions(tags, self._types):
                    mentions.append(EntityMention(start + local_start, start + local_end, entity_type))
                    name = document.text[start + local_start : start + local_end]
                    vector_sums[name] = states[local_start:local_end].mean(0) + vector_sums.get(name, 0)
                for local_start, local_end in local_spans:
                    sentence_vectors[start + local_start] = states[local_start:local_end].mean(0)
        counts = Counter(document.text[start:end] for start, end, _ in sorted(mentions))
        entity_vectors = {name: vector_sums[name] / np.float32(count) for name, count in counts.items()}
        vectors = np.stack([sentence_vectors[start] for start, _ in document.sentences])
        return TaggerOutput(sorted(mentions), entity_vectors, vectors)


def decode_viterbi(scores: FloatArray, transitions: FloatArray) -> list[int]:
    """Returns the Viterbi path. The initial state is OUTSIDE."""
    best_scores, backpointers = transitions[OUTSIDE] + scores[0], []
    for score in scores[1:]:
        path_scores = best_scores[:, None] + transitions
        backpointers.append(path_scores.argmax(0))
        best_scores = path_scores.max(0) + score
    tags = [int(best_scores.argmax())]
    for backpointer in reversed(backpointers):
        tags.append(int(backpointer[tags[-1]]))
    return tags[::-1]


def extract_mentions(tags: Sequence[int], types: Sequence[str]) -> Iterator[EntityMention]:
    for start, tag in enumerate(tags):
        if tag % 2:
            end = start + 1
            while end < len(tags) and tags[end] == tag + 1:
                end += 1
            yield EntityMention(start, end, types[tag // 2])
