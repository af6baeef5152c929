"""Trains WA-S-BiLSTM, which says what happened."""
