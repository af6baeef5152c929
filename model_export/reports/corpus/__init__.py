"""Generates entity annotations from term lists."""
