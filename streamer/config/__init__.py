"""Validated groups of settings, and the CPU limit."""
