"""Layers and weights that several tasks use."""
