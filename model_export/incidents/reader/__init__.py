"""Trains the fact reader: a teacher on BERT features, and the small tagger that is served."""
