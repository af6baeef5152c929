"""Generates labelled findings from templates."""
