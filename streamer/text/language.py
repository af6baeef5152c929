"""Detects text that is not in Chinese, the only language that the models support."""

import re

from streamer.schema.review_reasons import ReviewCode, ReviewReason

_NOT_HAN = re.compile(r"[^\u4e00-\u9fff]+")
_LATIN_WORD = re.compile(r"[A-Za-z]{2,}")


def check_language(text: str) -> list[ReviewReason]:
    if len(_NOT_HAN.sub("", text)) > 2 * len(_LATIN_WORD.findall(text)):
        return []
    return [ReviewReason(ReviewCode.NOT_CHINESE)]
