"""Builds the model's vocabulary, which is also jieba's dictionary at inference."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from random import Random

from model_export.incidents.corpus.generator import load_stations
from streamer.tasks.incidents.event_model import BREAK_ID, UNKNOWN_ID
from streamer.tasks.incidents.reading.report import NormalizedReport
from streamer.tasks.incidents.segmenter import (
    BREAK,
    LEXICON_FREQUENCY,
    NUMBER_MASK,
    PADDING,
    TRAIN_MASKS,
    UNKNOWN,
    WordSegmenter,
)
from streamer.text.jieba_tokenizers import Tokenizer

RAILWAY_LEXICON = Path(__file__).parent / "lexicon.txt"
# Negations and words such as 被, 将 and 后 carry the meaning here, so the usual long lists will not do.
STOP_WORDS = [
    "的",
    "了",
    "之",
    "其",
    "该",
    "某",
    "等",
    "于",
    "着",
    "也",
    "吗",
    "呢",
    "啊",
    "吧",
    "并且",
    "以及",
    "进行",
]
_MIN_WORD_COUNT = 2


class EventVocabulary:
    def __init__(self, texts: Iterable[str], lexicon: Mapping[str, str]) -> None:
        with Tokenizer().get_dict_file() as stock:
            general = {word.decode(): int(count) for word, count, _ in map(bytes.split, stock)}
        special_tokens = dict.fromkeys([PADDING, UNKNOWN, BREAK, NUMBER_MASK, *TRAIN_MASKS.values()], 1)
        general |= special_tokens | {
            word: LEXICON_FREQUENCY for word, meaning in lexicon.items() if word == meaning
        }
        segmenter = WordSegmenter(general, STOP_WORDS, lexicon)
        counts = Counter(
            word for text in texts for word in segmenter.segment_text(NormalizedReport(text).text)
        )
        # Station names are excluded, because they carry no information about the event.
        words = {word for word, count in counts.items() if count >= _MIN_WORD_COUNT} - set(load_stations())
        words |= {character for word in words for character in word if not character.isascii()}
        self.frequencies = special_tokens | {word: general.get(word, 1) for word in sorted(words)}
        self.ids = {word: index for index, word in enumerate(self.frequencies)}
        self.segmenter = WordSegmenter(self.frequencies, STOP_WORDS, lexicon)
        self.spellings = [[self.ids.get(character, UNKNOWN_ID) for character in word] for word in self.ids]
        regular_words = [word for word in self.ids if word not in special_tokens]
        self._noise_token_pools = (
            [self.ids[word] for word in regular_words if len(word) == 1],
            [self.ids[word] for word in regular_words],
        )

    def encode(self, text: str) -> list[int]:
        return [self.ids[word] for word in self.segmenter.segment_text(NormalizedReport(text).text)]

    def augment_tokens(self, row: list[int], random: Random) -> list[int]:
        """Randomly masks, splits, inserts and reorders tokens, to simulate unfamiliar wording.

        Without it, the LSTM overfits to the templates.
        """
        rate = random.choice([0.0, 0.08, 0.12, 0.16, 0.2])
        augmented: list[int] = []
        for word in row:
            sample = random.random()
            if sample > 3.5 * rate:
                augmented.append(word)
            elif word == BREAK_ID:
                augmented += [word] * (sample > 2 * rate)
            elif sample < 0.7 * rate:
                augmented.append(random.choice([UNKNOWN_ID, *self.spellings[word]]))
            elif sample < 2.2 * rate:
                augmented += self.spellings[word]
            else:
                augmented += [word, random.choice(random.choice(self._noise_token_pools))]
        if random.random() < 0.4:
            augmented = [
                word
                for _, word in sorted(
                    (index + 5 * random.random(), word) for index, word in enumerate(augmented)
                )
            ]
        return augmented
