"""Converts the parser model's predictions into checked actions."""
