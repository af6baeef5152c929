"""Trains the event model on the generated and written corpora, and on user examples."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import torch

from model_export.incidents.config import NetworkConfig
from model_export.incidents.corpus.generator import EventExample, IncidentGenerator, list_events
from model_export.incidents.dataset import oversample_rare_classes
from model_export.incidents.events.network import WaSBiLstm
from model_export.incidents.events.paragraph_vectors import compute_paragraph_table, train_paragraph_model
from model_export.incidents.events.vocabulary import RAILWAY_LEXICON, EventVocabulary
from model_export.incidents.events.word_vectors import train_word_vectors
from model_export.incidents.reader.augmentation import ExampleAugmenter
from model_export.incidents.reader.examples import ReaderExample, convert_to_tags
from model_export.training.loop import LearningRateSchedule, fit_model, get_training_device
from streamer.inference.batching import batch_by_padded_tokens, pad_sequences
from streamer.tasks.incidents.event_model import PADDING_ID, build_graph_inputs
from streamer.tasks.incidents.lexicon import read_lexicon
from streamer.tasks.incidents.reading.mentions import ReportScope

VECTOR_ROWS = 30_000
_BATCH_TOKENS = 2000
_SMOOTHING = 0.02
_GENERATED_ROWS_PER_STEP, _WRITTEN_ROWS_PER_STEP = 18, 18
_BALANCING_EXPONENT = 0.3
_MIN_TEXT_LENGTH = 4
_USER_EXAMPLE_SHARE = 0.25  # of the corpus, so that a few user reports still affect the model
_MAX_REPEATS = 10


@dataclass(frozen=True)
class EncodedExample:
    words: list[int]
    events: list[int]


def encode_examples(
    examples: Sequence[EventExample], vocabulary: EventVocabulary, events: Sequence[str]
) -> list[EncodedExample]:
    rows = (
        EncodedExample(vocabulary.encode(each.text), list(map(events.index, each.events)))
        for each in examples
    )
    return [row for row in rows if row.words]


def initialize_network(
    rows: Sequence[EncodedExample], vocabulary: EventVocabulary, events: int, config: NetworkConfig, seed: int
) -> WaSBiLstm:
    sample = [row.words for row in Random(seed).sample(rows, min(len(rows), VECTOR_ROWS))]
    vocabulary_size = len(vocabulary.ids)
    word_vectors = train_word_vectors(sample, vocabulary_size, config.word_width, seed)
    paragraph_model = train_paragraph_model(sample, vocabulary_size, config.sentence_width, seed)
    spellings = torch.from_numpy(pad_sequences(vocabulary.spellings, PADDING_ID))
    torch.manual_seed(seed)
    return WaSBiLstm(config, word_vectors, compute_paragraph_table(paragraph_model), spellings, events)


def build_input_tensors(rows: Sequence[Sequence[int]], device: torch.device) -> dict[str, torch.Tensor]:
    return {
        name: torch.from_numpy(array).long().to(device) for name, array in build_graph_inputs(rows).items()
    }


def train_network(
    network: WaSBiLstm, rows: Sequence[EncodedExample], vocabulary: EventVocabulary, steps: int, seed: int
) -> None:
    device = get_training_device()
    network.to(device)
    batches = list(batch_by_padded_tokens([len(row.words) for row in rows], _BATCH_TOKENS))
    Random(seed).shuffle(batches)

    def compute_loss(step: int) -> torch.Tensor:
        random = Random(seed * 1_000_003 + step)
        batch = [rows[index] for index in batches[step % len(batches)]]
        logits = network(
            **build_input_tensors([vocabulary.augment_tokens(row.words, random) for row in batch], device)
        )
        log_probabilities = logits.float().log_softmax(dim=-1)
        allowed = torch.from_numpy(pad_sequences([row.events for row in batch], -1)).to(device)
        allowed_log_probabilities = log_probabilities.gather(1, allowed.clamp(min=0)).masked_fill(
            allowed < 0, -torch.inf
        )
        return -(allowed_log_probabilities.logsumexp(dim=-1).mean() + _SMOOTHING * log_probabilities.mean())

    optimizer = torch.optim.AdamW(network.parameters(), lr=6e-3, weight_decay=0.05, fused=True)
    with TemporaryDirectory() as temporary_directory:  # a run takes minutes, so there is nothing to resume
        fit_model(
            network,
            [optimizer],
            compute_loss,
            LearningRateSchedule(steps),
            Path(temporary_directory) / "incidents.pt",
            seed,
        )
    network.cpu()


def train_event_model(
    user_examples: Sequence[EventExample],
    written: Sequence[ReaderExample],
    lexicon: Mapping[str, str],
    steps: int,
    seed: int,
) -> tuple[WaSBiLstm, EventVocabulary, list[str]]:
    """The built-in corpus is always included, so that the model covers events that `user_examples` lack."""
    random = Random(seed)
    corpus = IncidentGenerator().generate_examples(steps * _GENERATED_ROWS_PER_STEP, seed)
    corpus += sample_written_events(written, steps * _WRITTEN_ROWS_PER_STEP, random)
    random.shuffle(corpus)
    balanced = oversample_rare_classes(user_examples, random)
    repeats = min(_MAX_REPEATS, max(1, round(_USER_EXAMPLE_SHARE * len(corpus) / max(1, len(balanced)))))
    events = list(
        dict.fromkeys([*list_events(), *(event for each in user_examples for event in each.events)])
    )
    texts = [each.text for each in (*corpus[:VECTOR_ROWS], *balanced)]
    vocabulary = EventVocabulary(texts, {**read_lexicon(RAILWAY_LEXICON), **lexicon})
    rows = (
        encode_examples(corpus, vocabulary, events) + encode_examples(balanced, vocabulary, events) * repeats
    )
    network = initialize_network(rows, vocabulary, len(events), NetworkConfig(), seed)
    train_network(network, rows, vocabulary, steps, seed)
    return network, vocabulary, events


def sample_written_events(
    written: Sequence[ReaderExample], row_count: int, random: Random
) -> list[EventExample]:
    """Most rows keep only their text that is in scope, which is what the model is given in service."""
    augmenter = ExampleAugmenter(written, {})
    event_counts = Counter(example.event for example in written)
    weights = [event_counts[example.event] ** -_BALANCING_EXPONENT for example in written]
    examples = []
    for example in random.choices(written, weights, k=row_count):
        augmented = augmenter.augment_example(example, random)
        text = ReportScope(augmented.text, [convert_to_tags(augmented)]).likely_text
        if augmented.event:
            is_whole = len(text) < _MIN_TEXT_LENGTH or random.random() < 0.1
            examples.append(EventExample(augmented.text if is_whole else text, (augmented.event,)))
    return examples
