"""A linear-chain conditional random field over begin, inside and outside tags."""

import torch
from torch import nn

from streamer.tasks.reports.tagger import OUTSIDE

_FORBIDDEN = -1e4


class ConditionalRandomField(nn.Module):
    def __init__(self, tags: int) -> None:
        super().__init__()
        self.learned = nn.Parameter(torch.zeros(tags, tags))

    @property
    def transitions(self) -> torch.Tensor:
        """From the row's tag to the column's. An inside tag follows only a tag of its own type."""
        next_tags = torch.arange(len(self.learned), device=self.learned.device)
        previous_tags = next_tags[:, None]
        allowed = (
            (next_tags == OUTSIDE)
            | (next_tags % 2 == 1)
            | (previous_tags == next_tags)
            | (previous_tags == next_tags - 1)
        )
        return self.learned.masked_fill(~allowed, _FORBIDDEN)

    def forward(self, scores: torch.Tensor, tags: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        """The negative log likelihood of each row's tags."""
        transitions = self.transitions
        is_token = torch.arange(tags.shape[1], device=tags.device) < lengths[:, None]
        previous_tags = nn.functional.pad(tags, (1, -1), value=OUTSIDE)
        path_scores = (
            scores.gather(2, tags[..., None])[..., 0] + transitions[previous_tags, tags]
        ) * is_token
        first, *later = scores.unbind(1)
        totals = [transitions[OUTSIDE] + first]
        for score in later:
            totals.append((totals[-1][:, :, None] + transitions).logsumexp(1) + score)
        return torch.stack(totals)[lengths - 1, torch.arange(len(tags))].logsumexp(1) - path_scores.sum(1)
