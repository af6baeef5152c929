"""TextRank: PageRank over sentences, joined by the words that they share."""

from collections.abc import Sequence

import numpy as np

from streamer.text.jieba_tokenizers import get_stock_tokenizer

DAMPING = 0.85


def compute_textrank(sentences: Sequence[str]) -> list[float]:
    words = [{word for word in get_stock_tokenizer().cut(each) if len(word) > 1} for each in sentences]
    sizes = np.log([len(each) + 2 for each in words])
    links = np.array([[len(one & other) for other in words] for one in words]) / (sizes + sizes[:, None])
    np.fill_diagonal(links, 0)
    transitions = links / links.sum(0).clip(1e-9)
    return np.linalg.solve(np.eye(len(words)) - DAMPING * transitions, np.ones(len(words))).tolist()
