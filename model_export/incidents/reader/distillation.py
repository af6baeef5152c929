"""Builds the starter's reader: fine-tunes BERT as the teacher, and distils it into the student."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import torch
from tqdm import tqdm

from model_export.incidents.config import STUDENT_CONFIG, ReaderTrainingConfig, TaggerConfig
from model_export.incidents.corpus.generator import list_events
from model_export.incidents.reader.augmentation import ExampleAugmenter
from model_export.incidents.reader.batches import BatchBuilder, ReaderBatch
from model_export.incidents.reader.examples import ReaderExample
from model_export.incidents.reader.generated_examples import ReportGenerator
from model_export.incidents.reader.network import PretrainedEmbedding, TaggerNetwork
from model_export.incidents.reader.optimization import average_labels, fit_tagger, label_batch, label_examples
from model_export.incidents.reader.pretrained import PretrainedBert
from model_export.incidents.reader.student import Student, find_similar_characters, load_student
from model_export.training.checkpoints import create_run_directory
from model_export.training.loop import get_training_device
from streamer.errors import SetupError
from streamer.tasks.incidents.reading.tagger import UNKNOWN_ID

_GENERATED_SHARE = 0.22
_PARAPHRASE_RATES = (0.0, 0.05, 0.1, 0.0, 0.16)  # by batch, in turn
_UNKNOWN_RATE = 0.015


class ReaderDistillation:
    def __init__(
        self, written: Sequence[ReaderExample], config: ReaderTrainingConfig, work_directory: Path
    ) -> None:
        self._written, self._config, self._events = written, config, list_events()
        self._run_directory = create_run_directory(
            work_directory, config, [example.text for example in written]
        )
        self._bert = PretrainedBert(config.encoder)
        self._vectors = self._bert.compute_character_vectors()
        self._similar_characters = find_similar_characters(self._bert.characters, self._vectors)
        self._augmenter = ExampleAugmenter(written, self._similar_characters)
        self._generator = ReportGenerator()

    def run(self) -> Student:
        teacher = self.train_teacher() if self._config.teacher_epochs else None
        if teacher and self._config.labels_corpus_only:
            self.label_corpus(teacher)
            teacher = None
        return self.train_student(self.build_transfer_set(teacher))

    def train_teacher(self) -> TaggerNetwork:
        config = self._config
        builder = BatchBuilder(self._bert.characters, self._events, config.teacher_batch_tokens)
        batches = builder.sample_batches(
            self.sample_examples, config.teacher_epochs * len(self._written), config.seed
        )
        torch.manual_seed(config.seed)
        width = self._bert.width
        encoder = self._bert.copy_encoder(config.teacher_layers)
        teacher = TaggerNetwork(encoder, TaggerConfig(width, width // 2, 0.1, 0), len(self._events))
        teacher.to(get_training_device())
        heads = [value for name, value in teacher.named_parameters() if not name.startswith("embedding.")]
        groups = [{"params": list(teacher.embedding.parameters()), "lr": 8e-5}, {"params": heads, "lr": 1e-3}]
        optimizer, checkpoint = torch.optim.AdamW(groups, fused=True), self._run_directory / "teacher.pt"
        fit_tagger(teacher, optimizer, batches.__getitem__, len(batches), checkpoint, config.seed)
        return teacher

    def label_corpus(self, teacher: TaggerNetwork) -> None:
        """Later samples have the average of the written labels and the teacher's."""
        builder = BatchBuilder(self._bert.characters, self._events, self._config.teacher_batch_tokens)
        examples = label_examples(teacher, builder, self._written, average_labels)
        self._augmenter = ExampleAugmenter(examples, self._similar_characters)

    def build_transfer_set(self, teacher: TaggerNetwork | None) -> list[ReaderBatch]:
        """The teacher labels recombined, paraphrased and generated reports, most of which it has not seen."""
        config, device = self._config, get_training_device()
        builder = BatchBuilder(self._bert.characters, self._events, config.student_batch_tokens)
        batches = builder.sample_batches(self.sample_examples, config.transfer_rows, config.seed + 1)
        if teacher is None:
            return batches
        torch.manual_seed(config.seed)
        for index, batch in enumerate(tqdm(batches, "transfer set", mininterval=2)):
            batch = batch.move_to(device)
            if word_rate := _PARAPHRASE_RATES[index % len(_PARAPHRASE_RATES)]:
                batches[index] = label_batch(
                    teacher, batch._replace(characters=self._bert.paraphrase(batch.characters, word_rate))
                )
            else:
                batches[index] = average_labels(teacher, batch)
        return batches

    def train_student(self, batches: Sequence[ReaderBatch]) -> Student:
        config = self._config
        network_config = replace(STUDENT_CONFIG, dropout=config.student_dropout)
        torch.manual_seed(config.seed)
        embedding = PretrainedEmbedding(self._vectors, network_config.input_width)
        network = TaggerNetwork(embedding, network_config, len(self._events))
        if config.continues_starter:
            self._load_starter(network, embedding)
        network.to(get_training_device())

        def get_batch(step: int) -> ReaderBatch:
            batch = batches[step % len(batches)]
            is_hidden = (torch.rand_like(batch.characters, dtype=torch.float) < _UNKNOWN_RATE) & (
                batch.characters > UNKNOWN_ID
            )
            return batch._replace(characters=batch.characters.masked_fill(is_hidden, UNKNOWN_ID))

        optimizer = torch.optim.AdamW(
            network.parameters(), config.student_learning_rate, weight_decay=0.03, fused=True
        )
        checkpoint = self._run_directory / "student.pt"
        fit_tagger(network, optimizer, get_batch, config.student_steps, checkpoint, config.seed)
        network.scale_logits(config.logit_scale)
        network.embedding = embedding.convert_to_table()
        return Student(network, self._bert.characters, self._events)

    def _load_starter(self, network: TaggerNetwork, embedding: PretrainedEmbedding) -> None:
        starter = load_student()
        if (starter.characters, starter.events) != (self._bert.characters, self._events):
            raise SetupError(
                f"The starter cannot be continued with the encoder {self._config.encoder}, because their "
                "characters or events differ. Use `--rebuild-reader distil` or `no-teacher`."
            )
        weights = starter.network.state_dict()
        embedding.fit_table(weights.pop("embedding.weight"))
        network.load_state_dict(network.state_dict() | weights)

    def sample_examples(self, row_count: int, random: Random) -> list[ReaderExample]:
        generated = [
            self._augmenter.augment_example(self._generator.generate_example(random), random)
            for _ in range(int(_GENERATED_SHARE * row_count))
        ]
        return [*generated, *self._augmenter.sample_examples(row_count - len(generated), random)]
