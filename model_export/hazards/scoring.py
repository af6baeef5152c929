"""Scores a finding's record by its label.

Unlike in `evaluate`, a label that the model lacks is an error, so that two label sets are comparable.
"""

from model_export.comparison.scorer import Scorer
from model_export.hazards.dataset import COLUMN_NAMES
from streamer.tasks.hazards.labels import LabelledFinding, parse_finding

SCORER = Scorer[LabelledFinding](
    metric="accuracy",
    column_names=COLUMN_NAMES,
    create_parser=lambda settings: parse_finding,
    score_record=lambda finding, record: float(record["label"] == finding.label),
    get_label=lambda finding: finding.label or "null",
)
