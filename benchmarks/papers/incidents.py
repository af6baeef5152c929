"""The paper's comparisons at our scale. Run: python -m benchmarks.papers.incidents"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import click
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from model_export.evaluation.classification import score_predictions
from model_export.incidents.config import NetworkConfig
from model_export.incidents.corpus.generator import TRIAL_REPORTS, IncidentGenerator
from model_export.incidents.dataset import convert_to_example, read_reports
from model_export.incidents.events.training import (
    EncodedExample,
    build_input_tensors,
    encode_examples,
    initialize_network,
    train_network,
)
from model_export.incidents.events.vocabulary import RAILWAY_LEXICON, EventVocabulary
from streamer.tasks.incidents.lexicon import read_lexicon
from streamer.tasks.incidents.rule_table import RuleTable

_FULL_CONFIG = NetworkConfig()
_NETWORKS = {
    "W-BiLSTM": replace(_FULL_CONFIG, attention=False, sentence_channel=False),
    "WA-BiLSTM": replace(_FULL_CONFIG, sentence_channel=False),
    "S-BiLSTM": replace(_FULL_CONFIG, word_channel=False),
    "WA-S-BiLSTM": _FULL_CONFIG,
}


def predict_with_each_method(
    rows: list[EncodedExample],
    tests: list[EncodedExample],
    vocabulary: EventVocabulary,
    names: Sequence[str],
    steps: int,
    seed: int,
) -> Iterator[tuple[str, list[int]]]:
    events = 1 + max(row.events[0] for row in rows)
    for name in names:
        if name in _NETWORKS:
            network = initialize_network(rows, vocabulary, events, _NETWORKS[name], seed)
            train_network(network, rows, vocabulary, steps, seed)
            with torch.no_grad():
                yield (
                    name,
                    network(**build_input_tensors([row.words for row in tests], torch.device("cpu")))
                    .argmax(-1)
                    .tolist(),
                )
        else:
            classifier = LinearSVC(C=0.3, random_state=seed) if name == "SVM" else MultinomialNB(alpha=0.1)
            model = make_pipeline(TfidfVectorizer(analyzer=list, sublinear_tf=True), classifier)
            model.fit([row.words for row in rows], [row.events[0] for row in rows])
            yield name, model.predict([row.words for row in tests]).tolist()


@click.command()
@click.option("--rows", default=15_000, show_default=True)
@click.option("--steps", default=1000, show_default=True)
@click.option("--seeds", default=2, show_default=True)
def main(rows: int, steps: int, seeds: int) -> None:
    corpus, table = IncidentGenerator("training"), RuleTable()
    held_out = IncidentGenerator("held_out").generate_examples(2000, seed=0)
    # Above class C the grade depends on quantities, so the label does not identify the event.
    reports = read_reports(TRIAL_REPORTS, table, corpus.events)
    trial = [
        convert_to_example(each, table, corpus.events)
        for each in reports
        if each.grade in ("none", "general_d", "general_c")
    ]
    results: dict[str, list[tuple[float, float, float]]] = {}
    for seed in range(seeds):
        examples = corpus.generate_examples(rows, seed)
        for lexicon, names in (
            (read_lexicon(RAILWAY_LEXICON), ["Naive Bayes", "SVM", *_NETWORKS]),
            ({}, ["SVM", "WA-S-BiLSTM"]),
        ):
            vocabulary = EventVocabulary([each.text for each in examples], lexicon)
            training, unseen, trial_rows = (
                encode_examples(each, vocabulary, corpus.events) for each in (examples, held_out, trial)
            )
            for name, predicted in predict_with_each_method(
                training, unseen + trial_rows, vocabulary, names, steps, seed
            ):
                scores = score_predictions(
                    [str(row.events[0]) for row in unseen], list(map(str, predicted[: len(unseen)]))
                )
                trial_accuracy = fmean(
                    event in row.events
                    for event, row in zip(predicted[len(unseen) :], trial_rows, strict=True)
                )
                results.setdefault(name + ("" if lexicon else ", no lexicon"), []).append(
                    (scores.accuracy, scores.macro_f1, trial_accuracy)
                )
    click.echo(f"| method | held-out accuracy | held-out macro-F1 | accuracy, {len(trial)} trial reports |")
    click.echo("|---|---|---|---|")
    for name, runs in results.items():
        cells = (f"{fmean(each):.3f} ± {(max(each) - min(each)) / 2:.3f}" for each in zip(*runs, strict=True))
        click.echo(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
