"""Turns a report into tagged mentions: layout, lexer, value parsers and the tagger."""
