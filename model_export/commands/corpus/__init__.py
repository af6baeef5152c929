"""Generates labelled commands from templates."""
