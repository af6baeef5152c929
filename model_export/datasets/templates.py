"""A small template language for generated corpora.

A template file holds sections. `[name]` on a line of its own opens one, each later line is one
alternative, and lines that start with `#` are comments. Inside a line, `{a|b|}` picks one choice
(choices nest, and may be empty) and `<name>` picks a line of that section. `\\n` is a line break.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from random import Random

TemplatePart = str | list[list["TemplatePart"]]  # literal text, or a choice between sequences of parts
_SYNTAX = re.compile(r"(<[a-z_0-9]+>|[{|}])")
_SECTION = re.compile(r"\[([a-z_0-9]+)\]")


class TemplateSet:
    def __init__(self, files: Iterable[Path]) -> None:
        self.lines: dict[str, list[str]] = {}
        for file in sorted(files):
            for line in map(str.strip, file.read_text(encoding="utf-8").splitlines()):
                if heading := _SECTION.fullmatch(line):
                    section = self.lines.setdefault(heading[1], [])
                elif line and not line.startswith("#"):
                    section.append(line.replace("\\n", "\n"))
        self._parsed: dict[str, list[TemplatePart]] = {}

    def sample_section(self, section: str, random: Random) -> str:
        return self.expand_line(random.choice(self.lines[section]), random)

    def expand_line(self, line: str, random: Random) -> str:
        if line not in self._parsed:
            self._parsed[line] = _parse_template(line)
        return self._render_parts(self._parsed[line], random)

    def _render_parts(self, parts: list[TemplatePart], random: Random) -> str:
        pieces = []
        for part in parts:
            if isinstance(part, list):
                pieces.append(self._render_parts(random.choice(part), random))
            elif part[0] == "<" and _SYNTAX.fullmatch(part):
                pieces.append(self.sample_section(part[1:-1], random))
            else:
                pieces.append(part)
        return "".join(pieces)


def _parse_template(line: str) -> list[TemplatePart]:
    open_choices: list[list[list[TemplatePart]]] = [[[]]]
    for piece in filter(None, _SYNTAX.split(line)):
        if piece == "{":
            open_choices.append([[]])
        elif piece in ("|", "}") and len(open_choices) == 1:
            raise ValueError(f"`{piece}` outside braces in the template: {line}")
        elif piece == "|":
            open_choices[-1].append([])
        else:
            part: TemplatePart = open_choices.pop() if piece == "}" else piece
            open_choices[-1][-1].append(part)
    if len(open_choices) > 1:
        raise ValueError(f"An unclosed brace in the template: {line}")
    return open_choices[0][0]
