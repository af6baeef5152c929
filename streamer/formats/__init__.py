"""Reads input files as messages, and writes result files."""
