import json
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest
import torch
from click.testing import CliRunner
from transformers import BartConfig, BartForConditionalGeneration, BertConfig, BertModel, BertTokenizer

from model_export import cli
from model_export.commands import batching, calibration
from model_export.commands.batching import BatchSampler
from model_export.commands.calibration import calibrate_review_threshold, calibrate_thresholds
from model_export.commands.config import PRESETS, STARTER_STUDENT
from model_export.commands.distillation import DistillationLoss
from model_export.commands.evaluation import EvaluatedCommand, compute_metrics
from model_export.commands.muon import BatchedMuon
from model_export.commands.network import (
    LayerMapping,
    create_bart,
    create_student,
    load_pretrained_teacher,
    map_layers,
)
from model_export.commands.optimization import compute_supervised_loss, train_bart
from model_export.commands.pseudo_labels import PseudoLabeller
from model_export.commands.training import TrainingRun, distil_student
from model_export.training.loop import LearningRateSchedule, fit_model
from streamer.errors import SetupError
from streamer.tasks.commands.alignment import align_command
from streamer.tasks.commands.examples import ParserExample
from streamer.tasks.commands.labels import parse_labelled_command
from streamer.tasks.commands.preprocessing.vocabulary import Vocabulary
from streamer.tasks.commands.records.grammar import parse_clauses, serialize_clauses
from streamer.tasks.commands.schema import ACTION_KINDS
from streamer.tasks.protocol import TaskResult

CPU = torch.device("cpu")
ROW = {
    "id": "user-1",
    "issued_at": "2026-03-01",
    "text": "3月5日合肥南开G7401/4次停运，次日青岚坳开G7402次停运。",
    "actions": [
        {"kind": "suspend", "trains": ["G7401", "G7404"], "dates": ["2026-03-05"], "from": "合肥南"},
        {"kind": "suspend", "trains": ["G7402"], "dates": ["2026-03-06"], "from": "青岚坳"},
    ],
}


@pytest.fixture(autouse=True)
def small_pools(monkeypatch):
    monkeypatch.setattr(batching, "POOL_STEPS", 4)


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary.load(STARTER_STUDENT)


@pytest.fixture(scope="module")
def teacher(vocabulary):
    return load_pretrained_teacher(str(STARTER_STUDENT), vocabulary).eval()


def write_rows(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def test_corpus_covers_every_kind_and_aligns_with_the_lexer(examples):
    assert len(examples) > 0.98 * 1500
    kinds = set()
    for example in examples:
        clauses, well_formed = parse_clauses(example.target)
        assert well_formed and serialize_clauses(clauses) == example.target
        kinds.update(kind for clause in clauses for kind in (clause.kind, clause.modality))
    assert kinds >= set(ACTION_KINDS)


def test_layer_mapping_matches_the_paper():
    assert map_layers(12, 3) == [3, 7, 11]
    with pytest.raises(SetupError, match="cannot be taken"):
        map_layers(2, 3)


def test_a_student_starts_from_the_mapped_layers(teacher):
    student = create_student(teacher, LayerMapping([1, 2], [1]))
    assert torch.equal(student.model.encoder.layers[1].fc1.weight, teacher.model.encoder.layers[2].fc1.weight)
    assert torch.equal(student.model.decoder.layers[0].fc1.weight, teacher.model.decoder.layers[1].fc1.weight)


def test_a_full_copy_of_the_teacher_has_only_the_output_loss(teacher, vocabulary):
    batch = BatchSampler(vocabulary, [], size=8, seed="loss", device=CPU).get_batches(0)[0]
    complete, shallow = (
        LayerMapping(list(range(teacher.config.encoder_layers)), [0, 1]),
        LayerMapping([2], [1]),
    )
    losses = [
        DistillationLoss(teacher, layers)(create_student(teacher, layers), batch).item()
        for layers in (complete, shallow)
    ]
    assert losses[0] == pytest.approx(0.2 * compute_supervised_loss(teacher, batch).item(), abs=1e-3)
    assert losses[1] > losses[0] + 10


@pytest.mark.parametrize(("threshold", "is_replaced"), [(0.0, True), (0.5, False)])
def test_pseudo_label_is_used_only_above_the_similarity_threshold(
    command_task, lexer, threshold, is_replaced
):
    correct = align_command(parse_labelled_command(ROW), lexer)
    mislabelled = ParserExample(correct.source, ["[rescue]"])
    assert PseudoLabeller(command_task, threshold)([mislabelled]) == [correct if is_replaced else mislabelled]


def test_an_interrupted_run_resumes_to_the_same_weights(vocabulary, tmp_path, monkeypatch):
    monkeypatch.setattr("model_export.training.loop.CHECKPOINT_SECONDS", -1)

    def train(name, stop_at=None):
        torch.manual_seed(0)
        model, batches = (
            create_bart(vocabulary, 128, 1, 1),
            BatchSampler(vocabulary, [], size=4, seed="s", device=CPU),
        )
        get_batches, requested_steps = batches.get_batches, []

        def record_step(step):
            if step == stop_at:
                raise KeyboardInterrupt
            requested_steps.append(step)
            return get_batches(step)

        batches.get_batches = record_step
        train_bart(
            model,
            batches,
            compute_supervised_loss,
            schedule=LearningRateSchedule(4),
            learning_rate=1e-3,
            checkpoint=tmp_path / name,
            seed=0,
        )
        return model.lm_head.weight, requested_steps

    with pytest.raises(KeyboardInterrupt):
        train("interrupted.pt", stop_at=2)
    (resumed, requested_steps), (complete, _) = train("interrupted.pt"), train("uninterrupted.pt")
    assert requested_steps == [2, 3]
    assert torch.equal(resumed, complete)


def test_a_time_limit_ends_the_schedule_early_and_finally(tmp_path, monkeypatch):
    model, rates = torch.nn.Linear(1, 1), []
    optimizer = torch.optim.SGD(model.parameters(), lr=1.0)
    monkeypatch.setattr("model_export.training.loop.time", SimpleNamespace(monotonic=lambda: len(rates)))

    def compute_loss(_step):
        rates.append(optimizer.param_groups[0]["lr"])
        return model.bias.sum()

    for _ in range(2):
        fit_model(
            model, [optimizer], compute_loss, LearningRateSchedule(100, max_seconds=4), tmp_path / "a.pt"
        )
    assert rates == pytest.approx([1 / 3, 1, 1, 0.5, 0.02])


@pytest.mark.filterwarnings("ignore:This process")  # forking beside other tests' threads
def test_data_workers_do_not_change_the_batches(vocabulary):
    expected, actual = (
        BatchSampler(vocabulary, [], size=4, seed="s", device=CPU, worker_count=count).get_batches(5)
        for count in (0, 1)
    )
    assert [each.source.tolist() for each in actual] == [each.source.tolist() for each in expected]


def test_a_changed_run_does_not_resume_an_old_checkpoint(vocabulary, examples, tmp_path):
    run = TrainingRun(PRESETS["fine-tune"], vocabulary, examples[:2], tmp_path)
    assert run.get_checkpoint_path("teacher") != replace(run, user_examples=examples[:3]).get_checkpoint_path(
        "teacher"
    )


def test_any_hugging_face_bart_can_be_the_teacher(vocabulary, tmp_path):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "停", "运"]
    BertTokenizer({piece: index for index, piece in enumerate(pieces)}).save_pretrained(tmp_path)
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    pretrained = BartForConditionalGeneration(BartConfig(vocab_size=7, d_model=32, **sizes))
    pretrained.save_pretrained(tmp_path)
    adapted = load_pretrained_teacher(str(tmp_path), vocabulary)
    assert torch.allclose(
        adapted.lm_head.weight[vocabulary.ids["停运"]], pretrained.lm_head.weight[5:].mean(0)
    )
    with pytest.raises(SetupError, match="not a BART"):
        load_pretrained_teacher(str(tmp_path / "config.json" / "missing"), vocabulary)


def test_a_student_of_another_width_learns_from_the_teachers_outputs(teacher, vocabulary, tmp_path):
    training_config = replace(
        PRESETS["fine-tune"],
        student_width=96,
        student_encoder_layers=1,
        student_steps=8,
        batch_size=4,
        learning_rate=5e-3,
    )
    student = distil_student(TrainingRun(training_config, vocabulary, [], tmp_path), teacher, None)
    batch = BatchSampler(vocabulary, [], size=8, seed="loss", device=CPU).get_batches(0)[0]
    loss, untrained = DistillationLoss(teacher, None), create_bart(vocabulary, 96, 1, 2)
    assert student.config.d_model == 96
    assert loss(student, batch) < 0.9 * loss(untrained, batch)


def test_batched_muon_takes_the_same_steps_as_the_muon_of_torch():
    torch.manual_seed(0)
    initial, gradients = torch.randn(2, 48, 32), torch.randn(3, 2, 48, 32)

    def compute_change(create_optimizer):
        matrices = [torch.nn.Parameter(matrix.clone()) for matrix in initial]
        optimizer = create_optimizer(matrices, lr=0.01, weight_decay=0.02)
        for step_gradients in gradients:
            for matrix, gradient in zip(matrices, step_gradients, strict=True):
                matrix.grad = gradient.clone()
            optimizer.step()
        return torch.stack(matrices).detach() - initial

    expected = compute_change(partial(torch.optim.Muon, adjust_lr_fn="match_rms_adamw"))
    assert (compute_change(BatchedMuon) - expected).norm() < 0.05 * expected.norm()


def test_a_bert_can_be_the_teacher(vocabulary, tmp_path):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "停", "运"]
    BertTokenizer({piece: index for index, piece in enumerate(pieces)}).save_pretrained(tmp_path)
    bert = BertModel(
        BertConfig(
            vocab_size=7, hidden_size=32, num_hidden_layers=2, num_attention_heads=1, intermediate_size=32
        )
    )
    bert.save_pretrained(tmp_path)
    adapted = load_pretrained_teacher(str(tmp_path), vocabulary)
    assert torch.equal(
        adapted.model.encoder.layers[1].fc1.weight, bert.encoder.layer[1].intermediate.dense.weight
    )


def test_train_and_evaluate_on_a_users_file(tmp_path, monkeypatch):
    calibration_file = tmp_path / "calibration.jsonl"
    calibration_file.write_bytes(b"\n".join(calibration.CALIBRATION_FILE.read_bytes().splitlines()[:30]))
    monkeypatch.setattr(calibration, "CALIBRATION_FILE", calibration_file)
    file, models = write_rows(tmp_path / "user.jsonl", ROW), str(tmp_path / "models")
    sizes = "--teacher-steps 2 --student-steps 2 --head-steps 2 --batch-size 4 --learning-rate 1e-6"
    arguments = ["commands", file, "--out", models, "--work", str(tmp_path), *sizes.split()]
    assert CliRunner().invoke(cli.train, arguments, catch_exceptions=False).exit_code == 0

    mislabelled = {**ROW, "id": "user-2", "actions": ROW["actions"][:1]}
    file = write_rows(tmp_path / "test.jsonl", ROW, mislabelled)
    result = CliRunner().invoke(
        cli.evaluate, ["commands", file, "--models", models, "--report", str(tmp_path)]
    )
    assert json.loads(result.stdout)["exact"] == 0.5
    assert json.loads((tmp_path / "misses.jsonl").read_text())["id"] == "user-2"


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ({"kind": "stop"}, "no kind of action"),
        ({"kind": "suspend", "trains": "G7401"}, "`trains` must be a list"),
        ({"kind": "suspend", "dates": ["3月5日"]}, "ISO dates"),
        ({"kind": "suspend", "trains": ["G9999"]}, "does not give the labelled `trains`"),
    ],
)
def test_invalid_command_row_error_names_its_line(tmp_path, action, cause):
    file = write_rows(tmp_path / "user.jsonl", ROW, {**ROW, "actions": [action]})
    with pytest.raises(SetupError, match=f"line 2: .*{cause}"):
        CliRunner().invoke(cli.train, ["commands", file, "--out", str(tmp_path)], catch_exceptions=False)


def build_evaluated_command(actions, confidence):
    return EvaluatedCommand(parse_labelled_command(ROW), TaskResult({"actions": actions}, [], confidence))


def test_metrics_match_expected_values():
    metrics = compute_metrics(
        [build_evaluated_command(ROW["actions"], 1), build_evaluated_command(ROW["actions"][:1], 1)]
    )
    assert (metrics["order_f1"], metrics["exact"], metrics["silent"]) == (round(10 / 11, 4), 0.5, 0.5)
    assert metrics["rouge_2"] == 75.0  # 8 bigrams a row, of which the second row has 4


def test_review_threshold_exceeds_the_confidence_of_errors():
    assert (
        calibrate_review_threshold(
            [build_evaluated_command(ROW["actions"], 0.999), build_evaluated_command([], 0.94)]
        )
        == 0.95
    )


def test_review_threshold_is_the_lowest_with_the_fewest_errors():
    assert (
        calibrate_review_threshold(
            [
                build_evaluated_command(ROW["actions"], 0.999),
                build_evaluated_command([], 0.91),
                build_evaluated_command([], 0.999),
            ]
        )
        == 0.93
    )


def test_exit_threshold_is_the_lowest_that_adds_no_error():
    def evaluate(config):
        return [build_evaluated_command(ROW["actions"] if config["exit_above"] > 0.96 else [], 0.97)]

    expected = {"review_below": 0.6, "exit_above": 0.98}
    assert calibrate_thresholds(evaluate, {"review_below": 0.0, "exit_above": 1.0}) == expected
