"""Scores a record of the `literature` task."""

from model_export.comparison.summaries import create_summary_scorer
from streamer.tasks.literature.task import MAX_CHARACTERS

SCORER = create_summary_scorer("literature", MAX_CHARACTERS)
