from dataclasses import replace
from random import Random

import numpy as np
import orjson
import pytest
import torch
from click.testing import CliRunner
from transformers import BertConfig, BertForMaskedLM, BertTokenizer

from model_export.evaluation.runner import run_task_on_texts
from model_export.export.manifest import write_manifest
from model_export.incidents import cli, training
from model_export.incidents.config import ReaderTrainingConfig
from model_export.incidents.corpus.generator import list_events
from model_export.incidents.corpus.written_reports import (
    VALIDATION_WRITERS,
    list_writers,
    read_written_reports,
)
from model_export.incidents.evaluation import grade_text
from model_export.incidents.reader.augmentation import ExampleAugmenter
from model_export.incidents.reader.batches import BatchBuilder
from model_export.incidents.reader.distillation import ReaderDistillation
from model_export.incidents.reader.examples import (
    convert_to_tags,
    convert_written_report,
)
from model_export.incidents.reader.export import export_tagger
from model_export.incidents.reader.network import PretrainedEmbedding
from model_export.incidents.reader.optimization import label_examples
from model_export.incidents.reader.student import load_student
from streamer.config.groups import DeviceConfig
from streamer.errors import SetupError
from streamer.inference.model_directory import open_model
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.incidents.fact_labels import parse_fact_labels
from streamer.tasks.incidents.reading.roles import Role
from streamer.tasks.incidents.reading.tagger import MentionTagger
from streamer.tasks.incidents.schema import GRADES
from streamer.tasks.registry import find_model, load_task
from tests.incidents.results import get_facts, get_rank


@pytest.fixture(scope="module")
def examples():
    return list(map(convert_written_report, read_written_reports(["figures", "updates"])[::6]))


def predict_in_torch(student, examples):
    builder = BatchBuilder(student.characters, student.events, 2048)
    return list(map(convert_to_tags, label_examples(student.network, builder, examples)))


def test_the_written_corpus_has_valid_labels():
    reports = read_written_reports(list_writers())
    assert {report.event for report in reports} == set(list_events())
    assert {mention.role for report in reports for mention in report.mentions} == set(Role) - {Role.HARMLESS}
    assert not [report.text for report in reports if set(report.text) & set("[]{}")]


def test_the_starter_generalizes_to_a_writer_that_it_was_not_trained_on(incident_task):
    reports = read_written_reports(VALIDATION_WRITERS)
    results = run_task_on_texts(incident_task, [report.text for report in reports])
    errors = np.array(
        [
            get_rank(result) - GRADES.index(report.grade)
            for report, result in zip(reports, results, strict=True)
        ]
    )
    is_accepted = np.array([not result.review_reasons for result in results])
    assert (
        (errors == 0).mean() >= 0.92
        and is_accepted.mean() >= 0.7
        and (errors[is_accepted] != 0).mean() <= 0.02
    )


def test_augmentation_keeps_one_target_for_each_character(examples):
    augmenter, random = ExampleAugmenter(examples, {"车": "东"}), Random(0)
    augmented = [augmenter.augment_example(example, random) for example in examples * 5]
    assert all(len(example.text) == len(example.targets) for example in augmented)
    assert len({example.text for example in augmented}) > 3 * len(examples)


def test_the_stored_weights_are_those_of_the_served_graph(examples):
    served = MentionTagger(find_model("incidents", None), DeviceConfig("cpu")).predict(
        [each.text for each in examples]
    )
    expected = predict_in_torch(load_student(), examples)
    np.testing.assert_allclose([each.kinds for each in served], [each.kinds for each in expected], atol=0.03)
    agreements = [
        [tag[:2] for tag in one.tokens] == [tag[:2] for tag in other.tokens]
        for one, other in zip(served, expected, strict=True)
    ]
    assert np.mean(agreements) > 0.97


@pytest.mark.parametrize("labels_corpus_only", [False, True])
def test_distillation_runs_from_a_small_bert_to_a_served_tagger(examples, tmp_path, labels_corpus_only):
    tokens = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *sorted(set("".join(each.text for each in examples).lower())),
    ]
    BertTokenizer({token: index for index, token in enumerate(tokens)}).save_pretrained(tmp_path / "bert")
    torch.manual_seed(0)
    bert_config = BertConfig(
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
    )
    BertForMaskedLM(bert_config).save_pretrained(tmp_path / "bert")
    config = ReaderTrainingConfig(
        str(tmp_path / "bert"),
        teacher_epochs=2,
        teacher_batch_tokens=512,
        transfer_rows=200,
        student_steps=10,
        student_batch_tokens=1024,
        labels_corpus_only=labels_corpus_only,
    )
    student = ReaderDistillation(examples, config, tmp_path / "work").run()
    write_manifest(tmp_path, "incidents", export_tagger(student.network, student.characters, tmp_path), {})
    served = MentionTagger(open_model("incidents", tmp_path), DeviceConfig("cpu")).predict(
        [each.text for each in examples]
    )
    expected = predict_in_torch(student, examples)
    np.testing.assert_allclose([each.kinds for each in served], [each.kinds for each in expected], atol=0.02)
    with pytest.raises(SetupError, match="starter cannot be continued"):
        ReaderDistillation(examples, replace(config, continues_starter=True), tmp_path).train_student([])


def test_an_embedding_reproduces_the_table_that_it_was_fitted_to():
    embedding, table = PretrainedEmbedding(torch.randn(50, 8), 4), torch.randn(50, 4)
    embedding.fit_table(table)
    torch.testing.assert_close(embedding.convert_to_table().weight, table)


def test_a_bureau_teaches_the_reader_a_local_term(grade_report, examples, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "load_training_examples", lambda: examples)

    def create_row(opening, count):
        text = f"{opening}，计入甲栏{count}。"
        return {
            "text": text,
            "item": "B2",
            "facts": [{"name": "serious_injuries", "value": count, "text": f"甲栏{count}"}],
        }

    openings = ["货物列车与汽车相撞", "调车作业发生冲突", "K12次旅客列车起火", "道口发生相撞事故"]
    (file := tmp_path / "rows.jsonl").write_bytes(
        b"\n".join(orjson.dumps(create_row(opening, count)) for opening in openings for count in (1, 4))
    )
    arguments = [
        str(file),
        "--out",
        str(tmp_path),
        "--work",
        str(tmp_path / ".work"),
        "--steps",
        "10",
        "--reader-steps",
        "60",
        "--test-file",
        str(file),
        "--publish",
        "always",
    ]
    assert CliRunner().invoke(cli.train, arguments, catch_exceptions=False).exit_code == 0
    task, text = (
        load_task("incidents", PipelineSettings(models=tmp_path)),
        "列车撞上拖拉机，死亡1人，计入甲栏7。",
    )
    assert "serious_injuries" not in get_facts(grade_report(text))
    assert get_facts(grade_text(task, text)) == {"deaths": 1, "serious_injuries": 7}


@pytest.mark.parametrize(
    "text",
    [
        "31002次第3位、第5至7位脱轨，职工1人、村民2人死亡",
        "8时列车冲突，司机身亡，11时开通，无人重伤",
        "列车起火，无人员伤亡",
    ],
)
def test_the_facts_of_a_record_are_valid_labels(grade_report, text):
    facts = grade_report(text).fields["facts"]
    mentions = parse_fact_labels(text, orjson.dumps(facts).decode())
    assert len(mentions) == sum(len(fact.get("mentions", [fact])) for fact in facts if "relation" in fact) > 0


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ('{"deaths": 3}', "`facts` must be a list"),
        ([{"name": "dead", "value": 3, "text": "3人"}], "`dead` must be one of"),
        ([{"name": "deaths", "value": 3, "span": [4, 99]}], "needs a `span` within 0 to 9"),
        ([{"name": "deaths", "value": 5, "text": "死亡3人"}], "no figure that gives deaths=5"),
    ],
)
def test_an_unusable_fact_is_refused_with_its_line(tmp_path, facts, message):
    (file := tmp_path / "rows.jsonl").write_bytes(
        orjson.dumps({"text": "列车冲突，死亡3人", "item": "C1", "facts": facts})
    )
    with pytest.raises(SetupError, match=f"line 1: .*{message}"):
        CliRunner().invoke(cli.train, [str(file), "--check"], catch_exceptions=False)
