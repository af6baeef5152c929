"""Collects the wording that a parser saw in training, which the task's review checks compare with."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, count, islice
from random import Random

from model_export.commands.corpus.draft import CommandDraft
from model_export.commands.corpus.examples import build_example_from_spans
from model_export.commands.corpus.generator import CommandGenerator, load_templates
from model_export.commands.corpus.rendering import AnnotatedText, render_draft
from model_export.commands.corpus.spellings import SPELLINGS, Spellings
from streamer.tasks.commands.examples import ParserExample
from streamer.tasks.commands.preprocessing.marks import find_marks
from streamer.tasks.commands.preprocessing.vocabulary import Vocabulary
from streamer.tasks.commands.records.clauses import UNKNOWN
from streamer.tasks.commands.records.plan import build_plan
from streamer.tasks.commands.records.wording import KnownWording, list_bigrams, list_mark_contexts

MAX_SAMPLE_COUNT = 50_000
_SAMPLES_PER_LINE_EXPANSION = 800
# Random words and names are no wording of the corpus, so each becomes one value token.
_PLAIN_SPELLINGS: Spellings = SPELLINGS | {
    "w": lambda _: "X",
    "p": lambda random: random.choice(("郑州", "洛阳", "开封", "安阳", "信阳", "徐州", "兰州")),
    "o": lambda _: "郑州局",
    "l": lambda _: "京广线",
    "b": lambda _: "郑州8:00开,洛阳9:00到",
}


def collect_wording(
    vocabulary: Vocabulary, user_examples: Sequence[ParserExample], sample_count: int
) -> KnownWording:
    """Reads `user_examples` and `sample_count` generated commands, without noise."""
    bigrams: set[str] = set()
    mark_contexts: set[str] = set()
    for example in chain(user_examples, _generate_examples(vocabulary, sample_count)):
        plan = build_plan(vocabulary.ids, None, " ".join(example.source), " ".join(example.target))
        for clause in plan.clauses:
            bigrams.update(list_bigrams(clause.text))
            # The checks skip a cause and a text with no action, so their marks vouch for nothing.
            if plan.actions and not clause.is_cause:
                for _, contexts in list_mark_contexts(clause, plan.harmless_indices):
                    mark_contexts.update(contexts)
    return KnownWording(
        *(
            frozenset(entry for entry in entries if UNKNOWN not in entry)
            for entries in (bigrams, mark_contexts)
        )
    )


def _generate_examples(vocabulary: Vocabulary, sample_count: int) -> Iterator[ParserExample]:
    generator, random = CommandGenerator(_PLAIN_SPELLINGS), Random("wording")
    groups = (generator.generate_minimal_pairs(random, noise=False) for _ in count())
    rare_items = _generate_rare_contexts(random, sample_count // _SAMPLES_PER_LINE_EXPANSION)
    for item in chain(islice(chain.from_iterable(groups), sample_count), rare_items):
        with suppress(ValueError):
            yield build_example_from_spans(item, vocabulary.lexer)


def _generate_rare_contexts(random: Random, expansion_count: int) -> Iterator[AnnotatedText]:
    """A sample of the corpus misses rare choices, so this yields each line's new contexts of marks."""
    templates = load_templates()
    for section, lines in templates.lines.items():
        seen_contexts: set[str] = set()
        for line in lines * expansion_count if section.startswith("order_") else ():
            template, _, labels = line.partition("=>")
            text = templates.expand_line(template.strip(), random)
            contexts = {text[max(0, start - 1) : end + 1] for _, start, end in find_marks(text)}
            if not contexts <= seen_contexts:
                seen_contexts |= contexts
                draft = CommandDraft(templates, random, spellings=_PLAIN_SPELLINGS)
                yield render_draft(draft, draft.expand_line(f"{text}=>{labels}"))
