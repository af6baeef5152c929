"""Review checks for content that cannot be right, even if the model has read it correctly."""
