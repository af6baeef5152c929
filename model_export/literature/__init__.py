"""Trains SG-BART-DNN: a BART with a domain vocabulary, whose loss an observer weights."""
