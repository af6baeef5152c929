"""Finds the texts in tables and paragraphs, whatever the file format: one in each row, or one in all."""
