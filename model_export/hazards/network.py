"""The BERT-BiLSTM teacher, and the student: dilated character convolutions. The last class is "novel"."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn.functional import pad as pad_tensor
from torch.nn.utils.rnn import pack_padded_sequence
from transformers import AutoModel, AutoTokenizer

from streamer.errors import SetupError
from streamer.inference.batching import pad_sequences
from streamer.tasks.hazards.passages import PADDING, build_character_ids, encode_passage, normalize_text

LSTM_WIDTH = 128
EMBEDDING_WIDTH = 128
WIDTH = 192
DILATIONS = (1, 2, 4)  # the receptive field is seven characters on each side


class TeacherClassifier(nn.Module):
    def __init__(self, encoder: str, class_count: int) -> None:
        super().__init__()
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(encoder)
            # On short texts, plain attention trains about twice as fast on a CPU as the fused kernel.
            self.encoder = AutoModel.from_pretrained(encoder, attn_implementation="eager")
        except (OSError, ValueError) as error:
            raise SetupError(
                f"The encoder {encoder} cannot be loaded. "
                f"Give --encoder a BERT model's name or directory. ({error})"
            ) from error
        self.lstm = nn.LSTM(self.encoder.config.hidden_size, LSTM_WIDTH, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(0.1)
        self.output = nn.Linear(2 * LSTM_WIDTH, class_count)

    def forward(self, texts: Sequence[str]) -> torch.Tensor:
        device = self.output.weight.device
        tokens = self.tokenizer(list(texts), padding=True, return_tensors="pt")
        lengths = tokens["attention_mask"].sum(1)
        states = self.encoder(**tokens.to(device)).last_hidden_state
        with torch.autocast(device.type, enabled=False):
            packed = pack_padded_sequence(states.float(), lengths, batch_first=True, enforce_sorted=False)
            _, (final, _) = self.lstm(packed)
            return self.output(self.dropout(torch.cat(list(final), dim=1)))


class DilatedConvolution(nn.Module):
    """Implemented as a matrix product, so that a row's result does not depend on the rest of the batch."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.norm = nn.LayerNorm(WIDTH)
        self.mix = nn.Linear(3 * WIDTH, WIDTH)

    def forward(self, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        centre = self.norm(states) * mask
        padded_states = pad_tensor(centre, (0, 0, self.dilation, self.dilation))
        window = torch.cat(
            [padded_states[:, : -2 * self.dilation], centre, padded_states[:, 2 * self.dilation :]], dim=2
        )
        return states + self.mix(window).relu()


class StudentNetwork(nn.Module):
    """The part that is exported: character ids in, logits out."""

    def __init__(self, vocabulary_size: int, class_count: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, EMBEDDING_WIDTH)
        self.widen = nn.Linear(EMBEDDING_WIDTH, WIDTH)
        self.layers = nn.ModuleList(map(DilatedConvolution, DILATIONS))
        self.features = nn.Linear(WIDTH, 2 * WIDTH)
        self.dropout = nn.Dropout(0.15)
        self.output = nn.Linear(2 * WIDTH, class_count)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        mask = (ids != PADDING).unsqueeze(2)
        states = self.widen(self.dropout(self.embedding(ids)))
        for layer in self.layers:
            states = layer(states, mask)
        return self.output(self.dropout((self.features(states).relu() * mask).amax(1)))


class StudentClassifier(nn.Module):
    def __init__(self, teacher: TeacherClassifier, texts: Sequence[str]) -> None:
        """Initializes character embeddings from the teacher's, which covers characters that `texts` lack."""
        super().__init__()
        known = {token: row for token, row in teacher.tokenizer.get_vocab().items() if len(token) == 1}
        common = {
            each
            for each in known
            if (each.isascii() or "一" <= each <= "鿿") and normalize_text(each) == each
        }
        self.characters = "".join(sorted(common.union(*texts)))
        self.ids = build_character_ids(self.characters)
        self.graph = StudentNetwork(max(self.ids.values()) + 1, teacher.output.out_features)

        shared = [each for each in self.characters if each in known]
        vectors = (
            teacher.encoder.get_input_embeddings().weight.detach().cpu()[[known[each] for each in shared]]
        )
        vectors = vectors - vectors.mean(0)
        reduced = vectors @ torch.linalg.svd(vectors, full_matrices=False).Vh[:EMBEDDING_WIDTH].T
        table = self.graph.embedding.weight.data
        table[[self.ids[each] for each in shared], : reduced.shape[1]] = reduced / reduced.std()

    def forward(self, texts: Sequence[str]) -> torch.Tensor:
        ids = torch.from_numpy(pad_sequences([encode_passage(text, self.ids) for text in texts], PADDING))
        return self.graph(ids.to(self.graph.output.weight.device))
