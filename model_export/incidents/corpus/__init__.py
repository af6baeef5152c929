"""Generates labelled incident reports from templates."""
