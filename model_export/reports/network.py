"""The selector: sentences and entities exchange messages over the graph, and each sentence gets a score."""

import torch
from torch import nn

from model_export.networks.recurrent import BidirectionalRnn
from model_export.reports.attention import GraphAttention
from streamer.tasks.reports.graph import SENTENCE_FEATURE_COUNT, ReportGraph
from streamer.tasks.reports.sections import LABELS


class SentenceSelector(nn.Module):
    def __init__(self, sentence_vectors: torch.Tensor, width: int) -> None:
        """`sentence_vectors` of the training set give each dimension's mean and standard deviation."""
        super().__init__()
        self.centre = nn.Buffer(sentence_vectors.mean(0))
        self.spread = nn.Buffer(sentence_vectors.std(0, correction=0) + 1e-2)
        self.sentence, self.entity = (nn.Linear(len(self.centre), width) for _ in range(2))
        self.trait, self.dropout = nn.Linear(SENTENCE_FEATURE_COUNT, width), nn.Dropout(0.3)
        self.gru = BidirectionalRnn(nn.GRU, width, width // 2, batch_first=True)
        self.to_entities, self.to_sentences = GraphAttention(width), GraphAttention(width)
        self.score = nn.Linear(width, 1)
        nn.init.constant_(self.score.bias, -2.5)  # few sentences are chosen
        self.sections = nn.Linear(width, len(LABELS))

    def standardize_vectors(self, vectors: torch.Tensor) -> torch.Tensor:
        return self.dropout((vectors - self.centre) / self.spread)

    def forward(self, graph: dict[str, torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        """Returns each sentence's summary logit, and its logit for each section label."""
        sentences = self.encode_sentences(graph)
        return self.score(sentences)[:, 0], self.sections(sentences)

    def encode_sentences(self, graph: dict[str, torch.Tensor]) -> torch.Tensor:
        sentences = self.sentence(self.standardize_vectors(graph["sentences"])) + self.trait(graph["traits"])
        count = torch.tensor([len(sentences)], device=sentences.device)
        sentences = sentences + self.gru(sentences[None], count)[0]
        entities = self.entity(self.standardize_vectors(graph["entities"]))
        edge_indices, weights = (graph["edge_entities"], graph["edge_sentences"]), graph["edge_weights"]
        entities = self.to_entities(entities, sentences, *edge_indices, weights)
        return self.to_sentences(sentences, entities, *edge_indices[::-1], weights)


def convert_to_tensors(graph: ReportGraph, device: torch.device) -> dict[str, torch.Tensor]:
    tensors = {name: torch.from_numpy(value).to(device) for name, value in graph.items()}
    return {name: each.float() if each.is_floating_point() else each for name, each in tensors.items()}
