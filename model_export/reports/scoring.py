"""Scores a record of the `reports` task."""

from model_export.comparison.summaries import create_summary_scorer
from streamer.tasks.reports.task import MAX_CHARACTERS

SCORER = create_summary_scorer("reports", MAX_CHARACTERS)
