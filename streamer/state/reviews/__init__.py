"""The review queue: decisions, reviewed records and training rows."""
