"""Saves and loads a parser's torch weights."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from transformers import BartForConditionalGeneration

from model_export.commands.head import OnePassParser, SlotHead
from streamer.tasks.commands.preprocessing.vocabulary import Vocabulary

HEAD_FILE = "head.safetensors"


def save_weights(
    model: BartForConditionalGeneration, head: SlotHead | None, vocabulary: Vocabulary, output_directory: Path
) -> None:
    """Saves float16 weights, which halves the files. `model` and `head` are rounded to match them."""
    model.half().save_pretrained(output_directory)
    model.float()
    vocabulary.save(output_directory)
    (output_directory / HEAD_FILE).unlink(missing_ok=True)
    if head:
        save_file(head.half().state_dict(), output_directory / HEAD_FILE)
        head.float()


def load_parser(directory: Path) -> OnePassParser:
    bart = BartForConditionalGeneration.from_pretrained(directory, dtype=torch.float32)
    head = SlotHead(bart.config, Vocabulary.load(directory).marker_count)
    head.load_state_dict(load_file(directory / HEAD_FILE))
    return OnePassParser(bart, head).eval()
