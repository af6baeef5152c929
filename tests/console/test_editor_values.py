"""The conversion of an editor's draft to a record's fields."""

import random
from datetime import date
from typing import get_type_hints

import msgspec
import pytest

from streamer.console.choices import load_forms
from streamer.console.editing.drafts import MAX_EDITED_VALUES, parse_draft
from streamer.console.editing.model import EditContext
from streamer.errors import InvalidInputError
from streamer.pipeline.settings import Settings
from streamer.tasks.commands.schema import Action, CommandFields, Header, Remark
from streamer.tasks.hazards.schema import HazardFields
from streamer.tasks.incidents.fact_labels import parse_fact_labels
from streamer.tasks.incidents.schema import Fact, FactMention, IncidentFields
from streamer.tasks.literature.schema import LiteratureFields
from streamer.tasks.reports.schema import Entity, ReportFields, Sentence

FORMS = load_forms(Settings())
REPORT = "𠮷列车脱轨，2人死亡，2人重伤，另有1人抢救无效死亡，损失620万元。"


def parse_child(task, list_name, draft, text):
    root = {"base": {"grade": "none"} if task == "incidents" else {}, "children": {list_name: [draft]}}
    result = parse_draft(FORMS[task], root, EditContext(text, date(2026, 3, 1)))
    errors = {path.removeprefix(f"{list_name}.0."): code for path, code in result["errors"].items()}
    return result["fields"][list_name][0], errors


def parse_action(written, base=None, text=""):
    return parse_child("commands", "actions", {"base": base or {"kind": "add"}, "written": written}, text)


def parse_fact(written, **draft):
    return parse_child("incidents", "facts", {"written": written, **draft}, REPORT)


@pytest.mark.parametrize(
    ("field", "written", "expected"),
    [
        ("trains", "G3190/87", ["G3190", "G3187"]),
        ("trains", "ｇ１９０１次、 k270, 0G288-551", ["G1901", "K270", "0G288", "551"]),
        ("dates", "2026年3月5日", ["2026-03-05"]),
        ("dates", "3月5日至7日、9日", ["2026-03-05", "2026-03-06", "2026-03-07", "2026-03-09"]),
        ("dates", "2026-03-05 ~ 2026-03-06, 2026-04-01", ["2026-03-05", "2026-03-06", "2026-04-01"]),
        ("dates", "3月5日至9日隔日", ["2026-03-05", "2026-03-07", "2026-03-09"]),
        ("revokes_date", "2月28日", "2026-02-28"),
        ("km_from_m", "K248+300", 248_300),
        ("km_from_m", "k248", 248_000),
        ("km_to_m", "5km200m", 5200),
        ("km_to_m", "248+030", 248_030),
        ("speed_kmh", "45", 45),
        ("speed_kmh", "45 km/h", 45),
        ("speed_kmh", "每小时80公里", 80),
        ("start_time", "8:30", "08:30"),
        ("end_time", "8时半", "08:30"),
        ("from", "郑州东站", "郑州东"),
        ("tracks", "3至5道、Ⅱ道", ["3", "4", "5", "Ⅱ"]),
        ("tracks", "3, Ⅱ", ["3", "Ⅱ"]),
        ("switches", "5号道岔、7", ["5", "7"]),
        ("nth_train", "首列", 1),
        ("nth_train", "2", 2),
        ("previous_stock", "crh380a型", "CRH380A"),
        ("units", "5757+5864", ["5757", "5864"]),
        ("revokes", "第1024号", "1024"),
        ("revokes_item", "第2项", "2"),
        ("item", "第三项", 3),
        ("capacity", "556人", 556),
        ("daily", "true", True),
        ("route", "经京沪线、陇海线", ["京沪线", "陇海线"]),
        ("consist", "ZY(28)、ZE6", [{"type": "ZY", "count": 1, "seats": 28}, {"type": "ZE", "count": 6}]),
        (
            "timetable",
            "G1次：北京南8:00开，济南西9:30/9:32(3道)",
            [
                {
                    "trains": ["G1"],
                    "stops": [
                        {"place": "北京南", "depart": "08:00"},
                        {"place": "济南西", "arrive": "09:30", "depart": "09:32", "track": "3"},
                    ],
                }
            ],
        ),
    ],
)
def test_a_value_is_accepted_as_a_command_writes_it(field, written, expected):
    action, errors = parse_action({field: written})
    assert (action.get(field), errors) == (expected, {})


@pytest.mark.parametrize(
    ("field", "written", "code"),
    [
        ("trains", "G1、高铁", "invalid_value"),
        ("trains", "G100/99", "impossible_train"),
        ("start_train", "G1/2", "one_value_expected"),
        ("dates", "2026年2月30日", "impossible_date"),
        ("dates", "3月5日前后", "invalid_value"),
        ("km_from_m", "248300", "invalid_value"),
        ("km_from_m", "K248+1300", "malformed_post"),
        ("km_from_m", "K98+200前后各1km", "one_value_expected"),
        ("km_from_m", "K1+100至K2+100", "invalid_value"),
        ("speed_kmh", "900", "impossible_speed"),
        ("speed_kmh", "-45", "invalid_value"),
        ("start_time", "25:00", "impossible_time"),
        ("timetable", "北京南8:70开", "impossible_time"),
        ("direction", "left", "invalid_choice"),
        ("kind", "", "required"),
        ("reason", "雨" * 5001, "value_too_long"),
    ],
    ids=lambda value: value[:20],
)
def test_an_invalid_value_gives_an_error_for_its_field(field, written, code):
    assert parse_action({field: written})[1] == {field: code}


def test_an_edit_moves_its_own_span_and_keeps_the_other_fields():
    base = {
        "kind": "cancel",
        "of": "add",
        "trains": ["G1"],
        "dates": ["2026-03-05"],
        "capacity": 556,
        "spans": {"trains": [[4, 6]], "dates": [[0, 4]], "review": [[4, 6]]},
        "status": "review",
        "review": ["low_confidence: unsure"],
    }
    written = {"kind": "suspend", "trains": "G290, G287", "dates": "", "stock": "CRH380B-5757"}
    assert parse_action(written, base, "3月5日G1次终到后G290/87次停运。")[0] == {
        "kind": "suspend",
        "trains": ["G290", "G287"],
        "capacity": 556,
        "stock": "CRH380B",
        "units": ["5757"],
        "spans": {"trains": [[10, 17]]},
        "status": "ok",
        "review": [],
    }
    assert parse_action({"kind": "prohibit"})[1] == {"of": "required"}


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        ("deaths", "三人", 3),
        ("loss_yuan", "620万元", 6_200_000),
        ("loss_yuan", "6,200,000", 6_200_000),
        ("loss_yuan", "900", 900),
        ("interruption_minutes", "2小时30分", 150),
        ("interruption_minutes", "45", 45),
        ("line", "busy", "busy"),
    ],
)
def test_a_fact_has_its_value_and_the_span_of_its_words(name, written, expected):
    fact = {"name": name, "value": expected, "span": [6, 10], "text": "2人死亡"}
    assert parse_fact({"name": name, "value": written, "quote": "２人死亡"}) == (fact, {})


@pytest.mark.parametrize(
    ("edit", "errors"),
    [
        ({"value": "十几人"}, {"value": "exact_value_expected"}),
        ({"value": "2.5"}, {"value": "invalid_value"}),
        ({"value": "2人、1人"}, {"value": "one_value_expected"}),
        ({"name": "line"}, {"value": "invalid_choice"}),
        ({"quote": "9人"}, {"quote": "quote_not_found"}),
        ({"quote": "2人"}, {"quote": "quote_ambiguous"}),
        ({"quote": "", "value": ""}, {"value": "required"}),
    ],
)
def test_an_invalid_fact_gives_an_error_for_each_field(edit, errors):
    assert parse_fact({"name": "deaths", "value": "2", "quote": "2人死亡"} | edit)[1] == errors


def test_a_selection_decides_between_repeated_words_and_a_sum_can_be_trained_on():
    mentions = [
        {
            "written": {"role": "deaths", "value": "2", "relation": "total", "quote": "2人"},
            "selection": [6, 8],
        },
        {"written": {"role": "deaths", "value": "1", "relation": "addition", "quote": "1人"}},
    ]
    written = {"name": "deaths", "value": "3", "quote": REPORT[6:26]}
    fact, errors = parse_fact(written, children={"mentions": mentions})
    assert not errors
    assert [label.span for label in parse_fact_labels(REPORT, [fact])] == [(6, 8), (18, 20)]

    unedited_mentions = {"mentions": [{"base": mention} for mention in fact["mentions"]]}
    assert parse_fact({}, base=fact, children=unedited_mentions)[0] == fact
    assert "mentions" not in parse_fact({"value": "2"}, base=fact, children=unedited_mentions)[0]


def list_forms(form):
    return [form, *(each for child in form.children for each in list_forms(child))]


def test_every_field_of_every_record_is_editable_or_derived():
    types = {
        **{"commands": CommandFields, "actions": Action, "remarks": Remark, "header": Header},
        **{"incidents": IncidentFields, "facts": Fact, "mentions": FactMention, "hazards": HazardFields},
        **{
            "reports": ReportFields,
            "sentences": Sentence,
            "entities": Entity,
            "literature": LiteratureFields,
        },
    }
    derived = {"spans", "status", "review", "basis", "max_grade", "score"}
    derived |= {"alternatives", "novel", "library", "library_hash", "sections", "toll"}
    for form in (each for root in FORMS.values() for each in list_forms(root)):
        editable = {*(each.name for each in (*form.fields, *form.children)), *form.quote_keys}
        assert editable == get_type_hints(types[form.name]).keys() - derived, form.name


def test_random_input_gives_a_valid_object_or_a_field_error():
    generator = random.Random(17)
    pieces = "G K CRH380B ZE 0 1 24 300 2026 + / - ~ : . 、 ( )".split()
    pieces += "年 月 日 时 至 次 道 号 第 列 万 几 人 小时 Ⅱ ٣ km 甲站 开".split()
    action_fields = [field.name for field in FORMS["commands"].children[0].fields]
    valid_count = 0
    for _ in range(3000):
        written = "".join(generator.choices([*pieces, " ", "\n"], k=generator.randint(1, 4)))
        action, action_errors = parse_action({generator.choice(action_fields): written}, text=written)
        name = generator.choice(["deaths", "loss_yuan", "delay_minutes"])
        fact, fact_errors = parse_fact({"name": name, "value": written, "quote": "脱轨"})
        for value, errors, value_type in ((action, action_errors, Action), (fact, fact_errors, Fact)):
            if not errors:
                valid_count += 1
                assert msgspec.convert(value, value_type) == value
    assert valid_count > 500


@pytest.mark.parametrize(
    ("draft", "cause"),
    [
        (None, "invalid_request"),
        ({"written": {"trains": 1}}, "invalid_request"),
        ({"children": {"actions": [{"written": {"to": "甲"}}] * (MAX_EDITED_VALUES + 1)}}, "too_many_edits"),
    ],
)
def test_a_malformed_or_oversized_draft_is_rejected(draft, cause):
    with pytest.raises(InvalidInputError, match=cause):
        parse_draft(FORMS["commands"], draft, EditContext("", None))
