"""The starter model's corpus: training rows from templates, and free-text dev and test rows."""

import re
from pathlib import Path
from random import Random

from model_export.commands.corpus.spellings import STATIONS
from model_export.datasets.templates import TemplateSet
from model_export.hazards.augmentation import sample_common_word
from model_export.hazards.dataset import read_findings
from streamer.tasks.hazards.labels import LabelledFinding
from streamer.tasks.hazards.problem_library import DepartmentRoute

CORPUS = Path(__file__).parent
WRITTEN_FINDINGS = CORPUS / "findings"  # whole findings, in one section per class
HELD_OUT_FINDINGS = CORPUS / "written.jsonl"  # dev and test rows in free wording; never trained on
ROWS = 80_000
NOVEL_SHARE = 0.08
WRITTEN_SHARE = 0.5
TERM_SHARE = 0.3  # of the other rows, where the class has a list of terms
UNATTRIBUTED_SHARE = 0.15  # of the rows of a department's general class


def generate_starter_findings(count: int = ROWS) -> list[LabelledFinding]:
    templates = TemplateSet(CORPUS.glob("*.txt"))
    written = TemplateSet(WRITTEN_FINDINGS.glob("*.txt"))
    stations = STATIONS.read_text(encoding="utf-8").split()
    classes = [line.split() for line in templates.lines["classes"]]
    random = Random(0)

    def generate_clause(section: str) -> str:
        if section in written.lines and random.random() < WRITTEN_SHARE:
            return written.sample_section(section, random)
        if f"{section}_terms" in templates.lines and random.random() < TERM_SHARE:
            term = templates.sample_section(f"{section}_terms", random)
            return templates.sample_section("term_finding", random).replace("&", term)
        return templates.sample_section(section, random)

    def generate_text(section: str) -> str:
        text = generate_clause(section)
        if random.random() < 0.25:
            text = templates.sample_section("opening", random) + text
        if random.random() < 0.1:
            text += "," + generate_clause(section)
        if random.random() < 0.15:
            text += templates.sample_section("closing", random)
        text = re.sub("%", lambda _: sample_common_word(random), text)
        return re.sub("@", lambda _: random.choice(stations), text) + random.choice(["", "。"])

    rows = []
    for _ in range(count):
        section, label, department, role = random.choice(classes)
        if random.random() < NOVEL_SHARE:
            rows.append(LabelledFinding(generate_text("novel"), None))
            continue
        # A fault that names no unit is ambiguous. Assigning it to every department lowers its confidence.
        if section.endswith("_general") and random.random() < UNATTRIBUTED_SHARE:
            section = "general_fault"
        rows.append(LabelledFinding(generate_text(section), label, route=DepartmentRoute(department, role)))
    return rows + read_findings(HELD_OUT_FINDINGS)
