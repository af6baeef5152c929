"""Training and export of the models that `streamer` serves."""
