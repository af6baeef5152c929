"""Text augmentation for training the student."""

import string
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from random import Random

from streamer.tasks.hazards.passages import PASSAGE_CHARACTERS, normalize_text
from streamer.text.jieba_tokenizers import get_stock_tokenizer

_PARTICLES = "的的了了有一在上里就还也都把被是没处个,,,"


def recombine_texts(texts: Sequence[str], labels: Sequence[int], count: int, random: Random) -> list[str]:
    """Returns unlabelled texts spliced from `texts`, oversampling rare classes."""
    sizes = Counter(labels)
    weights = list(accumulate(sizes[label] ** -0.7 for label in labels))
    tokenizer = get_stock_tokenizer()
    words = [tokenizer.lcut(text) for text in texts]
    variants = []
    for _ in range(count):
        first, second, third = random.choices(words, cum_weights=weights, k=3)
        sample = random.random()
        if sample < 0.4:
            new = first[: random.randint(1, len(first))] + second[random.randrange(len(second)) :]
        elif sample < 0.6:
            new = [word for word in first if random.random() > 0.3]
        else:
            new = [random.choice(second + third) if random.random() < 0.25 else word for word in first]
        variants.append(normalize_text("".join(new))[:PASSAGE_CHARACTERS])
    return sorted(set(variants) - {"", *texts})


def generate_unrelated_text(random: Random) -> str:
    """Returns text that belongs to no class: random common words, or occasionally random characters."""
    if random.random() < 0.1:
        keys = random.choice(
            [string.ascii_lowercase + "     ", string.digits + "-:.", string.punctuation + "。、"]
        )
        return "".join(random.choices(keys, k=random.randint(1, 40)))
    words = [sample_common_word(random) for _ in range(random.randint(1, 12))]
    return "".join(word + random.choice(_PARTICLES) * (random.random() < 0.25) for word in words)


def augment_text(text: str, random: Random) -> str:
    """Deletes spans and inserts filler, so that unfamiliar words alone do not make a finding novel."""
    if len(text) > 8 and random.random() < 0.3:  # prevents reliance on a single phrase
        length = random.randint(1, len(text) // 3)
        start = random.choice([0, random.randint(0, len(text) - length)])
        text = text[:start] + text[start + length :]
    sample = random.random()
    if sample < 0.4:
        characters = list(text)
        for _ in range(random.randint(1, 1 + len(text) // 4)):
            index = random.randint(0, len(characters))
            replaced = len(text) > 8 and random.random() < 0.3
            characters[index : index + replaced] = [
                random.choice([sample_common_word(random), random.choice(_PARTICLES)])
            ]
        return "".join(characters)
    if sample < 0.6:
        filler = "".join(sample_common_word(random) for _ in range(random.randint(1, 8)))
        return random.choice([filler + text, text + filler, f"{filler},{text}", f"{text},{filler}"])
    return text


@cache
def _load_common_words() -> tuple[list[str], list[float]]:
    counts = {word: count for word, count in get_stock_tokenizer().FREQ.items() if count >= 20}
    return list(counts), list(accumulate(count**0.7 for count in counts.values()))


def sample_common_word(random: Random) -> str:
    words, weights = _load_common_words()
    return normalize_text(random.choices(words, cum_weights=weights)[0])
