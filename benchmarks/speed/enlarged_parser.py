"""Enlarges a parser without changing its predictions, so that a large size can be timed without training."""

import copy

import torch
from transformers import BartForConditionalGeneration

from model_export.commands.head import OnePassParser, SlotHead


@torch.no_grad()
def enlarge_parser(
    parser: OnePassParser, *, width: int, feed_forward_width: int, encoder_layers: int, decoder_layers: int
) -> OnePassParser:
    """Each state is repeated to fill `width`, and the added layers contribute nothing to the residual."""
    config = copy.deepcopy(parser.bart.config)
    factor = width // parser.bart.lm_head.in_features
    config.update({"d_model": width, "encoder_layers": encoder_layers, "decoder_layers": decoder_layers})
    for side in ("encoder", "decoder"):
        head_count = getattr(config, f"{side}_attention_heads") * factor
        config.update({f"{side}_attention_heads": head_count, f"{side}_ffn_dim": feed_forward_width})
    enlarged = OnePassParser(
        BartForConditionalGeneration(config), SlotHead(config, parser.head.markers.out_features)
    )
    originals = dict(parser.named_parameters())
    for name, parameter in enlarged.named_parameters():
        if (original := originals.get(name)) is not None:
            repeats = [
                1 if new == old else factor for new, old in zip(parameter.shape, original.shape, strict=True)
            ]
            is_matrix = parameter.ndim == 2 and not name.endswith(
                ("slots", "shared.weight", "positions.weight")
            )
            repeated = original.repeat(repeats) / (factor if is_matrix else 1)
            parameter.zero_()[tuple(map(slice, repeated.shape))] = repeated
        elif ".out_proj." in name or ".fc2." in name:
            parameter.zero_()
    for side in ("encoder", "decoder"):
        # The original last norm moves behind the added layers, whose own norms then change nothing.
        layers = getattr(enlarged.bart.model, side).layers
        first, last = layers[len(getattr(parser.bart.model, side).layers) - 1], layers[-1]
        first.final_layer_norm, last.final_layer_norm = last.final_layer_norm, first.final_layer_norm
    for parameter in last.final_layer_norm.parameters():
        parameter /= factor  # the output layer is tied to the repeated embeddings
    return enlarged.eval()
