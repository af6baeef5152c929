"""Compares the ONNX graphs with their source torch model, on every path through the decoding loop."""

from random import Random

import numpy as np
import pytest
import torch

from model_export.commands.config import STARTER_STUDENT
from model_export.commands.export import export_parser
from model_export.commands.weights import load_parser
from streamer.config.groups import DeviceConfig
from streamer.inference import bucketed_graphs, dynamic_graphs, seq2seq, sessions
from streamer.inference.batching import pad_sequences
from streamer.inference.graphs import DecodedSequence
from streamer.tasks.commands.preprocessing.vocabulary import BEGIN, PAD, STOP, Vocabulary
from streamer.tasks.commands.slots import SlotReader
from streamer.tasks.registry import find_model

STARTER_DIRECTORY = find_model("commands", None).path
VOCABULARY = Vocabulary.load(STARTER_DIRECTORY)
SLOT_READER = SlotReader(VOCABULARY)


def create_decoder(model_directory=STARTER_DIRECTORY, max_tokens=160, **options):
    return seq2seq.Seq2SeqModel(
        model_directory, DeviceConfig("cpu"), begin_id=BEGIN, stop_id=STOP, max_tokens=max_tokens, **options
    )


@pytest.fixture(scope="module")
def parser():
    return load_parser(STARTER_STUDENT)


@pytest.fixture(scope="module")
def expected(parser, examples):
    """torch's greedy prediction for each source. Near ties, which rounding could change, are excluded."""
    sources, targets = zip(
        *((VOCABULARY.encode(each.source), VOCABULARY.encode(each.target)) for each in examples[:50]),
        strict=True,
    )
    predictions = {}
    for source, target in zip(sources, targets, strict=True):
        with torch.no_grad():
            logits = parser.bart(
                torch.tensor([source]), decoder_input_ids=torch.tensor([[BEGIN, *target[:-1]]])
            ).logits
        # A target this probable is also what greedy decoding writes.
        if (probability := logits[0].softmax(-1)[range(len(target)), target].prod().item()) > 0.9:
            predictions[tuple(source)] = DecodedSequence(target[:-1], probability)
    assert len(predictions) > 30
    return predictions


@pytest.fixture
def float16_graphs(monkeypatch):
    get_file_name = sessions.get_graph_file_name
    monkeypatch.setattr(sessions, "get_graph_file_name", lambda name, **_: get_file_name(name, int8=False))


def assert_matches_torch(decoded, expected, tolerance=0.1):
    assert [output.tokens for output in decoded] == [output.tokens for output in expected.values()]
    assert [output.probability for output in decoded] == pytest.approx(
        [output.probability for output in expected.values()], abs=tolerance
    )


def test_the_int8_decoder_agrees_with_torch(expected):
    assert_matches_torch(create_decoder().decode(list(expected)), expected)


def test_a_model_without_a_head_agrees_with_torch_through_io_binding(
    parser, expected, tmp_path, monkeypatch, float16_graphs
):
    monkeypatch.setattr("model_export.commands.export.POOL_STEPS", 1)  # float16 needs no ranges
    monkeypatch.setattr(dynamic_graphs, "is_on_gpu", lambda _: True)
    directory = export_parser(parser.bart, VOCABULARY, tmp_path, {}).path
    assert_matches_torch(create_decoder(directory).decode(list(expected)), expected, 0.01)


@pytest.mark.parametrize("exit_threshold", [0.95, 1.0])
def test_the_gpu_path_of_buckets_and_buffers_agrees_with_torch(
    expected, monkeypatch, float16_graphs, exit_threshold
):
    monkeypatch.setattr(seq2seq, "is_on_gpu", lambda _: True)
    for name, value in {"BATCH_TOKENS": 384, "_SOURCE_LENGTHS": (64,), "_ROW_COUNTS": (1,)}.items():
        monkeypatch.setattr(bucketed_graphs, name, value)
    model = create_decoder(head=SLOT_READER, exit_threshold=exit_threshold, max_tokens=100)
    expected = {source: output for source, output in list(expected.items())[:24] if len(output.tokens) < 100}
    assert_matches_torch(model.decode(list(expected)), expected, 0.01 if exit_threshold == 1 else 0.1)
    assert (model.exit_count > 0) == (exit_threshold < 1)


def test_the_exported_head_agrees_with_torch_and_ignores_padding(parser, expected):
    sources = sorted(expected, key=len)[:16]
    ids = torch.from_numpy(pad_sequences(sources, PAD))
    with torch.no_grad():
        _, logits = parser(input_ids=ids, attention_mask=ids != PAD, decoder_input_ids=ids[:, :1])
    is_token = np.pad(np.tile(ids != PAD, 4), ((0, 0), (VOCABULARY.marker_count, 0)), constant_values=True)
    actual = create_decoder()._graphs.encode(sources).head_logits
    assert (
        np.abs(torch.tensor(actual).sigmoid().numpy() - logits.sigmoid().numpy() * is_token[:, None]).max()
        < 0.3
    )


def test_most_rows_exit_early_with_the_decoders_output(expected):
    model = create_decoder(head=SLOT_READER, exit_threshold=0.7)
    assert_matches_torch(model.decode(list(expected)), expected, 0.3)
    assert model.exit_count > len(expected) / 2


def test_the_heads_drafts_save_most_decoder_passes(expected):
    model = create_decoder(head=SLOT_READER)
    assert_matches_torch([model.decode([source])[0] for source in expected], expected)
    assert model.exit_count == 0
    assert model.decoder_pass_count < sum(len(output.tokens) for output in expected.values()) / 4


def test_corrupted_drafts_in_a_batch_do_not_change_predictions(expected, monkeypatch):
    random = Random(0)

    def read_corrupted(logits, sources):
        drafts = [expected[source].tokens.copy() for source in sources]
        for draft, source in zip(drafts, sources, strict=True):
            for _ in range(random.randint(0, 3)):
                start = random.randint(0, len(draft))
                draft[start : start + random.randint(0, 2)] = random.choices(source, k=random.randint(0, 2))
        return [DecodedSequence(draft, 0.5) for draft in drafts]

    monkeypatch.setattr(SLOT_READER, "read_sequences", read_corrupted)
    assert_matches_torch(create_decoder(head=SLOT_READER).decode(list(expected)), expected)


def test_a_random_drafter_does_not_change_predictions(expected):
    random = Random(0)

    def draft_randomly(source, generated, unverified):
        return [*unverified[: random.randint(0, 3)], *random.choices(source, k=random.randint(0, 5))]

    model = create_decoder(drafter=draft_randomly)
    assert_matches_torch([model.decode([source])[0] for source in expected], expected)


@pytest.mark.parametrize("head", [None, SLOT_READER])
def test_prediction_truncated_at_max_tokens_has_zero_probability(expected, head):
    source = next(source for source, output in expected.items() if len(output.tokens) > 4)
    model = create_decoder(max_tokens=4, head=head, exit_threshold=0.0)
    assert model.decode([source]) == [(expected[source].tokens[:4], 0.0)]
