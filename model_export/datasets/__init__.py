"""Labelled files, splits, templates and term lists."""
