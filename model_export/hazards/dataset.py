"""Reads a file of labelled findings and divides it into training, development and test rows."""

from collections.abc import Sequence
from pathlib import Path

from model_export.datasets.labelled_rows import DEFAULT_FILE_OPTIONS, RowFilter, read_labelled_rows
from model_export.datasets.splits import assign_dev_split
from model_export.datasets.unlabelled_rows import LABEL_COLUMNS
from streamer.errors import SetupError
from streamer.formats.readers.reading import FileOptions
from streamer.tasks.hazards.labels import LabelledFinding, parse_finding
from streamer.tasks.hazards.passages import normalize_text
from streamer.tasks.hazards.problem_library import NO_ROUTE, DepartmentRoute

COLUMN_NAMES = {
    **LABEL_COLUMNS["hazards"],
    "department": ("责任部门", "部门"),
    "role": ("责任岗位", "岗位"),
    "split": (),
}


def read_findings(
    path: Path, file_options: FileOptions = DEFAULT_FILE_OPTIONS, divert_row: RowFilter | None = None
) -> list[LabelledFinding]:
    return read_labelled_rows(path, parse_finding, COLUMN_NAMES, file_options, divert_row=divert_row)


def collect_routes(rows: Sequence[LabelledFinding]) -> dict[str, DepartmentRoute]:
    """Every label of the training rows, with the department and role that the rows give it."""
    routes = {row.label: NO_ROUTE for row in rows if row.label and row.split == "train"}
    if len(routes) < 2:
        raise SetupError("Training needs rows of at least two labels, outside the dev and test splits.")
    for row in rows:
        if row.label in routes and any(row.route):
            pairs = list(zip(routes[row.label], row.route, strict=True))
            if any(old and new and old != new for old, new in pairs):
                raise SetupError(
                    f"The rows give {row.label} more than one department or role. Make it one label for each."
                )
            routes[row.label] = DepartmentRoute(*(old or new for old, new in pairs))
    return routes


def split_findings(rows: Sequence[LabelledFinding]) -> list[LabelledFinding]:
    """Unless a dev split exists, assigns 10% of each label's training texts to it."""
    return assign_dev_split(
        rows,
        get_dev_size=lambda text_count: (text_count + 5) // 10,
        get_stratum=lambda row: row.label,
        normalize_text=normalize_text,
    )
