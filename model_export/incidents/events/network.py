"""WA-S-BiLSTM (韩广 et al.): a word channel with attention beside a sentence channel, then softmax."""

import torch
from torch import Tensor, nn

from model_export.incidents.config import NetworkConfig
from model_export.networks.recurrent import BidirectionalRnn
from streamer.tasks.incidents.event_model import PADDING_ID

NORM_FLOOR = 1e-6


class WaSBiLstm(nn.Module):
    paragraph_table: Tensor
    spellings: Tensor

    def __init__(
        self,
        config: NetworkConfig,
        word2vec: Tensor,
        paragraph_table: Tensor,
        spellings: Tensor,
        event_count: int,
    ) -> None:
        super().__init__()
        self.config = config
        self.word_vectors = nn.Parameter(word2vec.clone())
        self.register_buffer("paragraph_table", paragraph_table)
        self.register_buffer("spellings", spellings)
        self.word_lstm = BidirectionalRnn(nn.LSTM, config.word_width, config.word_hidden)
        self.sentence_lstm = BidirectionalRnn(nn.LSTM, config.sentence_width, config.sentence_hidden)
        self.attention_keys = nn.Linear(2 * config.word_hidden, config.word_hidden)
        self.attention_query = nn.Linear(config.word_hidden, 1, bias=False)
        width = config.word_channel * config.word_hidden + config.sentence_channel * config.sentence_hidden
        self.output = nn.Linear(2 * width, event_count)
        self.dropout = nn.Dropout(0.3)

    def embed_words(self, words: Tensor) -> Tensor:
        """Adds each word's character vectors to its own, so that an unseen word has a representation."""
        distinct, inverse_indices = words.unique(return_inverse=True)
        characters = nn.functional.embedding_bag(
            self.spellings[distinct], self.word_vectors, padding_idx=PADDING_ID
        )
        return nn.functional.embedding(inverse_indices, self.word_vectors[distinct] + 2 * characters)

    def forward(
        self, words: Tensor, word_counts: Tensor, sentences: Tensor, sentence_counts: Tensor
    ) -> Tensor:
        channels = []
        if self.config.word_channel:
            states = self.word_lstm(self.dropout(self.embed_words(words)), word_counts)
            if self.config.attention:
                channels.append(self._apply_attention(states, words))
            else:
                channels.append(self.word_lstm.select_final_states(states, word_counts))
        if self.config.sentence_channel:
            sums = nn.functional.embedding_bag(sentences.flatten(0, 1), self.paragraph_table, mode="sum")
            vectors = nn.functional.normalize(sums, dim=-1, eps=NORM_FLOOR).unflatten(0, sentences.shape[:2])
            states = self.sentence_lstm(vectors, sentence_counts)
            channels.append(self.sentence_lstm.select_final_states(states, sentence_counts))
        return self.output(self.dropout(torch.cat(channels, dim=-1)))

    def _apply_attention(self, states: Tensor, words: Tensor) -> Tensor:
        scores = self.attention_query(self.attention_keys(states).tanh())
        weights = scores.masked_fill((words == PADDING_ID)[..., None], -torch.inf).softmax(dim=0)
        return (weights * states).sum(dim=0)
