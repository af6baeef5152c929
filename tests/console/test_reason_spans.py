import pytest

from streamer.console.reason_spans import locate_reasons

TEXT = "𠮷：G12次终到后，ｇ 1次3月5日限速900km/h，其余暂缓。造成3人受伤。"


@pytest.mark.parametrize(
    ("reason", "expected_words"),
    [
        ("unaccounted_modifier: 暂缓 at [30, 32] has no sure role", ["暂缓"]),
        ("same_endpoints: both ends are equal, at [2, 5)", ["G12"]),
        ("unaccounted_train: G1 is in no action", ["ｇ 1"]),
        ("unaccounted_date: 3月5日 is in no action", ["3月5日"]),
        ("impossible_speed: 900 km/h", ["900km/h"]),
        ("low_confidence: the model is unsure of its reading", ["3月5日限速900km/h"]),
        ("severity_unknown: the severity of the injuries is not stated", ["3人"]),
        ("figure_uncertain: injuries may be up to 6", ["3人"]),
    ],
)
def test_a_reason_is_located_in_the_text(reason, expected_words):
    action = {"item": 2, "review": [reason], "spans": {"dates": [[14, 18]], "speed_kmh": [[20, 27]]}}
    facts = [{"name": "injuries", "span": [35, 37]}]
    record = {"review": [f"{reason} (item 2)"], "actions": [action], "facts": facts}
    (located,) = locate_reasons(TEXT, record)
    assert (located["code"], located["item"]) == (reason.partition(":")[0], 2)
    assert [TEXT[start:end] for start, end in located["spans"]] == expected_words


def test_a_reason_about_the_whole_text_has_no_span():
    assert locate_reasons(TEXT, {"review": ["novel: the finding fits no label"]})[0]["spans"] == []
