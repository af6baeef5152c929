"""A new code, field or choice needs an entry in streamer/console/translations/."""

import re
from pathlib import Path

import streamer
from streamer.console.choices import list_choices
from streamer.console.routes import PAGE_DIRECTORY
from streamer.console.translations import load_translations, read_table
from streamer.errors import DEAD_LETTER_CAUSES
from streamer.pipeline.settings import Settings

LABELS, PROBLEMS = load_translations()["labels"], load_translations()["problems"]
PACKAGE_DIRECTORY = Path(streamer.__file__).parent


def find_in_files(paths, pattern):
    return {name for path in paths for name in re.findall(pattern, path.read_text(encoding="utf-8"))}


def test_every_raised_code_has_a_text_and_exactly_one_next_step():
    raised = find_in_files(PACKAGE_DIRECTORY.rglob("*.py"), r'(?:InvalidInput|Field)Error\(\s*"(\w+)"')
    raised |= find_in_files(PAGE_DIRECTORY.glob("*.js"), r'(?:code: |ApiError\(|return )"([a-z]+_\w+)"')
    assert {"not_trainable", "quote_ambiguous", "feed_stale"} <= raised
    assert not {*raised, *DEAD_LETTER_CAUSES} - PROBLEMS.keys(), "add these to errors.toml"
    step_codes = [code for step in read_table("next_steps")["step"] for code in step["codes"]]
    assert not PROBLEMS.keys() ^ set(step_codes), "add these to next_steps.toml, or remove them from it"
    assert len(step_codes) == len(set(step_codes))


def list_form_labels(form):
    for field in form["fields"]:
        yield from (field["name"], *field["options"])
        if field["type"] == "figure":
            yield from (
                f"{name}:{each}" for name, values in field["options_by_parent"].items() for each in values
            )
    for child in form["children"]:
        yield from (f"one:{child['name']}", *[f"add:{child['name']}"] * child["is_list"])
        yield from list_form_labels(child)


def test_every_field_choice_and_control_has_a_label():
    choices = list_choices(Settings())
    names = find_in_files(PAGE_DIRECTORY.glob("*.js"), r'translate\("([\w:]+)"')
    names |= {*choices["task_info"], *choices["alert_levels"], *choices["action_kinds"]}
    names |= {name for form in choices["forms"].values() for name in list_form_labels(form)}
    assert not names - LABELS.keys(), "add these to terms.toml or interface.toml"
    assert not read_table("terms").keys() & read_table("interface").keys()


def test_every_text_is_in_both_languages_with_the_same_placeholders():
    pairs = [pair for name, pair in LABELS.items() if name != "otherLanguage"]
    for english, chinese in [*pairs, *(pair for problem in PROBLEMS.values() for pair in problem.values())]:
        assert re.search("[A-Za-z]", english) and re.search("[\u4e00-\u9fff]", chinese), english
        assert set(re.findall(r"\{\w+\}", english)) == set(re.findall(r"\{\w+\}", chinese))
