"""Parses dispatching commands: delexicalizes the text, runs the parser model and builds typed actions."""
