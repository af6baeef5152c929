"""Builds the parser's vocabulary from the corpus templates."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

from model_export.commands.corpus.draft import CommandDraft
from model_export.commands.corpus.generator import list_characters, load_templates
from model_export.commands.corpus.spellings import load_stations
from streamer.tasks.commands.preprocessing.delexicalization import PLACEHOLDER_LIMITS, UNNUMBERED_TYPES
from streamer.tasks.commands.preprocessing.vocabulary import SPECIAL_SYMBOLS, VOCABULARY_FILE, Vocabulary
from streamer.tasks.commands.records.grammar import MARKERS
from streamer.text.jieba_tokenizers import build_stock_tokenizer
from streamer.text.normalization import normalize_characters

MAX_WORDS = 900
_PUNCTUATION = ',。、;:.()[]《》<>-~/+#?!"“”'
# Terms that jieba's general dictionary would segment incorrectly.
_TERMS = (
    "加开 动车组 动车所 线路所 车底 车体 终到 折返 回送 重联 单组 热备 降弓 闭塞法 接触网 接令时 "
    "担当局 现时刻 运行时刻 有动力 无动力 路用 次日 当日 隔日 反方向 票额 改为 高峰线 周末线 "
    "随车机械师 带道 临客线 顺号 未尽事宜 高速场 城际场 普速场 两站 邻线 列控 站控 股道 升弓 送电 常速"
).split()


def build_vocabulary() -> Vocabulary:
    """Contains the templates' most frequent words and all their characters. Anything else is `unknown`."""
    templates = load_templates()
    segmenter = build_stock_tokenizer()
    for term in _TERMS:
        segmenter.add_word(term, 100_000)
    draft = CommandDraft(templates, Random(0))
    counts: Counter[str] = Counter()
    for _, lines in sorted(templates.lines.items()):
        for line in lines:
            for _ in range(12):
                draft.values.clear()
                for run in re.findall("[\u4e00-\u9fff]+", draft.expand_line(line.partition("=>")[0])):
                    counts.update(segmenter.cut(run, HMM=False))
    counts.update(dict.fromkeys(_TERMS, 10_000))
    # A word such as 站内 or 开到 would hide the character that marks the boundary of a name.
    candidate_words = [
        word for word, _ in counts.most_common() if len(word) > 1 and not re.match("[站间至到]", word)
    ]
    characters = {character for word in counts for character in word} | set(_PUNCTUATION + "所场")
    words = sorted({*candidate_words[:MAX_WORDS], *characters})
    placeholders = [
        f"<{name}:{index}>" for name, count in PLACEHOLDER_LIMITS.items() for index in range(count)
    ]
    symbols = [*SPECIAL_SYMBOLS, *MARKERS, *placeholders, *(f"<{name}>" for name in UNNUMBERED_TYPES)]
    # The station 东至 would consume the 至 of every section whose first name ends in 东.
    return Vocabulary(
        symbols,
        words,
        sorted({normalize_characters(name) for name in load_stations() if not name.endswith("至")}),
    )


def select_vocabulary(teacher: str | None) -> Vocabulary:
    """A teacher that is already a parser keeps its vocabulary, unless that lacks the present symbols.

    It gains the characters that were added to the templates since.
    """
    if teacher is not None and (Path(teacher) / VOCABULARY_FILE).exists():
        vocabulary = Vocabulary.load(Path(teacher))
        if not vocabulary.is_format_1:
            added_characters = list_characters(load_templates()).difference(vocabulary.words)
            return replace(vocabulary, words=vocabulary.words + sorted(added_characters))
    return build_vocabulary()
