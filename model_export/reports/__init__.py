"""Trains EHGA: an entity tagger, and graph attention over sentences and entities."""
