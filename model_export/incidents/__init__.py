"""Trains, exports and evaluates the incident event model, WA-S-BiLSTM."""
