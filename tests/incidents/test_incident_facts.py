"""Reads figures in many wordings through the real tagger."""

from pathlib import Path

from tests.incidents.results import get_facts

CASES = (Path(__file__).parent / "fact_cases.txt").read_text(encoding="utf-8").splitlines()[1:]
MIN_CORRECT_SHARE = 0.92


def test_most_figures_are_correct_and_none_is_too_low_without_review(grade_report):
    misread, silently_low = [], []
    for case in CASES:
        text, expected = case.split(" | ")
        result = grade_report(text)
        facts = get_facts(result)
        facts.setdefault("freight_derailed", facts.get("derailed", 0))
        errors = [
            facts.get(name, 0) - int(value) for name, value in (pair.split("=") for pair in expected.split())
        ]
        if any(errors):
            misread.append((case, facts))
        if min(errors) < 0 and not result.review_reasons:
            silently_low.append((case, facts))
    assert not silently_low
    assert len(misread) <= (1 - MIN_CORRECT_SHARE) * len(CASES), misread
