"""Caches predictions: in process first, then in Redis."""
