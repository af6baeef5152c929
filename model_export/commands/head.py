"""The one-pass head: learned slots that attend to the encoder's states, and point at source tokens."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional
from transformers import BartForConditionalGeneration

from streamer.tasks.commands.slots import CHANNEL_COUNT, SLOT_COUNT

POINTER_WIDTH = 64
_LAYER_COUNT = 2
_INITIAL_LOGIT = -4.0  # almost every decision is negative


class SlotAttention(nn.Module):
    def __init__(self, width: int, head_count: int) -> None:
        super().__init__()
        self.head_count = head_count
        self.q_proj, self.out_proj = nn.Linear(width, width), nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def forward(
        self, slots: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, mask: torch.Tensor | None = None
    ) -> torch.Tensor:
        queries, keys, values = (
            each.unflatten(-1, (self.head_count, -1)).transpose(1, 2)
            for each in (self.q_proj(slots), keys, values)
        )
        attended = functional.scaled_dot_product_attention(queries, keys, values, mask)
        return self.norm(slots + self.out_proj(attended.transpose(1, 2).flatten(2)))


class SlotLayer(nn.Module):
    def __init__(self, width: int, head_count: int, *, has_self_attention: bool) -> None:
        super().__init__()
        self.self_attention = SlotAttention(width, head_count) if has_self_attention else None
        if has_self_attention:
            self.k_proj, self.v_proj = nn.Linear(width, width), nn.Linear(width, width)
        self.source_attention = SlotAttention(width, head_count)
        self.fc1, self.fc2 = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.final_layer_norm = nn.LayerNorm(width)

    def forward(
        self, slots: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, mask: torch.Tensor
    ) -> torch.Tensor:
        if self.self_attention:
            slots = self.self_attention(slots, self.k_proj(slots), self.v_proj(slots))
        slots = self.source_attention(slots, keys, values, mask)
        return self.final_layer_norm(slots + self.fc2(functional.relu(self.fc1(slots))))


class SlotHead(nn.Module):
    def __init__(self, config: Any, marker_count: int) -> None:
        super().__init__()
        width = config.d_model
        self.slots = nn.Parameter(torch.randn(SLOT_COUNT, width))
        # The first layer's slots are constants, so they have nothing to exchange.
        self.layers = nn.ModuleList(
            SlotLayer(width, config.decoder_attention_heads, has_self_attention=index > 0)
            for index in range(_LAYER_COUNT)
        )
        # Each layer reuses the keys and values that the encoder graph computes for this decoder layer.
        self.decoder_layer_indices = [min(index, config.decoder_layers - 1) for index in range(_LAYER_COUNT)]
        self.markers = nn.Linear(width, marker_count)
        self.pointer_queries = nn.Linear(width, CHANNEL_COUNT * POINTER_WIDTH)
        self.pointer_keys = nn.Linear(width, POINTER_WIDTH)
        with torch.no_grad():
            self.markers.bias.fill_(_INITIAL_LOGIT)
            for layer, bias in ((self.pointer_queries, 1.0), (self.pointer_keys, _INITIAL_LOGIT)):
                layer.weight *= 0.3
                layer.bias.zero_()[::POINTER_WIDTH] = bias

    def forward(self, encoded: torch.Tensor, mask: torch.Tensor, decoder_layers: Any) -> torch.Tensor:
        """Returns logits of shape (batch, slot, column), in the layout of `streamer.tasks.commands.slots`."""
        slots = self.slots.expand(len(encoded), -1, -1)
        for layer, index in zip(self.layers, self.decoder_layer_indices, strict=True):
            attention = decoder_layers[index].encoder_attn
            slots = layer(slots, attention.k_proj(encoded), attention.v_proj(encoded), mask[:, None, None])
        queries = self.pointer_queries(slots).view(len(encoded), -1, POINTER_WIDTH)
        pointers = queries @ self.pointer_keys(encoded).mT
        return torch.cat([self.markers(slots), pointers.view(len(encoded), SLOT_COUNT, -1)], -1)


class OnePassParser(nn.Module):
    """A BART and the head on its encoder."""

    def __init__(self, bart: BartForConditionalGeneration, head: SlotHead) -> None:
        super().__init__()
        self.bart, self.head = bart, head

    def forward(self, **inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Returns the logits of the decoder and of the head."""
        output = self.bart(**inputs, use_cache=False)
        return output.logits, self.head(
            output.encoder_last_hidden_state, inputs["attention_mask"], self.bart.model.decoder.layers
        )
