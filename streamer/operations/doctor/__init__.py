"""Checks an installation. Each check yields results, and each failure states its fix."""
