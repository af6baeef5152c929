"""The generator: a BART with a domain vocabulary and a copy head."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import nn
from transformers import BartForConditionalGeneration

from model_export.literature.config import TrainingConfig
from model_export.literature.pointer import CopyHead
from model_export.networks.bart_weights import (
    load_bart,
    load_tokenizer,
    replace_embeddings,
    tokenize_known_pieces,
)
from streamer.tasks.literature.vocabulary import BEGIN, PAD, PLACEHOLDERS, STOP, SYMBOLS, SummaryVocabulary

_MIN_TOKEN_COUNT = 5
_MASKED_LOGIT = -1e4
_PLACEHOLDER_EXAMPLES = {"figure": "1 2 10 25 100 2015", "name": "a m pc cpu gps dna"}


class SummaryGenerator(nn.Module):
    def __init__(self, bart: BartForConditionalGeneration) -> None:
        super().__init__()
        self.bart, self.pointer = bart, CopyHead(bart.lm_head.in_features)

    def encode_source(self, source: torch.Tensor) -> torch.Tensor:
        return self.bart.model.encoder(source, attention_mask=source != PAD).last_hidden_state

    def forward(
        self, source: torch.Tensor, prefix: torch.Tensor, encoded: torch.Tensor | None = None
    ) -> torch.Tensor:
        """Returns the probability of each vocabulary entry after each token of `prefix`."""
        encoded = self.encode_source(source) if encoded is None else encoded
        hidden = self._run_decoder(prefix, source, encoded, use_cache=False).last_hidden_state
        return self._compute_probabilities(hidden, self.pointer.key(encoded), source, prefix)

    @torch.no_grad()
    def generate_greedy(
        self, source: torch.Tensor, encoded: torch.Tensor, max_length: int
    ) -> list[list[int]]:
        """Greedy summaries, without their stop tokens."""
        keys, cache = self.pointer.key(encoded), None
        prefix = torch.full((len(source), 1), BEGIN, device=source.device)
        while prefix.shape[1] <= max_length and not (prefix == STOP).any(1).all():
            step = self._run_decoder(prefix[:, -1:], source, encoded, use_cache=True, past_key_values=cache)
            chosen = self._compute_probabilities(step.last_hidden_state, keys, source, prefix).argmax(2)
            prefix, cache = torch.cat([prefix, chosen], 1), step.past_key_values
        return [row[: [*row, STOP].index(STOP)] for row in prefix[:, 1:].tolist()]

    def _run_decoder(
        self, tokens: torch.Tensor, source: torch.Tensor, encoded: torch.Tensor, **cache: Any
    ) -> Any:
        return self.bart.model.decoder(
            tokens, encoder_hidden_states=encoded, encoder_attention_mask=source != PAD, **cache
        )

    def _compute_probabilities(
        self, hidden: torch.Tensor, keys: torch.Tensor, source: torch.Tensor, prefix: torch.Tensor
    ) -> torch.Tensor:
        logits = self.bart.lm_head(hidden).float() + self.bart.get_buffer("final_logits_bias")
        probabilities = torch.cat([logits, self.pointer(hidden, keys, source, prefix)], 2).softmax(2)
        generated, copied = probabilities.split([logits.shape[2], source.shape[1]], 2)
        return generated.scatter_add(2, source[:, None, :].expand_as(copied), copied)


@torch.no_grad()
def create_generator(
    training_config: TrainingConfig, vocabulary: SummaryVocabulary, targets: Iterable[Sequence[int]]
) -> SummaryGenerator:
    bart = load_bart(
        training_config.generator, (training_config.encoder_layers, training_config.decoder_layers)
    )
    tokenizer = load_tokenizer(training_config.generator)
    special = (tokenizer.pad_token_id, tokenizer.unk_token_id, tokenizer.cls_token_id, tokenizer.sep_token_id)
    examples = [_PLACEHOLDER_EXAMPLES[kind] for kind, names in PLACEHOLDERS.items() for _ in names]
    pieces = tokenize_known_pieces(tokenizer, [*examples, *vocabulary.entries[len(SYMBOLS) :]])
    replace_embeddings(bart, [*([] if each is None else [each] for each in special), *pieces])
    table = bart.model.shared.weight
    placeholders = table[len(special) : len(SYMBOLS)]
    placeholders += torch.randn_like(placeholders) * table.std() / 2

    # Character embeddings are frozen. Under Adam, those of rare characters would drift together.
    is_trainable = torch.ones(len(table), 1)
    is_trainable[len(SYMBOLS) : len(SYMBOLS) + len(vocabulary.characters)] = 0
    table.register_hook(lambda gradient: gradient * is_trainable.to(gradient.device))

    token_counts = _count_tokens(targets, len(table))
    bias = (
        (token_counts + 0.1) / token_counts.sum() * 30
    ).log()  # at first, about one token in ten is not copied
    bias[:STOP] = bias[STOP + 1 : len(SYMBOLS)] = _MASKED_LOGIT
    bart.get_buffer("final_logits_bias")[0] = bias
    return SummaryGenerator(bart)


def suppress_rare_entries(generator: SummaryGenerator, targets: Iterable[Sequence[int]]) -> None:
    """Entries that are rare in `targets` can then only be copied; generating one is usually an error."""
    bias = generator.bart.get_buffer("final_logits_bias")[0]
    rare = _count_tokens(targets, len(bias)) < _MIN_TOKEN_COUNT
    rare[STOP] = False
    bias[rare] = _MASKED_LOGIT


def _count_tokens(targets: Iterable[Sequence[int]], entries: int) -> torch.Tensor:
    return torch.tensor([token for target in targets for token in target]).bincount(minlength=entries)
