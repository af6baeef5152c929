import orjson
import pytest
from PIL import Image

from model_export.evaluation.classification import score_predictions, write_report
from model_export.evaluation.confusion_matrix import draw_confusion_matrix, find_missing_glyphs


def test_scores_match_expected_values():
    scores = score_predictions(["甲", "甲", "甲", "乙"], ["甲", "甲", "乙", "丙"], order=["乙", "丁"])
    assert [each.label for each in scores.classes] == ["乙", "甲", "丙"]
    assert scores.confusion == [[0, 0, 1], [1, 2, 0], [0, 0, 0]]
    first = scores.classes[1]
    assert (first.precision, first.recall, first.f1) == pytest.approx((1, 2 / 3, 0.8))
    assert (scores.accuracy, scores.macro_f1) == pytest.approx((0.5, 0.4))


def test_chinese_labels_are_drawn_as_glyphs_and_not_as_boxes():
    assert find_missing_glyphs("钢轨伤损、瞭望 接觸網 B1") == ""
    assert (
        draw_confusion_matrix(["钢轨"], [[1]]).tobytes() != draw_confusion_matrix(["道岔"], [[1]]).tobytes()
    )


def test_the_report_names_characters_that_the_font_lacks(tmp_path):
    assert "font lacks 한" in write_report(score_predictions(["한"], ["한"]), tmp_path, "t")


def test_the_report_has_three_files_and_keeps_labels_as_text(tmp_path):
    write_report(score_predictions(["a|<b>", "轨"], ["a|<b>", "轨"]), tmp_path, "t", {"accepted": 0.5})
    assert r"| a\|\<b\> | 1.000 |" in (tmp_path / "report.md").read_text(encoding="utf-8")
    assert orjson.loads((tmp_path / "report.json").read_bytes())["accepted"] == 0.5
    with Image.open(tmp_path / "confusion.png") as image:
        assert image.format == "PNG"
