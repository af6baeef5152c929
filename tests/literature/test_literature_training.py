import json
import shutil

import pytest
import torch
from transformers import (
    AutoModel,
    AutoTokenizer,
    BartConfig,
    BartForConditionalGeneration,
    GPT2Config,
    GPT2LMHeadModel,
)

from model_export.datasets.labelled_rows import DEFAULT_FILE_OPTIONS
from model_export.datasets.summaries import read_summary_pairs, split_summary_pairs
from model_export.literature import training
from model_export.literature.augmentation import generate_variants
from model_export.literature.config import TrainingConfig
from model_export.literature.observer import load_observer, train_observer
from model_export.networks.bart_weights import load_bart
from model_export.training.student_config import StudentConfig
from streamer.config.groups import DeviceConfig
from streamer.errors import SetupError
from streamer.inference.seq2seq import Seq2SeqModel
from streamer.inference.sessions import open_session
from streamer.tasks.literature.vocabulary import BEGIN, STOP, SummaryVocabulary
from streamer.tasks.summary_labels import SummaryPair


@pytest.fixture(scope="module")
def pairs(summary_files):
    return split_summary_pairs(
        read_summary_pairs(summary_files["literature"], "literature", DEFAULT_FILE_OPTIONS, 1000)
    )


def save_with_tokenizer(model, summary_files, output_directory):
    model.save_pretrained(output_directory)
    AutoTokenizer.from_pretrained(summary_files["bert"]).save_pretrained(output_directory)
    return str(output_directory)


def test_the_trained_model_scores_well_and_has_domain_words(run_command, summarisers, summary_files):
    metrics = run_command("evaluate", "literature", summary_files["literature"], "--models", summarisers)
    assert json.loads(metrics)["rouge_l"] > 90
    assert {"起落架", "轴承"} <= set(SummaryVocabulary.load(summarisers / "literature").words)


def test_observer_weight_varies_and_is_higher_for_disfluent_text(pairs, tmp_path):
    titles = [pair.summary for pair in pairs]
    observer = train_observer([pair.text for pair in pairs] * 5, titles, tmp_path / "observer.pt")
    fluent, disfluent = (
        observer.compute_weights(titles),
        observer.compute_weights([title[::-1] for title in titles]),
    )
    assert fluent.min() < 0.7 and fluent.max() > 1.2
    assert disfluent.min() > fluent.mean() + 0.5
    # The paper's formula as printed, which would weigh them all alike.
    assert observer.compute_log_perplexities([title[::-1] for title in titles]).exp().sigmoid().min() > 0.999


def test_a_named_bart_trains_under_a_named_observer_whose_weights_change_it(pairs, summary_files, tmp_path):
    torch.manual_seed(0)
    sizes = {f"{side}_{name}": 2 for side in ("encoder", "decoder") for name in ("layers", "attention_heads")}
    config = BartConfig(vocab_size=400, d_model=16, encoder_ffn_dim=16, decoder_ffn_dim=16, **sizes)
    bart = save_with_tokenizer(BartForConditionalGeneration(config), summary_files, tmp_path / "bart")
    gpt = GPT2LMHeadModel(GPT2Config(vocab_size=400, n_embd=16, n_layer=1, n_head=2, initializer_range=0.5))
    weights = [
        training.train_model(
            pairs[:40], TrainingConfig(bart, observer=name, words=0, epochs=1), tmp_path / "out", tmp_path
        ).pointer.query.weight
        for name in ("none", save_with_tokenizer(gpt, summary_files, tmp_path / "gpt"))
    ]
    assert not torch.allclose(*weights)


def test_a_masked_model_is_rejected_as_an_observer(summary_files):
    with pytest.raises(SetupError, match="causal"):
        load_observer(str(summary_files["bert"]), ["车钩"])


def test_an_encoder_from_bert_computes_what_bert_does(summary_files):
    name, ids = str(summary_files["bert"]), torch.tensor([[2, 9, 30, 17, 3]])
    actual = load_bart(name, (1, 1)).eval().model.encoder(ids).last_hidden_state
    assert torch.allclose(actual, AutoModel.from_pretrained(name)(ids).last_hidden_state, atol=0.03)


@pytest.mark.parametrize("precision", ["int8", "fp16"])
def test_onnx_decoding_matches_torch(summarisers, summary_files, pairs, tmp_path, precision):
    training_config = TrainingConfig(str(summary_files["bert"]), observer="none", epochs=25, rate=0.005)
    generator = training.train_model(
        pairs, training_config, tmp_path, summary_files["work"]
    )  # loads the finished run
    if precision == "fp16":
        for part in ("encoder", "decoder"):
            shutil.copy(tmp_path / f"{part}.fp16.onnx", tmp_path / f"{part}.int8.onnx")
    vocabulary = SummaryVocabulary.load(tmp_path)
    sources = [vocabulary.encode(vocabulary.tokenize_source(pair.text).entries) for pair in pairs[::12]]
    decoded = Seq2SeqModel(tmp_path, DeviceConfig(), begin_id=BEGIN, stop_id=STOP, max_tokens=30).decode(
        sources
    )
    for source, (tokens, probability) in zip(map(torch.tensor, sources), decoded, strict=True):
        assert [tokens] == generator.generate_greedy(source[None], generator.encode_source(source[None]), 30)
        probabilities = generator(source[None], torch.tensor([[BEGIN, *tokens]]))[0]
        assert probability == pytest.approx(probabilities.amax(1).prod().item(), abs=0.03)


def test_a_student_shares_one_weight_file_between_its_graphs(summary_files, pairs, tmp_path, monkeypatch):
    monkeypatch.setattr("model_export.export.graph_builder._MIN_SHARED_ELEMENTS", 1024)
    student = StudentConfig(
        width=32, encoder_layers=1, decoder_layers=1, steps=3, variant_count=4, batch_size=4
    )
    training_config = TrainingConfig(str(summary_files["bert"]), epochs=1, student=student)
    rows = [*pairs[:6], SummaryPair(pairs[6].text, pairs[6].summary, "dev")]
    generator = training.train_model(rows, training_config, tmp_path / "out", tmp_path, [pairs[7].text * 9])
    assert (tmp_path / "out/weights.bin").stat().st_size < sum(
        each.numel() for each in generator.parameters()
    )
    source = torch.tensor([[BEGIN, 200, 300, 400, STOP]])
    expected = generator.pointer.key(generator.encode_source(source)).mT.detach().numpy() / 128**0.5
    for precision in ("int8", "fp16"):
        session = open_session(tmp_path / f"out/encoder.{precision}.onnx", DeviceConfig())
        (keys,) = session.run(
            ["source_pointer"], {"tokens": source.numpy(), "mask": source.bool().int().numpy()}
        )
        assert keys == pytest.approx(expected, abs=0.01)


def test_variants_replace_rare_subject_words_and_keep_frequent_words():
    pairs = [SummaryPair(f"本文研究{subject}。", f"{subject}研究") for subject in ["钢轨"] + ["车钩"] * 99]
    variants = list(generate_variants(pairs, 2000))
    assert all(variant.startswith("本文研究") for variant in variants)
    assert any("钢轨" not in variant for variant in variants[::100])
    assert all("车钩" in variant for variant in variants[1::100])
