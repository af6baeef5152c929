"""Parsers of office formats. Each returns what a person sees, and omits struck, hidden and deleted text."""
