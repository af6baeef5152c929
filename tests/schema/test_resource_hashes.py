import re

import pytest
from pydantic import TypeAdapter

from streamer.api import HazardClassifier, IncidentGrader, PipelineSettings
from streamer.inference.model_directory import STARTER_MODELS
from streamer.operations.doctor.models import check_models
from streamer.pipeline.settings import Settings
from streamer.tasks.hazards.schema import HazardRecord
from streamer.tasks.incidents.rule_table import DEFAULT_RULES
from streamer.tasks.incidents.schema import Basis
from streamer.tasks.registry import load_task

RULES = DEFAULT_RULES.read_text(encoding="utf-8")
LIBRARY = (STARTER_MODELS / "hazards/problem_library.toml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("task", "resource", "content", "edit"),
    [
        ("incidents", "rules", RULES, ("deaths = 30", "deaths = 31")),
        ("incidents", "lexicon", "掉辙 = 脱轨\n火炬岭\n", ("脱轨", "冲突")),
        ("hazards", "problem_library", LIBRARY, ('department = "供电"', 'department = "工务"')),
    ],
    ids=["rules", "lexicon", "problem_library"],
)
def test_a_hash_depends_on_the_content_but_not_on_its_encoding(tmp_path, task, resource, content, edit):
    path, tasks = tmp_path / "resource", []
    for variant in (content, "\ufeff# a comment\r\n" + content.replace("\n", "\r\n"), content.replace(*edit)):
        path.write_bytes(variant.encode())
        tasks.append(load_task(task, PipelineSettings(**{resource: path})))
    path.unlink()
    original, reencoded, edited = (loaded_task.resource_hashes[resource] for loaded_task in tasks)
    assert re.fullmatch(r"[0-9a-f]{12}", original)
    assert original == reencoded != edited


def test_records_and_doctor_show_the_hashes(tmp_path):
    (lexicon := tmp_path / "lexicon.txt").write_text("火炬岭\n", encoding="utf-8")
    (incident,) = IncidentGrader(PipelineSettings(lexicon=lexicon)).grade(["货物列车脱轨4辆。"])
    (hazard,) = HazardClassifier().classify(["接触网吊弦断股"])
    basis = incident["basis"]
    texts = {subject: text for _, subject, text in check_models(Settings(lexicon=lexicon))}
    assert texts["incidents"].endswith(f"; rules {basis['table_hash']}; lexicon {basis['lexicon_hash']}")
    assert texts["hazards"].endswith(f"; problem_library {hazard['library_hash']}")
    assert texts["commands"].endswith("handles a test text")


@pytest.mark.parametrize(
    ("record_type", "keys"), [(Basis, {"table_hash", "lexicon_hash"}), (HazardRecord, {"library_hash"})]
)
def test_the_hashes_are_optional_so_that_older_records_validate(record_type, keys):
    schema = TypeAdapter(record_type).json_schema()
    assert schema["properties"].keys() - schema["required"] >= keys
