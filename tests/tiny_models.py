"""Tiny models, trained through the real commands on a randomly initialised BERT."""

from itertools import product
from random import Random

import orjson
import pytest
from click.testing import CliRunner

PARTS = ["钢轨", "车钩", "轴承", "襟翼", "起落架", "受电弓"]
FAULTS = ["断裂", "松动", "过热", "卡滞"]
METHODS = ["小波分析", "图像识别", "声发射", "聚类"]
FILLERS = [
    *("当天天气晴好。", "值班人员按时到岗。", "会议于下午召开。", "有关记录已经封存。", "现场秩序正常。"),
    *("各方均派代表参加。", "材料另行归档。", "运行图没有调整。", "照片见附件。", "旅客已妥善安置。"),
]


def _generate_reports():
    """The summary is the one sentence that gives the cause, wherever it stands."""
    random = Random(0)
    for part, fault in list(product(PARTS, FAULTS)) * 3:
        sentences = random.sample(FILLERS, 6)
        sentences.insert(random.randrange(7), cause := f"调查认为事故源于{part}{fault}。")
        yield {"text": "".join(sentences), "summary": cause}


def _generate_entities():
    for row in _generate_reports():
        found = [(row["text"].find(word), word) for word in PARTS + FAULTS if word in row["text"]]
        spans = [
            {"start": at, "end": at + len(word), "type": "part" if word in PARTS else "fault"}
            for at, word in found
        ]
        yield {"text": row["text"], "entities": spans}


def _generate_sections():
    for row in list(_generate_reports())[::3]:
        yield {"text": row["text"], "sections": {"原因": [row["summary"]]}}


def _generate_abstracts():
    random = Random(0)
    for part, fault, method in product(PARTS, FAULTS, METHODS):
        title = f"基于{method}的HX{random.randrange(99)}{part}{fault}检测"
        yield {"abstract": f"{random.choice(FILLERS)}本文提出{title}，试验表明效果良好。", "title": title}


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """Makes a BERT that knows the characters of a text."""

    def create_bert(text):
        import torch
        from transformers import BertConfig, BertModel, BertTokenizer

        directory = tmp_path_factory.mktemp("encoder")
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(text.strip()))]
        BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained(directory)
        torch.manual_seed(0)
        sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
        BertModel(BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained(directory)
        return directory

    return create_bert


@pytest.fixture(scope="session")
def summary_files(tmp_path_factory, tiny_bert):
    directory = tmp_path_factory.mktemp("summaries")
    files = {}
    for name, rows in {
        "reports": _generate_reports(),
        "entities": _generate_entities(),
        "sections": _generate_sections(),
        "literature": _generate_abstracts(),
    }.items():
        files[name] = directory / f"{name}.jsonl"
        files[name].write_bytes(b"\n".join(map(orjson.dumps, rows)))
    bert = tiny_bert("".join(file.read_text("utf-8") for file in files.values()))
    return files | {"bert": bert, "work": directory / "work"}


@pytest.fixture(scope="session")
def run_command():
    """Runs `railstream` in this process, and returns what it printed."""
    from streamer.cli import main

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output if status else result.stdout

    return run


@pytest.fixture(scope="session")
def summarisers(tmp_path_factory, summary_files, run_command):
    """A models directory with both summarisers."""
    files, out = summary_files, tmp_path_factory.mktemp("summarisers")
    shared = ("--out", out, "--work", files["work"], "--publish", "always")
    tagger = (
        "--entities",
        files["entities"],
        "--encoder",
        files["bert"],
        "--tagger-epochs",
        14,
        "--rate",
        0.002,
    )
    run_command("train", "reports", files["reports"], *shared, *tagger, "--sections", files["sections"])
    run_command(
        "train",
        "literature",
        files["literature"],
        *shared,
        "--generator",
        files["bert"],
        "--observer",
        "none",
        "--epochs",
        25,
        "--rate",
        0.005,
    )
    return out
