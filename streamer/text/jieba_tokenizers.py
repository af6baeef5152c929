"""The only module that imports jieba."""

import warnings
from functools import cache

with warnings.catch_warnings(action="ignore"):  # its source has invalid escape sequences
    from jieba import Tokenizer

__all__ = ["Tokenizer", "build_stock_tokenizer", "get_stock_tokenizer"]


def build_stock_tokenizer() -> Tokenizer:
    """Avoids `initialize`, which logs, and loads a marshal file from the shared temporary directory."""
    tokenizer = Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


get_stock_tokenizer = cache(build_stock_tokenizer)  # shared, so callers must not add words
