"""Generates a one-line summary of a technical abstract, with SG-BART-DNN."""
