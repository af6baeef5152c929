"""Annotates entities from a term list, for users who have no entity labels."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

from ahocorasick_rs import AhoCorasick, MatchKind

from model_export.datasets.domain_words import extract_domain_words, read_dictionary_nouns
from model_export.datasets.labelled_rows import DEFAULT_FILE_OPTIONS, Fields, read_labelled_rows
from model_export.datasets.templates import TemplateSet
from model_export.reports.dataset import AnnotatedDocument
from streamer.formats.readers.reading import FileOptions
from streamer.tasks.labels import normalize_label
from streamer.tasks.reports.document import split_document
from streamer.tasks.reports.tagger import EntityMention
from streamer.text.normalization import normalize_characters

BUILT_IN_TERMS, _CARRIERS = (Path(__file__).with_name(name) for name in ("terms.csv", "carriers.txt"))
UNTYPED = "term"
MAX_PASSAGES = 1500
_MINED_WORDS, _MINED_LIFT, _MINED_REPORTS = 4000, 8, 500
_COLUMN_NAMES = {"text": ("term", "术语", "词语", "词条", "名称"), "type": ("类型", "类别")}
_LATIN_RUN = re.compile(r"[0-9A-Za-z]{2}")


def read_terms(path: Path, file_options: FileOptions = DEFAULT_FILE_OPTIONS) -> dict[str, str]:
    """Each term's type. A row is a term alone, or a term and its type."""
    return dict(read_labelled_rows(path, _parse_term, _COLUMN_NAMES, file_options))


def _parse_term(row: Fields) -> tuple[str, str]:
    term, _, kind = normalize_characters(row["text"].strip().replace("\t", ",")).partition(",")
    if not any(map(str.isalnum, term)):
        raise ValueError("a row must start with its term")
    return "".join(term.split()), (
        normalize_label(row.get("type")) or normalize_label(kind) or UNTYPED
    ).lower()


def annotate_with_terms(reports: Sequence[str], term_types: Mapping[str, str]) -> list[AnnotatedDocument]:
    """Annotates passages of `reports` and generated sentences. Domain nouns in `reports` are terms too."""
    random = Random(0)
    sample = random.sample(reports, min(len(reports), _MINED_REPORTS))
    passages = [
        each.text[start:end] for each in map(split_document, sample) for start, end in each.pack_passages()
    ]
    passages = random.sample(passages, min(len(passages), MAX_PASSAGES))
    terms = dict.fromkeys(_extract_domain_nouns(sample), UNTYPED) | dict(term_types)
    names, matcher = list(terms), AhoCorasick(list(terms), MatchKind.LeftmostLongest)
    rows = []
    for document in map(split_document, [*passages, *_generate_carrier_sentences(term_types, random)]):
        mentions = [
            EntityMention(start, end, terms[names[index]])
            for index, start, end in matcher.find_matches_as_indexes(document.text)
            if not any(_LATIN_RUN.match(document.text, edge - 1) for edge in (start, end) if edge)
        ]
        rows.append(AnnotatedDocument(document, mentions))
    return rows


def _extract_domain_nouns(reports: Sequence[str]) -> list[str]:
    nouns = read_dictionary_nouns()
    return [word for word in extract_domain_words(reports, _MINED_WORDS, _MINED_LIFT) if word in nouns]


def _generate_carrier_sentences(term_types: Mapping[str, str], random: Random) -> list[str]:
    templates = TemplateSet([_CARRIERS])
    template_sections = set(templates.lines)
    for term, kind in term_types.items():
        if not set(term) & set("{|}<>"):  # template metacharacters
            for section in {"any", kind} - template_sections:
                templates.lines.setdefault(section, []).append(term)
    count = min(MAX_PASSAGES, 2 * len(term_types))
    return ["".join(templates.sample_section("sentence", random) for _ in range(4)) for _ in range(count)]
