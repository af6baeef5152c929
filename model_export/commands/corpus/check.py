"""Checks a template file: `python -m model_export.commands.corpus.check FILE [--show N]`."""

import re
import sys
from pathlib import Path
from random import Random

import click

from model_export.commands.corpus.draft import CommandDraft
from model_export.commands.corpus.examples import build_example_from_spans
from model_export.commands.corpus.generator import TEMPLATES, list_characters
from model_export.commands.corpus.rendering import AnnotatedText, render_draft
from model_export.commands.corpus.spellings import load_stations
from model_export.datasets.templates import TemplateSet
from streamer.tasks.commands.preprocessing.lexer import Lexer
from streamer.tasks.commands.records.grammar import MARK, parse_clauses

_SAMPLE_COUNT = 8
_PUNCTUATION = ",。、;:.()[]-~/?"


def build_character_lexer(templates: TemplateSet) -> Lexer:
    """A lexer whose words are single characters, which is much quicker to build than a vocabulary."""
    return Lexer({*list_characters(templates), *_PUNCTUATION}, load_stations())


def check_line(templates: TemplateSet, lexer: Lexer, line: str) -> str | None:
    """Returns an error message if most expansions of `line` give no valid training example."""
    random, errors = Random(0), []
    for _ in range(_SAMPLE_COUNT):
        draft = CommandDraft(templates, random)
        try:
            annotated = render_draft(draft, draft.expand_line(line))
        except (KeyError, ValueError) as error:
            return repr(error)
        try:
            if re.search("[«»$@]|<[a-z]", annotated.text):
                raise ValueError("the text has unexpanded notation")
            clauses, _ = parse_clauses(build_example_from_spans(annotated, lexer).target)
            if any(
                (clause.modality or "excepted" in clause.fields) and MARK not in clause.fields
                for clause in clauses
            ):
                raise ValueError("a modal or excepted action has no marked word inside «»")
        except ValueError as error:
            errors.append(f"{error}, in {annotated.text}")
    return errors[0] if len(errors) > _SAMPLE_COUNT // 2 else None


def format_sample(annotated: AnnotatedText) -> str:
    actions = [
        " ".join(
            [
                ":".join(filter(None, (action.modality, action.kind))),
                *(
                    "=".join([name, *(annotated.text[start:end] for start, end in spans)])
                    for name, spans in action.fields.items()
                ),
            ]
        )
        for action in annotated.actions
    ]
    return f"{annotated.text} => {' ; '.join(actions)}"


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--show", "sample_count", default=0, help="Print this many random samples with their labels.")
def check_file(file: Path, sample_count: int) -> None:
    """Report the lines of FILE that give no valid training example."""
    templates = TemplateSet([*(path for path in TEMPLATES.glob("*.txt") if path.name != file.name), file])
    lexer, sections = build_character_lexer(templates), TemplateSet([file]).lines
    lines = [line for section in sections.values() for line in section]
    errors = [(line, error) for line in lines if (error := check_line(templates, lexer, line))]
    for line, error in errors:
        click.echo(f"{line}\n    {error}")
    orders = [line for line in lines if "=>" in line and line not in dict(errors)]
    random = Random()
    for line in random.sample(orders, min(sample_count, len(orders))):
        draft = CommandDraft(templates, random)
        click.echo(format_sample(render_draft(draft, draft.expand_line(line))))
    click.echo(f"{len(lines)} lines, {len(errors)} with errors.")
    sys.exit(bool(errors))


if __name__ == "__main__":
    check_file()
