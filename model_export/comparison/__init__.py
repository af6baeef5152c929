"""Runs two models of a task on the same rows, for `railstream compare` and for `railstream train`."""
