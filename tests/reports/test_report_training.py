import json
from itertools import product

import numpy as np
import pytest
import torch

from model_export.evaluation.rouge import compute_character_rouge
from model_export.networks.crf import ConditionalRandomField
from model_export.reports.config import TrainingConfig
from model_export.reports.corpus.terms import BUILT_IN_TERMS, annotate_with_terms, read_terms
from model_export.reports.dataset import read_annotated_documents
from model_export.reports.export import export_selector
from model_export.reports.network import SentenceSelector, convert_to_tensors
from model_export.reports.oracle import select_oracle_sentences
from model_export.reports.section_labels import read_labelled_reports
from model_export.reports.tagger_training import train_tagger
from model_export.training.student_config import StudentConfig
from streamer.config.groups import DeviceConfig
from streamer.errors import SetupError
from streamer.inference.batching import pad_sequences
from streamer.inference.sessions import get_graph_file_name, open_session
from streamer.tasks.reports.graph import remove_edges
from streamer.tasks.reports.tagger import build_character_ids, encode_passage


def test_evaluate_scores_summaries_or_entities_by_what_the_file_has(run_command, summarisers, summary_files):
    def evaluate_file(name):
        return json.loads(run_command("evaluate", "reports", summary_files[name], "--models", summarisers))

    assert evaluate_file("reports")["rouge_2"] > 90
    assert evaluate_file("entities")["f1"] > 0.95


def test_rouge_is_the_f1_of_characters():
    assert compute_character_rouge(["甲乙丙丁"], ["丙丁甲乙戊己"]) == {
        "rouge_1": 80.0,
        "rouge_2": 50.0,
        "rouge_l": 40.0,
    }


def test_oracle_selects_matching_sentences_and_skips_redundant_ones():
    assert select_oracle_sentences(
        ["钢轨断裂", "天气晴好", "钢轨断了", "列车脱轨"], "钢轨断裂致列车脱轨"
    ) == [0, 3]


def test_the_crfs_probabilities_sum_to_one_whatever_the_padding():
    torch.manual_seed(0)
    crf, paths = ConditionalRandomField(3), torch.tensor([[*path, 0] for path in product(range(3), repeat=3)])
    crf.learned.data.normal_()
    probabilities = (-crf(torch.randn(1, 4, 3).expand(27, 4, 3), paths, torch.full((27,), 3))).exp()
    assert probabilities.sum().item() == pytest.approx(1, abs=1e-4)
    assert probabilities[paths[:, 0] == 2].sum() == 0  # nothing starts inside an entity


@pytest.fixture(scope="module")
def student_tagger(summary_files):
    student = StudentConfig(
        width=32, encoder_layers=1, decoder_layers=0, steps=4, variant_count=2, batch_size=4
    )
    return train_tagger(
        read_annotated_documents(summary_files["entities"])[:8],
        read_labelled_reports(summary_files["sections"]),
        TrainingConfig(encoder=str(summary_files["bert"]), tagger_epochs=1, student=student),
        summary_files["work"],
    )


@pytest.mark.parametrize(("int8", "tolerance"), [(False, 0.02), (True, 0.25)])
def test_tagger_graphs_match_torch(student_tagger, int8, tolerance):
    network, (tagger_directory, _) = student_tagger
    ids = pad_sequences(
        [
            encode_passage(text, build_character_ids(network.characters))
            for text in ("事故源于车钩断裂。", "照片")
        ],
        0,
    )
    session = open_session(tagger_directory / get_graph_file_name("tagger", int8=int8), DeviceConfig())
    outputs = session.run(None, {"tokens": ids, "mask": (ids != 0).astype(np.int32)})
    for actual, expected in zip(outputs, network(torch.from_numpy(ids)), strict=True):
        assert np.abs(actual - expected.detach().numpy())[ids != 0].max() < tolerance


def test_selector_graph_matches_torch_and_depends_on_its_edges(tmp_path):
    random = np.random.default_rng(0)
    shapes = {"sentences": (5, 8), "traits": (5, 8), "entities": (3, 8), "edge_weights": (4, 1)}
    graph = {name: random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    graph |= {"edge_sentences": np.array([0, 0, 3, 4]), "edge_entities": np.array([0, 1, 1, 0])}
    edgeless = remove_edges(graph)
    torch.manual_seed(0)
    selector = SentenceSelector(torch.randn(9, 8), 32).eval()
    export_selector(selector, tmp_path / "selector.onnx")
    session = open_session(tmp_path / "selector.onnx", DeviceConfig())
    scores = [session.run(None, each) for each in (graph, edgeless)]
    for each, outputs in zip((graph, edgeless), scores, strict=True):
        for actual, logits in zip(outputs, selector(convert_to_tensors(each, "cpu")), strict=True):
            assert actual == pytest.approx(logits.sigmoid().detach().numpy(), abs=1e-5)
    assert (np.abs(scores[0][0] - scores[1][0]) > 1e-5).tolist() == [True, False, False, True, True]


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("术语,类型\n\n甩车盘,equipment\nAPU,\n", "gb18030"),
        ("甩车盘\tequipment\r\nＡＰＵ\r\n", "utf-8-sig"),
        ("甩车盘，Equipment\nAPU\n", "utf-8"),
    ],
)
def test_term_list_is_read_in_common_encodings_and_delimiters(tmp_path, content, encoding):
    (tmp_path / "terms.txt").write_bytes(content.encode(encoding))
    assert read_terms(tmp_path / "terms.txt") == {"甩车盘": "equipment", "APU": "term"}


def test_terms_mark_the_longest_match_and_never_part_of_a_latin_word():
    term_types = read_terms(BUILT_IN_TERMS) | {"APU": "equipment", "甩车盘": "tool"}
    report, *carriers = annotate_with_terms(["前起落架和APU正常，APUX未装。"], term_types)
    assert report.mentions == [(0, 4, "equipment"), (5, 8, "equipment")]
    assert {mention.type for row in carriers for mention in row.mentions} >= set(
        read_terms(BUILT_IN_TERMS).values()
    )


def test_training_needs_no_entity_labels(run_command, summary_files, tmp_path, monkeypatch):
    monkeypatch.setattr("model_export.reports.corpus.terms.MAX_PASSAGES", 20)
    options = (
        "--out",
        tmp_path,
        "--work",
        tmp_path / "work",
        "--encoder",
        summary_files["bert"],
        "--epochs",
        1,
        "--sections",
        summary_files["sections"],
        "--publish",
        "always",
    )
    run_command("train", "reports", summary_files["reports"], *options, "--publish", "always")
    manifest = json.loads((tmp_path / "reports" / "manifest.json").read_text())
    assert {"equipment", "event", "cause"} <= set(manifest["config"]["types"])


@pytest.mark.parametrize(
    ("entities", "message"),
    [
        ([{"start": 0, "end": 3, "type": "a", "text": "车钩"}], "does not match"),
        ([{"start": 2, "end": 9, "type": "a"}], "does not match"),
        ([{"start": 0, "end": 3, "type": "a"}, {"start": 2, "end": 4, "type": "b"}], "overlap"),
        ([{"start": 0, "end": 3}], "needs `entities`"),
        (None, "needs `entities`"),
    ],
)
def test_invalid_entity_error_names_its_line(tmp_path, entities, message):
    (tmp_path / "rows.jsonl").write_text(json.dumps({"text": "车钩断裂", "entities": entities}))
    with pytest.raises(SetupError, match=f"line 1: .*{message}"):
        read_annotated_documents(tmp_path / "rows.jsonl")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"sentences": ["车钩断裂。", "列车分离。"], "summary": "断钩"}'),
        ("a.csv", "编号,报告正文,摘要\n1,车钩断裂。,断钩"),
    ],
)
def test_check_accepts_jsonl_and_csv(run_command, tmp_path, name, content):
    (tmp_path / name).write_text(content, "utf-8")
    assert "All 1 rows" in run_command("train", "reports", tmp_path / name, "--check")
