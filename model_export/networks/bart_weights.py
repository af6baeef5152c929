"""Loads pretrained weights into a BART, and adapts its embeddings to a new vocabulary."""

import os
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer, BartConfig, BartForConditionalGeneration

from model_export.export.bart_graphs import ACTIVATIONS
from streamer.errors import SetupError

_CROSS_ATTENTION_INITIAL_SCALE = 0.1
_OUTPUT_INITIAL_SCALE = 0.25
_MAX_NARROW_WIDTH = 256


def load_bart(name: str, layers: tuple[int, int] | None = None) -> BartForConditionalGeneration:
    """Loads a BART; or, if `layers` is given, builds one from the lowest layers of a BERT."""
    try:
        model_type = BartConfig.get_config_dict(name)[0].get("model_type")
        load_options: dict[str, Any] = {"dtype": torch.float32, "use_safetensors": True}
        if model_type == "bart":
            model = BartForConditionalGeneration.from_pretrained(name, **load_options)
        elif model_type == "bert" and layers:
            model = _convert_bert_to_bart(AutoModel.from_pretrained(name, **load_options), *layers)
        else:
            raise ValueError(f"its model type is {model_type}")
    except (OSError, ValueError) as error:
        kind = "BART or BERT" if layers else "BART"
        raise SetupError(f"{name} is not a {kind} model with safetensors weights: {error}") from error
    if model.config.activation_function not in ACTIVATIONS:
        raise SetupError(f"{name} could not be exported: its activation is not {' or '.join(ACTIVATIONS)}.")
    return model


def load_tokenizer(name: str) -> Any:
    try:
        return AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise SetupError(f"The tokenizer of {name} cannot be loaded: {error}") from error


def tokenize_known_pieces(tokenizer: Any, words: Sequence[str]) -> list[list[int]]:
    pieces = tokenizer(list(words), add_special_tokens=False)["input_ids"]
    return [[piece for piece in each if piece != tokenizer.unk_token_id] for each in pieces]


@torch.no_grad()
def replace_embeddings(
    model: BartForConditionalGeneration,
    pieces: Sequence[Sequence[int]],
    fallback_embeddings: torch.Tensor | None = None,
) -> None:
    """Each entry is the mean of its old `pieces`; or, if it has none, its row of `fallback_embeddings`."""
    old = model.model.shared.weight.clone()
    new = old.mean(0).repeat(len(pieces), 1) if fallback_embeddings is None else fallback_embeddings
    for index, ids in enumerate(pieces):
        if ids:
            new[index] = old[list(ids)].mean(0)
    model.resize_token_embeddings(len(new), mean_resizing=False).weight.copy_(new)
    model.get_buffer("final_logits_bias").zero_()


def tune_for_cpu(model: BartForConditionalGeneration) -> None:
    """Together these double the speed of a small BART's training on a CPU."""
    if model.device.type != "cpu":
        return
    # A cached kernel holds buffers that grow with the width. At BERT's width, thousands take over 10 GB.
    kernels = 8192 if model.lm_head.in_features <= _MAX_NARROW_WIDTH else 64
    for kernel_cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(kernel_cache, str(kernels))
    model.set_attn_implementation("eager")
    # Autocast leaves embeddings in float32, and with them every mask and residual sum.
    for stack in (model.model.encoder, model.model.decoder):
        for table in (stack.embed_tokens, stack.embed_positions):
            table.register_forward_hook(_cast_for_autocast)


def _cast_for_autocast(_module: torch.nn.Module, _inputs: object, output: torch.Tensor) -> torch.Tensor:
    return output.bfloat16() if torch.is_autocast_enabled("cpu") else output


@torch.no_grad()
def _convert_bert_to_bart(
    bert: Any, encoder_layers: int, decoder_layers: int
) -> BartForConditionalGeneration:
    """BART's encoder layer has BERT's form, and its decoder layer adds only the cross-attention."""
    old = bert.config
    sizes = {"attention_heads": old.num_attention_heads, "ffn_dim": old.intermediate_size}
    config = {
        "vocab_size": old.vocab_size,
        "d_model": old.hidden_size,
        "encoder_layers": min(encoder_layers, old.num_hidden_layers),
        "decoder_layers": min(decoder_layers, old.num_hidden_layers),
        "max_position_embeddings": old.max_position_embeddings,
        "activation_function": old.hidden_act,
        "pad_token_id": 0,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
    }
    model = BartForConditionalGeneration(BartConfig.from_dict(config))
    embeddings = bert.embeddings
    model.model.shared.weight.copy_(embeddings.word_embeddings.weight)
    stacks: tuple[Any, Any] = (model.model.encoder, model.model.decoder)
    for stack in stacks:
        position_embeddings = (
            embeddings.position_embeddings.weight + embeddings.token_type_embeddings.weight[0]
        )
        stack.embed_positions.weight[stack.embed_positions.offset :] = position_embeddings
        stack.layernorm_embedding.load_state_dict(embeddings.LayerNorm.state_dict())
        for layer, source in zip(stack.layers, bert.encoder.layer, strict=False):
            _copy_layer(layer, source)
    for layer in stacks[1].layers[-1:]:
        # At BERT's scale, the initial output would almost always repeat the input token.
        layer.final_layer_norm.weight *= _OUTPUT_INITIAL_SCALE
        layer.final_layer_norm.bias *= _OUTPUT_INITIAL_SCALE
    return model


def _copy_layer(layer: Any, source: Any) -> None:
    bert_attention, in_decoder = source.attention, hasattr(layer, "encoder_attn")
    pairs = [
        (layer.fc1, source.intermediate.dense),
        (layer.fc2, source.output.dense),
        (layer.final_layer_norm, source.output.LayerNorm),
        # A decoder layer's first norm stays plain, so that it starts out computing what BERT's layer does.
        (
            layer.encoder_attn_layer_norm if in_decoder else layer.self_attn_layer_norm,
            bert_attention.output.LayerNorm,
        ),
    ]
    for attention in (layer.self_attn, layer.encoder_attn) if in_decoder else (layer.self_attn,):
        pairs += [(attention.q_proj, bert_attention.self.query), (attention.k_proj, bert_attention.self.key)]
        pairs += [
            (attention.v_proj, bert_attention.self.value),
            (attention.out_proj, bert_attention.output.dense),
        ]
    for new, old in pairs:
        new.load_state_dict(old.state_dict())
    if in_decoder:
        layer.encoder_attn.out_proj.weight *= _CROSS_ATTENTION_INITIAL_SCALE
        layer.encoder_attn.out_proj.bias.zero_()
