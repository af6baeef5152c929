"""Creates the BART teacher, new or pretrained, and the DistilBART student that copies some of its layers."""

import copy
import math
import re
from dataclasses import dataclass
from pathlib import Path

import torch
from transformers import BartConfig, BartForConditionalGeneration, GenerationConfig

from model_export.networks.bart_weights import (
    load_bart,
    load_tokenizer,
    replace_embeddings,
    tokenize_known_pieces,
)
from streamer.errors import SetupError
from streamer.tasks.commands.preprocessing import vocabulary as vocabularies
from streamer.tasks.commands.preprocessing.delexicalization import MAX_INPUT_TOKENS, get_symbol_type
from streamer.tasks.commands.preprocessing.vocabulary import BEGIN, PAD, STOP, Vocabulary

HEAD_WIDTH = 32
POSITIONS = MAX_INPUT_TOKENS + 64  # splitting words into characters lengthens a training example
_TOKEN_IDS = {
    "pad_token_id": PAD,
    "bos_token_id": BEGIN,
    "eos_token_id": STOP,
    "decoder_start_token_id": BEGIN,
}
_EMBEDDING_SCALE = 0.06
_BERT_TEACHER_LAYERS = (12, 3)  # the encoder and decoder layers that a BERT initializes


def create_bart(
    vocabulary: Vocabulary, width: int, encoder_layers: int, decoder_layers: int
) -> BartForConditionalGeneration:
    sizes = {"attention_heads": width // HEAD_WIDTH, "ffn_dim": 3 * width}
    config = BartConfig.from_dict(
        {
            "vocab_size": len(vocabulary.entries),
            "d_model": width,
            "encoder_layers": encoder_layers,
            "decoder_layers": decoder_layers,
            "max_position_embeddings": POSITIONS,
            "dropout": 0.0,  # no generated example is seen twice
            "init_std": 0.04,
            "forced_eos_token_id": None,
            **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
            **_TOKEN_IDS,
        }
    )
    model = BartForConditionalGeneration(config)
    with torch.no_grad():
        model.model.shared.weight.copy_(_initialize_embeddings(vocabulary, width))
        model.model.shared.weight[:, :HEAD_WIDTH] = 0
        _initialize_local_attention(model)
    return model


def load_pretrained_teacher(name: str, vocabulary: Vocabulary) -> BartForConditionalGeneration:
    """Keeps the layers, and rebuilds the embeddings for our vocabulary from the ones it had."""
    model = load_bart(name, _BERT_TEACHER_LAYERS)
    if model.config.max_position_embeddings < POSITIONS:
        raise SetupError(f"The teacher {name} has too few positions; the parser needs {POSITIONS}.")
    old = model.model.shared.weight.detach()
    fallback_embeddings = _initialize_embeddings(vocabulary, old.shape[1]) * (old.std() / _EMBEDDING_SCALE)
    replace_embeddings(model, _map_pretrained_ids(name, vocabulary), fallback_embeddings)
    model.config.update({**_TOKEN_IDS, "forced_eos_token_id": None})
    model.generation_config = GenerationConfig.from_dict(_TOKEN_IDS)
    return model


def _map_pretrained_ids(name: str, vocabulary: Vocabulary) -> list[list[int]]:
    """Returns, for each entry of `vocabulary`, the pretrained token ids that represent it."""
    if (Path(name) / vocabularies.VOCABULARY_FILE).exists():
        ids = Vocabulary.load(Path(name)).ids
        return [[ids[entry]] if entry in ids else [] for entry in vocabulary.symbols] + [
            [ids[word]] if word in ids else [ids[character] for character in word if character in ids]
            for word in vocabulary.words
        ]
    return [[] for _ in vocabulary.symbols] + tokenize_known_pieces(load_tokenizer(name), vocabulary.words)


def _initialize_embeddings(vocabulary: Vocabulary, width: int) -> torch.Tensor:
    """Placeholders of one type share a component, and a word is initialized near its characters."""
    embeddings = torch.randn(len(vocabulary.entries), width)
    types: dict[str, torch.Tensor] = {}
    for index, entry in enumerate(vocabulary.entries):
        if (name := get_symbol_type(entry)) != "word":
            embeddings[index] = (embeddings[index] + types.setdefault(name, torch.randn(width))) / math.sqrt(
                2
            )
    for word in (word for word in vocabulary.words if len(word) > 1):
        related = [vocabulary.ids[piece] for piece in (word, *word)]
        embeddings[related[0]] = embeddings[related].sum(0) / math.sqrt(len(related))
    return embeddings * _EMBEDDING_SCALE


def _initialize_local_attention(model: BartForConditionalGeneration) -> None:
    """Sets sinusoidal positions in the first dimensions, and biases some heads towards adjacent tokens.

    From random weights, BART spends most of a short run learning token adjacency.
    """
    frequencies = 1.6 * 0.005 ** torch.linspace(0, 1, HEAD_WIDTH // 2)
    for stack, offsets in ((model.model.encoder, (-1, 1, 0)), (model.model.decoder, (-1,))):
        table = stack.embed_positions.weight
        angles = torch.arange(len(table))[:, None] * frequencies
        table.zero_()
        table[:, :HEAD_WIDTH] = (
            torch.stack([angles.cos(), angles.sin()], -1).flatten(1) * _EMBEDDING_SCALE * 1.6
        )
        for depth, layer in enumerate(stack.layers):
            for head, offset in enumerate(offsets):
                rows = slice(head * HEAD_WIDTH, (head + 1) * HEAD_WIDTH)
                phases = frequencies * offset * (depth + 1)
                rotation = torch.block_diag(
                    *(
                        torch.tensor([[phase.cos(), -phase.sin()], [phase.sin(), phase.cos()]])
                        for phase in phases
                    )
                )
                sharpness = 1.5 if offset and depth == 0 else 1.0
                layer.self_attn.q_proj.weight[rows, :HEAD_WIDTH] += sharpness * rotation
                layer.self_attn.k_proj.weight[rows, :HEAD_WIDTH] += sharpness * torch.eye(HEAD_WIDTH)


def map_layers(teacher_layers: int, student_layers: int) -> list[int]:
    """The paper's map, L·L_T/L_S − 1: the last teacher layer of each equal block."""
    if not 1 <= student_layers <= teacher_layers:
        raise SetupError(
            f"A student of {student_layers} layers cannot be taken from a teacher of {teacher_layers}."
        )
    return [layer * teacher_layers // student_layers - 1 for layer in range(1, student_layers + 1)]


@dataclass(frozen=True)
class LayerMapping:
    """For each of the student's layers, the teacher's layer that it comes from."""

    encoder: list[int]
    decoder: list[int]


def create_student(
    teacher: BartForConditionalGeneration, layers: LayerMapping, activation: str | None = None
) -> BartForConditionalGeneration:
    config = copy.deepcopy(teacher.config)
    config.update({"encoder_layers": len(layers.encoder), "decoder_layers": len(layers.decoder)})
    config.activation_function = activation or config.activation_function
    student = BartForConditionalGeneration(config)

    def map_layer_name(layer: re.Match[str]) -> str:
        return f"{layer[1]}.layers.{getattr(layers, layer[1])[int(layer[2])]}"

    weights = teacher.state_dict()
    student.load_state_dict(
        {
            name: weights[re.sub(r"(encoder|decoder)\.layers\.(\d+)", map_layer_name, name)]
            for name in student.state_dict()
        }
    )
    return student
