"""Converts a command's text into the delexicalized inputs of the parser model."""
