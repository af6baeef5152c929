"""BERT as the teacher's encoder, as a paraphraser, and as the source of the student's character vectors."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForMaskedLM, AutoTokenizer

from model_export.training.loop import create_autocast, get_training_device
from streamer.errors import SetupError
from streamer.tasks.incidents.reading.tagger import PADDING_ID, UNKNOWN_ID
from streamer.text.normalization import normalize_characters

_VECTOR_WIDTH = 256
_SAMPLING_TEMPERATURE = 1.1


class CharacterEncoder(nn.Module):
    """Runs BERT on the student's character ids, with one token for each character."""

    token_ids: Tensor

    def __init__(self, bert: nn.Module, token_ids: Tensor, special_ids: dict[str, int]) -> None:
        super().__init__()
        self.bert, self._special_ids = bert, special_ids
        self.register_buffer("token_ids", token_ids)

    def forward(self, characters: Tensor, is_masked: Tensor | None = None) -> Tensor:
        tokens = self.token_ids[characters]
        tokens = tokens if is_masked is None else tokens.masked_fill(is_masked, self._special_ids["[MASK]"])
        tokens = nn.functional.pad(tokens.T, (1, 1))
        lengths = (characters != PADDING_ID).sum(0)
        tokens[:, 0] = self._special_ids["[CLS]"]
        tokens.scatter_(1, lengths[:, None] + 1, self._special_ids["[SEP]"])
        attention_mask = torch.arange(tokens.shape[1], device=tokens.device) < lengths[:, None] + 2
        return self.bert(tokens, attention_mask=attention_mask).last_hidden_state[:, 1:-1].transpose(0, 1)


class PretrainedBert:
    def __init__(self, name: str) -> None:
        try:
            vocabulary = AutoTokenizer.from_pretrained(name).get_vocab()
            self._model = AutoModelForMaskedLM.from_pretrained(name).eval()
        except (OSError, ValueError) as error:
            raise SetupError(
                f"The encoder {name} cannot be loaded. "
                f"Give --encoder a BERT model's name or directory. ({error})"
            ) from error
        tokens = [token for token in sorted(vocabulary) if _is_normalized_character(token)]
        self.characters = " " + "".join(tokens).upper()
        unknown_id, space_id = vocabulary["[UNK]"], vocabulary.get("[unused1]", vocabulary["[UNK]"])
        token_ids = torch.tensor([vocabulary["[PAD]"], unknown_id, space_id, *map(vocabulary.get, tokens)])
        special_ids = {token: vocabulary[token] for token in ("[CLS]", "[SEP]", "[MASK]")}
        self.width: int = self._model.config.hidden_size
        self._device = get_training_device()
        self._model.to(self._device)
        self._encoder = CharacterEncoder(self._model.bert, token_ids, special_ids).to(self._device).eval()
        is_chinese = [False] * (UNKNOWN_ID + 1) + ["一" <= character <= "鿿" for character in self.characters]
        self._is_chinese = torch.tensor(is_chinese, device=self._device)

    def copy_encoder(self, layer_count: int | None) -> CharacterEncoder:
        """The token embeddings are frozen, since the corpus has too few characters to train them."""
        encoder = deepcopy(self._encoder)
        bert: Any = encoder.bert
        bert.encoder.layer = bert.encoder.layer[:layer_count]
        bert.embeddings.word_embeddings.requires_grad_(False)
        return encoder

    def compute_character_vectors(self) -> Tensor:
        """Returns the principal components of the embedding of each character id."""
        vectors = self._model.get_input_embeddings().weight.detach()[self._encoder.token_ids].cpu()
        vectors = vectors - vectors.mean(0)
        components = vectors @ torch.linalg.svd(vectors, full_matrices=False).Vh[:_VECTOR_WIDTH].T
        return components / components.std()

    @torch.no_grad()
    def paraphrase(self, characters: Tensor, word_rate: float) -> Tensor:
        """Resamples pairs of Chinese characters, the second given the first, so that they form words."""
        is_chinese = self._is_chinese[characters]
        is_first = (torch.rand(characters.shape, device=self._device) < word_rate) & is_chinese
        is_second = nn.functional.pad(is_first, (0, 0, 1, 0))[:-1] & is_chinese & ~is_first
        characters = characters.clone()
        for is_masked, is_sampled in ((is_first | is_second, is_first), (is_second, is_second)):
            with create_autocast(self._device):
                logits = self._model.cls(self._encoder(characters, is_masked)[is_sampled])
            logits = logits[:, self._encoder.token_ids].float().masked_fill(~self._is_chinese, -torch.inf)
            if len(logits):
                characters[is_sampled] = (logits / _SAMPLING_TEMPERATURE).softmax(-1).multinomial(1)[:, 0]
        return characters


def _is_normalized_character(token: str) -> bool:
    is_used = token.isascii() or not token.isalpha() or "一" <= token <= "鿿"
    return (
        len(token) == len(token.upper()) == 1
        and ord(token) < 0xFFFF
        and is_used
        and not token.isspace()
        and normalize_characters(token) == token == token.lower()
    )
