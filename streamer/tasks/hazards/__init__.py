"""Classifies inspection findings and routes them to a department."""
