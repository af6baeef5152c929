from random import Random

import numpy as np
import orjson
import pytest
import torch
from click.testing import CliRunner
from torch.nn.functional import logsigmoid, normalize

from model_export.export.manifest import write_manifest
from model_export.incidents import cli, training
from model_export.incidents.config import NetworkConfig
from model_export.incidents.corpus.generator import TRIAL_REPORTS, EventExample, IncidentGenerator
from model_export.incidents.corpus.written_reports import list_writers
from model_export.incidents.dataset import convert_to_example, oversample_rare_classes
from model_export.incidents.evaluation import grade_text
from model_export.incidents.events.export import export_network
from model_export.incidents.events.negative_sampling import (
    NEGATIVE_COUNT,
    NegativeSamplingLayer,
    TokenCorpus,
    initialize_vectors,
)
from model_export.incidents.events.paragraph_vectors import compute_paragraph_table, train_paragraph_model
from model_export.incidents.events.training import (
    build_input_tensors,
    encode_examples,
    initialize_network,
    train_network,
)
from model_export.incidents.events.vocabulary import STOP_WORDS, EventVocabulary
from model_export.incidents.events.word_vectors import sample_contexts, train_word_vectors
from streamer.config.groups import DeviceConfig
from streamer.errors import SetupError
from streamer.inference.model_directory import open_model
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.incidents.event_model import EventModel
from streamer.tasks.incidents.labels import LabelledReport
from streamer.tasks.incidents.rule_table import DEFAULT_RULES, RuleTable
from streamer.tasks.registry import load_task

CORPUS = IncidentGenerator()
TOPIC_COUNT = 10
WORDS_PER_TOPIC = 30
TOPIC_VOCABULARY_SIZE = 1 + TOPIC_COUNT * WORDS_PER_TOPIC


@pytest.fixture(scope="module")
def encoded():
    examples = CORPUS.generate_examples(1500, seed=1)
    vocabulary = EventVocabulary([example.text for example in examples], {})
    return vocabulary, encode_examples(examples, vocabulary, CORPUS.events)


def write_rows(path, rows):
    path.write_bytes(b"\n".join(map(orjson.dumps, rows)))
    return str(path)


def test_corpus_covers_every_event_and_partitions_its_templates():
    assert set(CORPUS.events) - RuleTable().events == {"routine", "not_real", "personal_injury"}
    examples = CORPUS.generate_examples(3000, seed=0)
    assert examples == IncidentGenerator().generate_examples(3000, seed=0)
    assert not [each.text for each in examples if set(each.text) & set("<>{|}@")]
    assert {each.events[0] for each in IncidentGenerator("held_out").generate_examples(1500, seed=0)} == set(
        CORPUS.events
    )


def test_onnx_agrees_with_torch(encoded, tmp_path):
    vocabulary, rows = encoded
    network = initialize_network(rows, vocabulary, len(CORPUS.events), NetworkConfig(), seed=0)
    train_network(network, rows, vocabulary, steps=60, seed=0)
    files = export_network(network, vocabulary, tmp_path)
    write_manifest(tmp_path, "incidents", files, {"events": CORPUS.events, "stop_words": STOP_WORDS})
    words, sample = list(vocabulary.ids), [row.words for row in rows[:64]]
    with torch.no_grad():
        expected = network(**build_input_tensors(sample, torch.device("cpu"))).numpy()
    model = EventModel(open_model("incidents", tmp_path), DeviceConfig("cpu"), {})
    served = model.compute_logits([" ".join(words[index] for index in row) for row in sample])
    assert expected.std(axis=0).mean() > 0.05
    np.testing.assert_allclose(served, expected, atol=2e-3)


def generate_topic_rows(row_count):
    """Row `index` draws its words from topic `index % TOPIC_COUNT`. Word id 0 never occurs."""
    random = Random(0)
    return [
        [1 + index % TOPIC_COUNT + TOPIC_COUNT * random.randrange(WORDS_PER_TOPIC) for _ in range(12)]
        for index in range(row_count)
    ]


def train_paragraph_table(rows, vocabulary_size, width, seed):
    # The default of 5 epochs does not converge on these 12-word rows.
    return compute_paragraph_table(train_paragraph_model(rows, vocabulary_size, width, seed, epoch_count=10))


def infer_paragraph_vectors(layer, rows):
    """Standard PV-DBOW inference: sampled gradient steps from a random start, on a frozen output layer."""
    generator = torch.Generator().manual_seed(0)
    corpus = TokenCorpus(rows, len(layer.output_vectors))
    vectors = initialize_vectors(len(rows), layer.output_vectors.shape[1], generator).requires_grad_()
    optimizer = torch.optim.SGD([vectors], lr=0.025)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, total_iters=50)
    for _ in range(50):
        words, row_indices = corpus.subsample(generator)
        negatives = layer.noise_distribution.multinomial(
            len(words) * NEGATIVE_COUNT, replacement=True, generator=generator
        )
        candidates = torch.cat([words[:, None], negatives.view(-1, NEGATIVE_COUNT)], dim=1)
        logits = (layer.output_vectors[candidates] * vectors[row_indices, None]).sum(dim=-1)
        optimizer.zero_grad()
        (-logsigmoid(logits[:, 0]).sum() - logsigmoid(-logits[:, 1:]).sum()).backward()
        optimizer.step()
        schedule.step()
    return vectors.detach()


def test_closed_form_paragraph_vectors_match_gradient_inference(encoded):
    vocabulary, rows = encoded
    sample = [row.words for row in rows]
    layer = train_paragraph_model(sample, len(vocabulary.ids), width=48, seed=0, epoch_count=20)
    table = compute_paragraph_table(layer)
    inferred = infer_paragraph_vectors(layer, sample[:200])
    closed_form = torch.stack([table[row].sum(dim=0) for row in sample[:200]])
    inferred, closed_form = (normalize(each - each.mean(dim=0)) for each in (inferred, closed_form))
    similarity = closed_form @ inferred.T
    assert (similarity.argmax(dim=1) == torch.arange(200)).float().mean() > 0.8
    assert similarity.diagonal().mean() > 0.8


@pytest.mark.parametrize("train_table", [train_word_vectors, train_paragraph_table])
def test_the_nearest_neighbour_of_a_word_is_from_its_topic(train_table):
    vectors = normalize(train_table(generate_topic_rows(6000), TOPIC_VOCABULARY_SIZE, 32, seed=0)[1:])
    neighbours = (vectors @ vectors.T).fill_diagonal_(-1).argmax(dim=1)
    topics = torch.arange(len(vectors)) % TOPIC_COUNT
    assert (topics[neighbours] == topics).float().mean() > 0.95


@pytest.mark.parametrize("train_table", [train_word_vectors, train_paragraph_table])
def test_vectors_depend_only_on_the_seed_and_are_zero_for_unseen_words(train_table):
    rows = generate_topic_rows(1000)
    first, repeated, reseeded = (train_table(rows, TOPIC_VOCABULARY_SIZE, 32, seed) for seed in (0, 0, 1))
    assert torch.equal(first, repeated) and not torch.equal(first, reseeded)
    assert not first[0].any() and first[1:].any(dim=1).all()


def test_word_vectors_have_unit_length_even_when_no_token_has_a_context():
    vectors = train_word_vectors([[1], [], [2]] * 500, vocabulary_size=3, width=8, seed=0)
    torch.testing.assert_close(vectors.norm(dim=1), torch.tensor([0.0, 1.0, 1.0]))


def test_a_context_window_excludes_its_token_and_stays_within_its_row():
    row_indices = torch.tensor([0, 0, 1, 2, 2])
    indices, sizes = sample_contexts(torch.arange(5), row_indices, torch.Generator().manual_seed(0))
    assert [window.tolist() for window in indices.split(sizes.tolist())] == [[1], [0], [], [4], [3]]


def test_the_negative_sampling_updates_match_autograd():
    generator = torch.Generator().manual_seed(0)
    # Only word 2 has a count, so every negative is word 2. A negative equal to its target is skipped.
    layer = NegativeSamplingLayer(torch.tensor([0, 0, 1]), 4, generator)
    outputs = layer.output_vectors.normal_(generator=generator).clone().requires_grad_()
    hidden = torch.randn(4, 4, generator=generator).requires_grad_()
    targets = torch.tensor([0, 1, 1, 2])
    positive = logsigmoid((hidden * outputs[targets]).sum(dim=1)).sum()
    (positive + NEGATIVE_COUNT * logsigmoid(-hidden[:3] @ outputs[2]).sum()).backward()
    updates = layer.train_batch(hidden.detach(), targets, learning_rate=0.1)
    torch.testing.assert_close(updates, 0.1 * hidden.grad)
    torch.testing.assert_close(layer.output_vectors, outputs + 0.1 * outputs.grad)


def test_rows_without_word_ids_are_rejected():
    with pytest.raises(ValueError, match="at least one word id"):
        train_word_vectors([[], []], vocabulary_size=3, width=8, seed=0)


def test_only_rare_classes_are_oversampled():
    examples = [EventExample("甲", ("runaway",))] * 3 + [EventExample("乙", ("routine",))] * 80
    texts = [each.text for each in oversample_rare_classes(examples, Random(0))]
    assert (texts.count("甲"), texts.count("乙")) == (50, 80)


def test_a_label_allows_the_events_that_could_give_it():
    def get_allowed_events(grade, item):
        return set(
            convert_to_example(LabelledReport("", grade, item, None), RuleTable(), CORPUS.events).events
        )

    assert get_allowed_events("general_c", "C3") == {"train_fire"}
    assert get_allowed_events("general_d", "D21") == {"stock_failure", "fixed_failure"}
    assert set(CORPUS.events) - get_allowed_events("general_b", "B1") == {"routine", "not_real"}
    assert get_allowed_events("none", None) == {
        "routine",
        "not_real",
        "stock_failure",
        "fixed_failure",
        "personal_injury",
    }


def test_training_learns_a_new_item_from_a_custom_table_and_reports(tmp_path, monkeypatch):
    examples = training.load_training_examples(held_out=set(list_writers()) - {"events"})
    monkeypatch.setattr(training, "load_training_examples", lambda: examples)
    rules = tmp_path / "rules.toml"
    new_rule = '[[rules]]\ngrade = "general_d"\nitem = "D22"\ntext = "无人机干扰"\nevents = ["drone"]\n'
    rules.write_text(DEFAULT_RULES.read_text(encoding="utf-8") + new_rule, encoding="utf-8")
    texts = [
        f"{location}上空有无人机{verb}"
        for location in ("车站", "区间", "大桥")
        for verb in ("盘旋", "悬停", "航拍")
    ]
    file = write_rows(tmp_path / "custom.jsonl", [{"text": text, "item": "D22"} for text in texts])
    arguments = [file, "--out", str(tmp_path), "--rules", str(rules), "--steps", "200", "--test-file", file]
    result = CliRunner().invoke(cli.train, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    task = load_task("incidents", PipelineSettings(models=tmp_path, rules=rules))
    assert grade_text(task, "货场上空有无人机盘旋").fields["item"] == "D22"


def test_evaluate_writes_its_report_and_the_starter_meets_its_accuracy_targets(tmp_path):
    result = CliRunner().invoke(
        cli.evaluate, [str(TRIAL_REPORTS), "--report", str(tmp_path)], catch_exceptions=False
    )
    report = orjson.loads((tmp_path / "report.json").read_bytes())
    assert "特别重大" in result.output
    assert (tmp_path / "confusion.png").exists() and (tmp_path / "items" / "confusion.png").exists()
    assert report["accuracy"] >= 0.92 and report["item_accuracy"] >= 0.9 and report["accepted"] >= 0.75
    assert report["undergraded_with_status_ok"] == 0


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"grade": "B"}, "`grade` must be one of"),
        ({"item": "C99"}, "no item 'C99'"),
        ({"grade": "general_d", "item": "C3"}, "belongs to the grade general_c"),
        ({"grade": "none", "event": "picnic"}, "`event` must be one of"),
    ],
)
def test_invalid_label_error_names_its_line(tmp_path, row, message):
    file = write_rows(
        tmp_path / "rows.jsonl", [{"text": "正常", "grade": "none"}, {"text": "列车火灾", **row}]
    )
    with pytest.raises(SetupError, match=f"line 2: .*{message}"):
        CliRunner().invoke(cli.evaluate, [file], catch_exceptions=False)
