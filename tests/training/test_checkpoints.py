"""Checkpoint paths are a stored format: if one changes, an interrupted run restarts instead of resuming."""

from model_export.commands.network import LayerMapping
from model_export.literature.config import TrainingConfig
from model_export.reports.tagger_training import TaggerTrainingExample
from model_export.training.checkpoints import build_checkpoint_path, create_run_directory
from streamer.tasks.commands.examples import ParserExample
from streamer.tasks.commands.preprocessing.vocabulary import Vocabulary
from streamer.tasks.summary_labels import SummaryPair


def test_run_directory_name_is_stable(tmp_path):
    pairs, examples = [SummaryPair("车钩断裂。", "断钩")], [TaggerTrainingExample("车钩", [1, 2])]
    training_config = TrainingConfig("bert", 4, 2, 0, "none", 3, 16, 1e-4)
    assert create_run_directory(tmp_path, pairs, training_config, examples) == tmp_path / "66b709f68db6"


def test_parser_checkpoint_name_is_stable(tmp_path):
    vocabulary, examples = Vocabulary(["<s>"], ["停运"], ["合肥"]), [ParserExample(["停运"], ["[suspend]"])]
    path = build_checkpoint_path(tmp_path, "student", vocabulary, examples, (LayerMapping([1], [0]),))
    assert path == tmp_path / "student-6ca77bde.pt"
