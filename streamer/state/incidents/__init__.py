"""Incidents over time: the running toll, the grade, its changes, and alerts."""
