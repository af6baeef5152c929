"""The served tagger in its trainable form, and its stored weights."""

from dataclasses import dataclass
from pathlib import Path

import orjson
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from model_export.incidents.config import STUDENT_CONFIG
from model_export.incidents.reader.network import TaggerNetwork
from streamer.tasks.incidents.reading.tagger import UNKNOWN_ID

STARTER_WEIGHTS = Path(__file__).parent / "starter_weights.safetensors"
_NEIGHBOUR_COUNT = 6
# Replacing one of these would change a value or negate a statement.
_PROTECTED_CHARACTERS = frozenset("零一二两三四五六七八九十百千万亿无未没不非")


@dataclass(frozen=True)
class Student:
    network: TaggerNetwork
    characters: str
    events: list[str]

    def save(self, path: Path) -> None:
        weights = {name: tensor.cpu().half() for name, tensor in self.network.state_dict().items()}
        save_file(weights, path, {"labels": orjson.dumps([self.characters, self.events]).decode()})


def load_student(path: Path = STARTER_WEIGHTS) -> Student:
    with safe_open(path, "pt") as file:
        characters, events = orjson.loads(file.metadata()["labels"])
    weights = load_file(path)
    network = TaggerNetwork(nn.Embedding(*weights["embedding.weight"].shape), STUDENT_CONFIG, len(events))
    network.load_state_dict(weights)
    return Student(network, characters, events)


def find_similar_characters(characters: str, vectors: Tensor) -> dict[str, str]:
    """Maps each Chinese character to its nearest neighbours. `vectors` has a row for each character id."""
    indices = [
        index
        for index, each in enumerate(characters)
        if "一" <= each <= "鿿" and each not in _PROTECTED_CHARACTERS
    ]
    units = nn.functional.normalize(vectors[UNKNOWN_ID + 1 :][indices], dim=1)
    neighbours = (units @ units.T).topk(min(len(indices), _NEIGHBOUR_COUNT + 1)).indices[:, 1:].tolist()
    return {
        characters[index]: "".join(characters[indices[each]] for each in row)
        for index, row in zip(indices, neighbours, strict=True)
    }
